//! A racer's calls name files in its copy. The user's rules name the project's own.

use super::Toolbox;
use crate::pi::operation::Operation;
use crate::text::printable;
use crate::workflows::executor::{EditRule, Guards};
use anyhow::{Result, ensure};

impl Toolbox {
    /// This can only refuse: the call itself still goes through Claude Code.
    pub(super) async fn apply_projects_rules(&self, operation: &Operation) -> Result<()> {
        let Some(confinement) = &self.membership.confinement else { return Ok(()) };
        let (spelled, is_change) = match operation {
            Operation::Read(read) => (read.path.clone(), false),
            Operation::Write { path, .. } | Operation::Edit { path, .. } => (path.clone(), true),
            _ => return Ok(()),
        };
        let Some(original) = confinement.original_of(&self.resolve(&spelled)) else { return Ok(()) };
        let racer = self.membership.label.clone().unwrap_or_default();
        self.with_host(move |host| async move {
            let question = printable(&format!("May {racer} change its copy of {}?", original.display()));
            let is_allowed = match is_change {
                false => host.unreadable(vec![original]).await?.is_empty(),
                true => match host.edit_rules(&[original]).await?[..] {
                    [EditRule::None] => true,
                    [EditRule::Ask] => host.confirm(question).await,
                    _ => false,
                },
            };
            ensure!(is_allowed, "The user's permission rules protect {spelled}, in your copy too.");
            Ok(())
        })
        .await
    }
}
