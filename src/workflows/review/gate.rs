//! The review gate: a review of a turn's changes before Claude stops.

use super::diff::LARGEST_FILE;
use super::panel::Review;
use super::prompt::Stance;
use super::report::{Report, Verdict};
use super::target::Target;
use crate::os::git::Git;
use crate::os::git::view::Staging;
use crate::os::identity::Identity;
use crate::os::storage::state_dir;
use crate::run::context::Context;
use crate::run::outcome::FAILURE_PREFIX;
use crate::workflows::executor::Executor;
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// How often one turn is sent back to Claude.
const MOST_BLOCKS: u32 = 2;

/// What the gate knows of the turn. The hook keeps it and hands it back.
#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Watch {
    /// The files at the turn's start.
    start: String,
    /// The files as the last review saw them.
    reviewed: String,
    blocks: u32,
}

#[derive(Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Ruling {
    /// Absent once the gate is done with the turn.
    watch: Option<Watch>,
    /// For Claude, who then goes on.
    block: Option<String>,
    /// For the user.
    notice: Option<String>,
}

/// Holds what the turn's snapshots need beyond the repository's own objects.
fn snapshots(owner: Identity) -> Result<PathBuf> {
    Ok(state_dir("snapshots")?.join(owner.to_string()))
}

pub fn remove_snapshots(owner: Identity) -> Result<()> {
    crate::os::storage::remove_folder(&snapshots(owner)?)
}

async fn snapshot(context: &Context) -> Result<String> {
    let objects = snapshots(Identity::own())?;
    let staging = Staging { objects: &objects, most_bytes: LARGEST_FILE, takes_repositories: false };
    Git::open(&context.cwd, &context.environment).await?.snapshot(staging).await
}

pub async fn begin_turn(context: &Context) -> Ruling {
    // Those of the last turn.
    let _ = remove_snapshots(Identity::own());
    match snapshot(context).await {
        Ok(start) => {
            Ruling { watch: Some(Watch { reviewed: start.clone(), start, blocks: 0 }), ..Ruling::default() }
        }
        Err(error) => Ruling::notice(format!("The review gate cannot watch this turn: {error:#}")),
    }
}

pub async fn end_turn(watch: Watch, executor: &impl Executor) -> Ruling {
    judge(watch, executor)
        .await
        .unwrap_or_else(|error| Ruling::unreviewed(&format!("{FAILURE_PREFIX} {error:#}")))
}

async fn judge(Watch { start, reviewed, blocks }: Watch, executor: &impl Executor) -> Result<Ruling> {
    let now = snapshot(executor.context()).await?;
    if now == start {
        return Ok(Ruling::default());
    }
    if now == reviewed {
        return Ok(Ruling::notice(
            "Review gate: Claude changed nothing more, so the findings stand. /pi:result shows them.",
        ));
    }
    let target = Target::Turn { from: start.clone(), to: now.clone(), objects: snapshots(Identity::own())? };
    let review = Review {
        target,
        stance: Stance::Plain,
        focus: String::new(),
        models: vec![],
        thinking: None,
        shards: 1,
        fixes: false,
    };
    let report = review.run(executor).await?;
    Ok(Ruling::on(&report, Watch { start, reviewed: now, blocks: blocks + 1 }))
}

impl Ruling {
    fn on(report: &Report, watch: Watch) -> Self {
        match report.verdict {
            Verdict::Failed | Verdict::Incomplete => Self::unreviewed(&report.text()),
            Verdict::NeedsAttention if watch.blocks <= MOST_BLOCKS => {
                let ask = "pi reviewed this turn's changes. Fix each finding that is right, \
                    and tell the user why any other is not.";
                Self {
                    watch: Some(watch),
                    block: Some(format!("{ask}\n\n{}", report.text())),
                    notice: Some(format!("Review gate: {}", report.brief())),
                }
            }
            Verdict::NeedsAttention => Self::notice(format!(
                "Review gate: findings remain after {MOST_BLOCKS} rounds of fixes. /pi:result shows them."
            )),
            Verdict::Approve | Verdict::NothingToReview => {
                Self::notice(format!("Review gate: {}", report.brief()))
            }
        }
    }

    fn notice(text: impl Into<String>) -> Self {
        Self { notice: Some(text.into()), ..Self::default() }
    }

    /// Through Claude, so that a headless session's answer says it too.
    fn unreviewed(failure: &str) -> Self {
        let ask = "The review gate could not review this turn's changes. Tell the user so, with the cause, and stop.";
        Self { block: Some(format!("{ask}\n\n{failure}")), ..Self::default() }
    }
}
