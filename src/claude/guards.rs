//! Asking the user's rules, hooks and sandbox about files that no call of pi's names.

use super::host::Host;
use super::protocol::action::{self, Decision, Verdict};
use super::shortlist::Shortlist;
use crate::text::printable;
use crate::workflows::executor::{EditRule, Guards};
use anyhow::{Result, ensure};
use serde_json::{Value, json};
use std::path::PathBuf;

/// Prints a 1 for each argument that can be read. The sandbox covers a denied file with a device.
const READABLE: &str = r#"for p; do if [ -L "$p" ] || { [ -r "$p" ] && { [ -f "$p" ] || [ -d "$p" ]; }; }; then printf 1; else printf 0; fi; done"#;

impl Verdict {
    pub fn is_deny(&self) -> bool {
        self.decision == Decision::Deny
    }

    /// Any deny, and a question that somebody set up. The mode's own question is about the place
    /// alone, which the user has already opened by the call or the command that led here.
    pub fn is_guarded(&self) -> bool {
        match self.decision {
            Decision::Allow => false,
            Decision::Ask => self.rule.is_some() || self.plugin.is_some() || self.setting.is_some(),
            Decision::Deny => true,
        }
    }
}

impl Host {
    /// One verdict for each input.
    pub async fn check(&self, tool: &str, inputs: Vec<Value>) -> Result<Vec<Verdict>> {
        if inputs.is_empty() {
            return Ok(vec![]);
        }
        self.act(action::Check { tool: tool.into(), inputs }).await
    }

    /// Whether such a call would run with nobody asked.
    pub async fn allows(&self, tool: &str, input: Value) -> bool {
        let verdicts = self.check(tool, vec![input]).await.unwrap_or_default();
        verdicts.first().is_some_and(|verdict| verdict.decision == Decision::Allow)
    }

    /// "No" comes first, so that a stray Enter sends nothing.
    pub async fn is_allowed_to_send(&self, question: String) -> bool {
        let ask = action::Ask { question: printable(&question), options: vec!["No".into(), "Yes".into()] };
        self.act(ask).await.is_ok_and(|answer| answer == "Yes")
    }

    async fn check_reads(&self, paths: impl Iterator<Item = &PathBuf>) -> Result<Vec<Verdict>> {
        self.check("Read", paths.map(|path| json!({ "file_path": path.to_string_lossy() })).collect()).await
    }

    /// Those of `paths` that a rule or a plugin keeps from being read unasked.
    pub async fn unreadable(&self, paths: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
        let verdicts = self.check_reads(paths.iter()).await?;
        let guarded = paths.into_iter().zip(verdicts).filter(|(_, verdict)| verdict.is_guarded());
        Ok(guarded.map(|(path, _)| path).collect())
    }

    /// Each file's text as the hooks leave it, or `None` if anything refuses a Read of that file.
    pub async fn vet(&self, files: Vec<(PathBuf, String)>) -> Result<Vec<Option<String>>> {
        let verdicts = self.check_reads(files.iter().map(|(path, _)| path)).await?;
        // A Read that the mode would ask about is not made: it would raise a dialog for each file.
        let allowed = files.iter().zip(&verdicts).filter(|(_, verdict)| verdict.decision == Decision::Allow);
        let allowed = allowed.map(|((path, text), _)| (path.to_string_lossy().as_ref().into(), text.clone()));
        let allowed: Vec<_> = allowed.collect();
        let vetted =
            if allowed.is_empty() { vec![] } else { self.act(action::Vet { files: allowed }).await? };
        let mut vetted = vetted.into_iter();
        let texts = files.into_iter().zip(verdicts).map(|((_, text), verdict)| match verdict.decision {
            Decision::Allow => vetted.next().flatten(),
            _ => (!verdict.is_guarded()).then_some(text),
        });
        Ok(texts.collect())
    }

    /// Those of `paths` that a command would not find or could not read.
    pub async fn hidden_by_sandbox(&self, paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let script = ["/bin/sh", "-c", READABLE, "sh"].map(String::from);
        let argv = script.into_iter().chain(paths.iter().map(|path| path.to_string_lossy().into())).collect();
        let Some(marks) = self.act(action::Sandboxed { argv }).await? else { return Ok(vec![]) };
        ensure!(marks.len() == paths.len(), "The sandbox did not say which files may be read.");
        Ok(paths
            .iter()
            .zip(marks.chars())
            .filter(|(_, mark)| *mark != '1')
            .map(|(path, _)| path.clone())
            .collect())
    }
}

impl Guards for Host {
    async fn unreadable(&self, paths: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
        self.unreadable(paths).await
    }

    async fn unreadable_of_many(&self, paths: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
        let rules = self.act(action::Restrictions {}).await?;
        if let Some(Shortlist { named, sample }) = rules.and_then(|rules| Shortlist::of(&paths, &rules))
            && self.unreadable(sample).await?.is_empty()
        {
            return self.unreadable(named).await;
        }
        self.unreadable(paths).await
    }

    async fn vet(&self, files: Vec<(PathBuf, String)>) -> Result<Vec<Option<String>>> {
        self.vet(files).await
    }

    async fn edit_rules(&self, paths: &[PathBuf]) -> Result<Vec<EditRule>> {
        let input = |path: &PathBuf| json!({ "file_path": path.to_string_lossy(), "content": "" });
        let verdicts = self.check("Write", paths.iter().map(input).collect()).await?;
        let rule = |verdict: &Verdict| match verdict.decision {
            Decision::Deny => EditRule::Deny,
            _ if verdict.is_guarded() => EditRule::Ask,
            _ => EditRule::None,
        };
        Ok(verdicts.iter().map(rule).collect())
    }

    async fn confirm(&self, question: String) -> bool {
        let options = vec!["Yes".into(), "No".into()];
        self.act(action::Ask { question, options }).await.is_ok_and(|answer| answer == "Yes")
    }
}
