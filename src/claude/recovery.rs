//! The report of a run whose step or supervisor was killed, from its record.

use super::handback::failure;
use super::protocol::{CutOff, Report};
use crate::os::identity::Identity;
use crate::records::store::Store;
use crate::records::watch::ended;
use crate::run::outcome::{Ending, FAILURE_PREFIX};
use anyhow::{Context, Result};
use std::path::Path;
use std::time::Duration;

const END_LIMIT: Duration = Duration::from_secs(3);
const CUT_OFF: &str = "pi-bridge was stopped in the middle of the run. A follow-up resumes the conversation.";

pub async fn report(cut: CutOff, project: &Path) -> Report {
    let found = match cut.since {
        Some(since) => stored(&cut.key, since, project).await.ok(),
        None => None,
    };
    match found {
        Some((Some(Ending::Answered), text)) => Report { text, error: None },
        Some((_, text)) => failure(text, cut.agent_kind),
        None => {
            failure(format!("{FAILURE_PREFIX} {}", cut.error.as_deref().unwrap_or(CUT_OFF)), cut.agent_kind)
        }
    }
}

/// `since` is the turn's start in milliseconds: an earlier turn's answer must not pass for this one's.
async fn stored(key: &str, since: i64, project: &Path) -> Result<(Option<Ending>, String)> {
    let store = Store::open()?;
    store.close_orphans();
    let is_recent = |started: jiff::Timestamp| started.as_millisecond() >= since;
    let mut recent =
        store.list(Some(project)).into_iter().take_while(|dir| dir.started().is_some_and(is_recent));
    let dir = recent
        .find(|dir| dir.record().is_ok_and(|run| run.conversation == key))
        .context("no run had begun")?;
    let owner = dir.record()?.owner;
    // A supervisor of another version would wait for ever for this step.
    if owner != Identity::own() && owner.is_alive() {
        dir.request_stop("pi-bridge was updated while it ran.")?;
    }
    let record = tokio::time::timeout(END_LIMIT, ended(&store, &dir)).await??;
    Ok((record.ending, dir.result()?))
}
