//! `pi-bridge doctor` and `/pi:setup`: the same checks, from outside Claude Code and from inside.

pub mod bug_report;
pub mod claude;
pub mod claude_settings;
mod finding;
pub mod live;
pub mod models;
mod permissions;
pub mod programs;

use crate::os::storage::{create_private_dir, socket_dir, state_dir};
use crate::run::context::Context;
use crate::run::settings::Settings;
use crate::workflows::executor::Executor;
use anyhow::{Context as _, Result};
pub use claude_settings::ClaudeSettings;
pub use finding::{Finding, Report};

pub async fn examine(executor: &impl Executor, claude: &ClaudeSettings, settings: &Settings) -> Vec<Finding> {
    let Context { environment, .. } = executor.context();
    let (pi, node, git, tmux) = tokio::join!(
        programs::PI.check(environment),
        programs::node(environment),
        programs::git(environment),
        programs::version_text(environment, "tmux", "-V"),
    );
    let storage = storage();
    let can_start_pi = !pi.is_problem() && !storage.is_problem();
    let mut findings = vec![storage, pi, node];
    if can_start_pi {
        findings.extend(models::check(executor, settings).await);
    }
    findings.extend(claude.unreadable_files());
    findings.extend([
        claude::hooks(claude),
        claude::agents(claude, settings),
        permissions::mode(claude, settings),
    ]);
    findings.extend(permissions::policy(claude).into_iter().chain(permissions::command_prefix(environment)));
    findings.extend([git, claude::teams(claude, tmux.ok())]);
    findings
}

fn storage() -> Finding {
    let writable = || -> Result<_> {
        let dir = state_dir("")?;
        create_private_dir(&dir)?;
        tempfile::tempfile_in(&dir).with_context(|| format!("cannot write in {}", dir.display()))?;
        socket_dir().map(|_| dir)
    };
    match writable() {
        Ok(dir) => Finding::fine(
            "pi-bridge",
            format!("{}, with its records in {}", env!("CARGO_PKG_VERSION"), dir.display()),
        ),
        Err(error) => Finding::problem(
            "pi-bridge",
            format!("{error:#}"),
            "Make that folder yours to write, or set XDG_STATE_HOME to one that is.",
        ),
    }
}
