//! `pi-bridge doctor` and `/pi:setup`: the same checks, from outside Claude Code and from inside.

mod changes;
mod claude;
mod claude_settings;
mod finding;
mod live;
mod models;
mod permissions;
mod programs;

use crate::claude::crew::AgentCrew;
use crate::claude::protocol::Action;
use crate::commands::{Format, Output};
use crate::crew::{Context, Crew};
use crate::settings::{Settings, non_blank};
use crate::storage::{create_private_dir, socket_dir, state_dir};
use anyhow::{Context as _, Result};
pub use claude_settings::ClaudeSettings;
use finding::{Finding, Report};

#[derive(clap::Args)]
pub struct TerminalArgs {
    /// Also send one small billed request, to test the login and the model's tool calls
    #[arg(long)]
    live: bool,
    /// The model for that request [default: the plugin's, else pi's]
    #[arg(long, short, value_name = "NAME", requires = "live")]
    model: Option<String>,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Args)]
pub struct SetupArgs {
    /// Turn on Claude Code's agent teams in your settings, after asking
    #[arg(long)]
    enable_teams: bool,
    /// Have pi review each turn's changes before Claude stops
    #[arg(long, conflicts_with = "disable_review_gate")]
    enable_review_gate: bool,
    /// Turn that review off
    #[arg(long)]
    disable_review_gate: bool,
    #[command(flatten)]
    format: Format,
}

impl TerminalArgs {
    pub async fn run(self, crew: &impl Crew) -> Result<Output> {
        let claude = ClaudeSettings::from_files(crew.context());
        let mut findings =
            vec![programs::CLAUDE.check(&crew.context().environment).await, claude::plugin(&claude)];
        let settings = claude.plugin_settings();
        findings.extend(examine(crew, &claude, &settings).await);
        if self.live {
            findings.push(live::check(self.model.or(non_blank(&settings.model)), crew).await);
        }
        Report::new(findings).output(self.format)
    }
}

pub async fn setup(args: SetupArgs, crew: &AgentCrew) -> Result<Output> {
    let host = &crew.host;
    let is_shielded = host.act(Action::IsShielded).await? == true;
    let claude =
        ClaudeSettings::from_files(&host.context).in_force(host.act(Action::Settings).await?, is_shielded);
    let version = host.act(Action::Version).await?;
    let mut findings = vec![programs::CLAUDE.judge(version.as_str().unwrap_or_default())];
    findings.extend(examine(crew, &claude, &host.context.settings).await);
    if args.enable_teams {
        findings.retain(|finding| finding.check != claude::TEAMS);
        findings.push(changes::enable_teams(host, is_shielded).await);
    }
    // Last, since a change of the plugin's settings reloads its hooks.
    findings.push(if args.enable_review_gate || args.disable_review_gate {
        changes::set_review_gate(host, args.enable_review_gate).await
    } else {
        changes::review_gate(host.context.settings.review_gate, &host.context.project)
    });
    Report::new(findings).output(args.format)
}

async fn examine(crew: &impl Crew, claude: &ClaudeSettings, settings: &Settings) -> Vec<Finding> {
    let Context { environment, .. } = crew.context();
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
        findings.extend(models::check(crew, settings).await);
    }
    findings.extend(claude.unreadable_files());
    findings.extend([claude::hooks(claude), claude::agents(claude), permissions::mode(claude, settings)]);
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
