//! What a plan's workers are told.

use super::answer::FORMAT;
use super::document::{Plan, Task};
use crate::text::fenced;
use std::path::Path;

/// How many of the tasks before and after its own a worker is told of.
const NEIGHBOURS: usize = 50;

const TERMS: &str = "Nobody is there to answer a question: where the plan is silent, decide. pi-bridge ticks the \
    plan and commits for you. So, whatever the plan says, do not edit or move the plan's file, and do not commit, \
    push, stash, reset or switch branches.";

pub const FINISH_FIXES: &str = "An earlier run began to fix the findings of a code review, and was cut short. \
    Look at its uncommitted changes, and finish them.";

/// Why an attempt did not end in a commit.
pub struct Setback {
    /// For the report. It completes "The last attempt: …".
    pub cause: String,
    /// What the check or git printed.
    pub output: Option<String>,
    /// What pi should do about it.
    pub advice: &'static str,
}

/// The plan as its task at `index` needs it. Other tasks are named only, so a long plan makes no long prompt.
pub fn excerpt(plan: &Plan, index: usize, is_done: impl Fn(&Task) -> bool) -> String {
    if plan.tasks.len() == 1 {
        return plan.text.clone();
    }
    let task = &plan.tasks[index];
    let end = plan.tasks.len().min(index + NEIGHBOURS + 1);
    let mut outline = String::new();
    for other in &plan.tasks[index.saturating_sub(NEIGHBOURS)..end] {
        let state = if other.title == task.title {
            "yours"
        } else if is_done(other) {
            "done"
        } else {
            "later"
        };
        outline += &format!("- ({state}) {}\n", other.title);
    }
    let background = plan.background();
    format!("{}\n\n## The tasks\n\n{outline}\n## Your task\n\n{}", background.trim(), plan.text_of(task))
}

pub fn for_task(excerpt: &str, file: &Path) -> String {
    format!(
        "Carry out one task of a plan: all of it, and nothing of any later task. The whole plan is in {}.\n\n{}",
        file.display(),
        fenced("markdown", excerpt)
    )
}

/// `work` with the terms that hold for every step.
pub fn whole(work: &str, checks: &[String], has_earlier_work: bool) -> String {
    let mut parts = vec![work.to_owned(), TERMS.into()];
    if has_earlier_work {
        parts.push(
            "An earlier attempt has left uncommitted changes. Look at them first, and go on from there."
                .into(),
        );
    }
    if !checks.is_empty() {
        parts.push(format!("Your work is accepted once this passes:\n{}", fenced("sh", &checks.join("\n"))));
    }
    parts.push(FORMAT.into());
    parts.join("\n\n")
}

impl Setback {
    pub fn message(&self) -> String {
        let mut parts = vec![format!("The last attempt was not accepted: {}", self.cause)];
        parts.extend(self.output.as_deref().map(|output| fenced("", output)));
        parts.push(self.advice.into());
        parts.join("\n\n")
    }
}
