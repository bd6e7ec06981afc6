//! `/pi:setup`: the doctor's checks from inside Claude Code, and the settings that it changes when told to.

mod link;
mod offers;

use super::configure::{self, Changes};
use crate::claude::executor::AgentExecutor;
use crate::claude::host::Host;
use crate::claude::protocol::action;
use crate::commands::doctor::claude::{TEAMS, TEAMS_VARIABLE};
use crate::commands::doctor::claude_settings::{read_file, user_file};
use crate::commands::doctor::{ClaudeSettings, Finding, Report, examine, programs};
use crate::commands::{Format, Output};
use crate::os::storage::{Durability, write_whole};
use crate::workflows::executor::Executor;
use anyhow::{Context, Result};
use serde_json::json;
use std::path::Path;

const REVIEW_GATE: &str = "Review gate";
const YES: &str = "Yes, change it";
const NO: &str = "No";

#[derive(clap::Args)]
pub struct Args {
    /// Turn on Claude Code's agent teams in your settings, after asking
    #[arg(long)]
    enable_teams: bool,
    /// Have pi review each turn's changes before Claude stops
    #[arg(long, conflicts_with = "disable_review_gate")]
    enable_review_gate: bool,
    /// Turn that review off
    #[arg(long)]
    disable_review_gate: bool,
    /// Link the pi-bridge terminal command into your PATH
    #[arg(long)]
    install_command: bool,
    #[command(flatten)]
    format: Format,
}

pub async fn run(args: Args, executor: &AgentExecutor) -> Result<Output> {
    let host = &executor.host;
    let is_shielded = host.act(action::IsShielded {}).await?;
    let claude =
        ClaudeSettings::from_files(&host.context).in_force(host.act(action::Settings {}).await?, is_shielded);
    let changes = offered_changes(&args, executor).await?;
    let mut settings = host.context.settings.clone();
    settings.model = text_of(&changes, "model").unwrap_or(settings.model);
    settings.routes = text_of(&changes, "routes").unwrap_or(settings.routes);
    let version = host.act(action::Version {}).await?;
    let mut findings = vec![programs::CLAUDE.judge(&version)];
    findings.extend(examine(executor, &claude, &settings).await);
    if args.enable_teams {
        findings.retain(|finding| finding.check != TEAMS);
        findings.push(enable_teams(host, is_shielded).await);
    }
    if args.install_command {
        findings.push(link::install(&host.context.environment));
    }
    findings.push(if args.enable_review_gate || args.disable_review_gate {
        set_review_gate(host, args.enable_review_gate).await
    } else {
        review_gate(settings.review_gate, &host.context.project)
    });
    findings.extend(save(&changes, host).await);
    Report::new(findings).output(args.format)
}

/// Only a plain `/pi:setup` asks, and only where pi works.
async fn offered_changes(args: &Args, executor: &AgentExecutor) -> Result<Changes> {
    let flags = [
        args.enable_teams,
        args.enable_review_gate,
        args.disable_review_gate,
        args.install_command,
        args.format.json,
    ];
    if flags.contains(&true) || !executor.host.act(action::Stand {}).await?.is_interactive {
        return Ok(Changes::new());
    }
    match executor.catalog().await {
        Ok(catalog) if !catalog.models.is_empty() => Ok(offers::make(&catalog, &executor.host).await),
        _ => Ok(Changes::new()),
    }
}

fn text_of(changes: &Changes, name: &str) -> Option<String> {
    changes.get(name)?.as_str().map(String::from)
}

async fn save(changes: &Changes, host: &Host) -> Vec<Finding> {
    if changes.is_empty() {
        return vec![];
    }
    if let Err(error) = configure::save(changes, host).await {
        return vec![Finding::problem(
            "Settings",
            format!("not all saved: {error:#}"),
            "Set them in /config.",
        )];
    }
    let routes = text_of(changes, "routes").map(|routes| {
        let next = "Ask Claude to explore this project, then /pi:usage --session shows what that saved";
        Finding::fine("Routes", format!("{routes}. {next}"))
    });
    let takeover = text_of(changes, "takeover").map(|takeover| Finding::fine("Takeover", takeover));
    takeover.into_iter().chain(routes).collect()
}

fn review_gate(is_on: bool, project: &Path) -> Finding {
    if is_on && !project.join(".git").exists() {
        return Finding::warning(
            REVIEW_GATE,
            "on, but it needs a git repository, and this is none",
            "Run `git init`.",
        );
    }
    let state = if is_on {
        "on. To stop pi reviewing each turn's changes, run /pi:setup --disable-review-gate"
    } else {
        "off. To have pi review each turn's changes, run /pi:setup --enable-review-gate"
    };
    Finding::fine(REVIEW_GATE, state)
}

async fn set_review_gate(host: &Host, value: bool) -> Finding {
    let changes = Changes::from_iter([("review_gate".into(), value.into())]);
    match configure::save(&changes, host).await {
        Ok(()) => review_gate(value, &host.context.project),
        Err(error) => {
            Finding::problem(REVIEW_GATE, format!("not changed ({error:#})"), configure::by_hand(&changes))
        }
    }
}

/// These settings are Claude Code's and not the plugin's, so the user sees the change first.
async fn enable_teams(host: &Host, is_shielded: bool) -> Finding {
    let file = user_file(&host.context.environment);
    let change = format!("\"{TEAMS_VARIABLE}\": \"1\" to `env` in {}", file.display());
    let by_hand = format!("Add {change}.");
    if is_shielded {
        return Finding::problem(
            TEAMS,
            "not changed, since your organization lets no plugin write settings",
            by_hand,
        );
    }
    // "No" comes first, so that a stray Enter changes nothing.
    let ask = action::Ask { question: format!("Add {change}?"), options: vec![NO.into(), YES.into()] };
    match host.act(ask).await {
        Ok(answer) if answer == YES => match add_teams_variable(&file) {
            Ok(()) => Finding::fine(TEAMS, "on, from the next start of Claude Code"),
            Err(error) => Finding::problem(TEAMS, format!("not changed: {error:#}"), by_hand),
        },
        Ok(_) => Finding::fine(TEAMS, "not changed"),
        Err(_) => Finding::problem(TEAMS, "not changed, since nobody said yes", by_hand),
    }
}

fn add_teams_variable(file: &Path) -> Result<()> {
    // A link into a dotfiles repository stays a link.
    let file = file.canonicalize().unwrap_or_else(|_| file.into());
    let mut settings = read_file(&file)?.unwrap_or(json!({}));
    let variables =
        settings.as_object_mut().and_then(|all| all.entry("env").or_insert(json!({})).as_object_mut());
    variables
        .context("the file or its `env` is not a JSON object")?
        .insert(TEAMS_VARIABLE.into(), "1".into());
    let before = file.metadata();
    write_whole(&file, format!("{settings:#}\n").as_bytes(), Durability::Synced)?;
    Ok(before.map_or(Ok(()), |before| std::fs::set_permissions(&file, before.permissions()))?)
}
