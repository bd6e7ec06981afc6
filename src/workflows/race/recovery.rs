//! Cleaning up after a race whose process has gone.

use super::copies::{Copies, Lane, Results, Stage, claim};
use crate::engine::guard::{sweep, tag_prefix};
use crate::os::environment::Environment;
use crate::os::storage::remove_folder;
use crate::records::summary::Summary;
use crate::run::context::Context;
use crate::run::outcome::{Ending, FAILURE_PREFIX};
use anyhow::Result;
use jiff::Timestamp;
use std::path::Path;

/// Saves the patches of an abandoned race and removes its copies, or drops expired patches.
pub async fn tend(store: &Path) -> Result<()> {
    let Some(race) = Copies::load(store)? else { return Ok(()) };
    let has_expired = race.expires.is_some_and(|expires| expires < Timestamp::now());
    if race.stage == Stage::Removed {
        return if has_expired { remove_folder(store) } else { Ok(()) };
    }
    // From a container that shares the home, the project may be out of sight. The owner always is.
    if race.owner.is_alive() || !(race.repository.exists() || has_expired) {
        return Ok(());
    }
    let Some(_claim) = claim(store)? else { return Ok(()) };
    // Another guard may have been here since.
    match Copies::load(store)?.filter(|race| race.stage != Stage::Removed) {
        Some(race) => salvage(race, store).await,
        None => Ok(()),
    }
}

async fn salvage(mut race: Copies, store: &Path) -> Result<()> {
    let environment = Environment::current();
    sweep(&tag_prefix(race.owner));
    for lane in race.lanes.iter().filter(|lane| race.holds_unsaved_work(lane)) {
        // If this fails the copy stays, and the next guard tries again.
        let _ = race.save_patch(lane, &environment).await;
    }
    race.remove(&environment).await?;
    if race.results.is_some() {
        // The race has had its report.
        return Ok(());
    }
    let saved = |lane: &Lane| {
        Some(lane.patch.clone()).filter(|patch| patch.metadata().is_ok_and(|file| file.len() > 0))
    };
    let described = |(lane, number): (&Lane, usize)| match saved(lane) {
        Some(patch) => Some(format!("#{number}  {}", patch.display())),
        None => race
            .holds_unsaved_work(lane)
            .then(|| format!("#{number}  no patch; the work stays in {}", lane.copy.display())),
    };
    let places: Vec<_> = race.lanes.iter().zip(1..).filter_map(described).collect();
    let patches = if places.is_empty() { vec![] } else { race.lanes.iter().map(saved).collect() };
    race.results = Some(Results { patches, winner: None });
    race.save()?;
    if places.is_empty() {
        return Ok(());
    }
    let cause = "the process that ran the race ended early.";
    let report =
        format!("{FAILURE_PREFIX} {cause} `apply <n>` takes the work so far:\n\n{}", places.join("\n"));
    let id = store.file_name().unwrap_or_default().to_string_lossy();
    let context = Context {
        cwd: race.project.clone(),
        project: race.project,
        settings: Default::default(),
        environment,
    };
    Summary::take_over(&id, "an interrupted race", &context)?
        .end(&report, Ending::Failed { cause: cause.into() })
        .await
}
