//! Cleaning up after a plan whose process has gone.

use super::journal::{Journal, Running, Stage, claim};
use super::repository::Repository;
use crate::engine::guard::{sweep, tag_prefix};
use crate::os::environment::Environment;
use crate::os::storage::remove_folder;
use crate::records::summary::Summary;
use crate::run::context::Context;
use crate::run::outcome::{Ending, FAILURE_PREFIX};
use crate::text::fenced;
use anyhow::Result;
use jiff::Timestamp;
use std::path::Path;

pub fn how_to_resume(command: &str) -> String {
    format!("The work so far is kept. To go on from the first open task:\n{}", fenced("", command))
}

/// Makes an abandoned plan ready to resume, or drops an expired journal.
pub async fn tend(folder: &Path) -> Result<()> {
    let Some(journal) = Journal::load(folder)? else { return Ok(()) };
    match &journal.stage {
        Stage::Running(running) if running.owner.is_alive() => Ok(()),
        Stage::Running(_) if journal.repository.exists() => {
            let Some(_claim) = claim(&journal.repository)? else { return Ok(()) };
            // Another guard may have been here since.
            let Some(mut journal) = Journal::load(folder)? else { return Ok(()) };
            salvage(&mut journal).await
        }
        _ if journal.expires.is_some_and(|expires| expires < Timestamp::now()) => remove_folder(folder),
        _ => Ok(()),
    }
}

/// For the holder of the claim. Does nothing unless the journal's run was killed.
pub async fn salvage(journal: &mut Journal) -> Result<()> {
    let Stage::Running(running) = &journal.stage else { return Ok(()) };
    let Running { owner, group, project, resume, .. } = running.clone();
    if !owner.is_alive() {
        tokio::task::spawn_blocking(move || sweep(&tag_prefix(owner))).await?;
    }
    let context = Context {
        cwd: journal.repository.clone(),
        project,
        settings: Default::default(),
        environment: Environment::current(),
    };
    journal.settle_crash(&Repository::open(&context).await?).await?;
    let cause = "the process that carried out the plan ended early.";
    let report = format!("{FAILURE_PREFIX} {cause}\n\n{}", how_to_resume(&resume));
    let summary = Summary::take_over(&group, "an interrupted plan", &context)?;
    summary.end(&report, Ending::Failed { cause: cause.into() }).await
}
