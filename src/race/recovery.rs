//! Cleaning up after a race whose process has gone.

use super::worktrees::{Stage, Worktrees, stores};
use crate::crew::Context;
use crate::environment::Environment;
use crate::records::summary::Summary;
use crate::runner::guard::{sweep, tag_prefix};
use crate::storage::{append_private, entries};
use anyhow::Result;
use jiff::Timestamp;
use std::path::Path;

/// Saves the patches of abandoned races, removes their worktrees, and drops expired patches.
pub fn recover() -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let tended: Vec<_> = entries(&stores()?).map(|store| runtime.block_on(tend(&store))).collect();
    tended.into_iter().collect()
}

async fn tend(store: &Path) -> Result<()> {
    let Some(race) = Worktrees::load(store)? else { return Ok(()) };
    if race.stage == Stage::Removed {
        if race.expires.is_some_and(|expires| expires < Timestamp::now()) {
            std::fs::remove_dir_all(store)?;
        }
    } else if !race.owner.is_alive() {
        // Several guards may get here at once. The later ones find the work done.
        let lock = append_private(&store.join("lock"))?;
        lock.lock()?;
        if let Some(race) = Worktrees::load(store)?.filter(|race| race.stage != Stage::Removed) {
            salvage(race).await?;
        }
    }
    Ok(())
}

async fn salvage(mut race: Worktrees) -> Result<()> {
    let environment = Environment::current();
    sweep(&tag_prefix(race.owner));
    for lane in race.lanes.iter().filter(|lane| race.holds_unsaved_work(lane)) {
        // If this fails the worktree stays, and the next guard tries again.
        let _ = race.save_patch(lane, &environment).await;
    }
    race.remove(&environment).await?;
    let saved = race.lanes.iter().filter(|lane| lane.patch.metadata().is_ok_and(|patch| patch.len() > 0));
    let patches: Vec<_> = saved.map(|lane| lane.patch.display().to_string()).collect();
    if patches.is_empty() || race.stage != Stage::Removed {
        return Ok(());
    }
    let cause = "the process that ran the race ended early.";
    let report = format!("pi failed: {cause} The work so far is in these patches:\n\n{}", patches.join("\n"));
    let context = Context {
        cwd: race.project.clone(),
        project: race.project,
        settings: Default::default(),
        environment,
    };
    Summary { title: "Report: patches of an interrupted race".into(), report, failure: Some(cause.into()) }
        .keep(&context)
        .await
}
