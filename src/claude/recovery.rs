//! The report of a run whose step or supervisor was killed, from its record.

use super::protocol::Report;
use crate::os::identity::Identity;
use crate::records::store::Store;
use crate::records::watch::ended;
use crate::run::outcome::Ending;
use anyhow::{Context, Result};
use std::path::Path;
use std::time::Duration;

const END_LIMIT: Duration = Duration::from_secs(3);

/// `since` is the turn's start in milliseconds: an earlier turn's answer must not pass for this one's.
pub async fn report(key: &str, since: i64, project: &Path) -> Result<Report> {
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
    Ok(Report { text: dir.result()?, is_answer: record.ending == Some(Ending::Answered) })
}
