//! The settings that `/pi:setup` changes when it is told to.

use super::claude::{TEAMS, TEAMS_VARIABLE};
use super::claude_settings::{read_file, user_file};
use super::finding::Finding;
use crate::claude::host::Host;
use crate::claude::protocol::Action;
use crate::storage::{Durability, write_whole};
use anyhow::{Context, Result};
use serde_json::json;
use std::path::Path;

const REVIEW_GATE: &str = "Review gate";
const YES: &str = "Yes, change it";
const NO: &str = "No";

pub fn review_gate(is_on: bool, project: &Path) -> Finding {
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

pub async fn set_review_gate(host: &Host, value: bool) -> Finding {
    match host.act(Action::Configure { name: "review_gate".into(), value }).await {
        Ok(_) => review_gate(value, &host.context.project),
        Err(error) => {
            let values = json!({ "review_gate": value.to_string() });
            let fix = format!(
                "Only an interactive session can change it. From a script, run \
                 `echo '{values}' | claude plugin configure pi@pi-bridge --values-stdin`."
            );
            Finding::problem(REVIEW_GATE, format!("not changed ({error:#})"), fix)
        }
    }
}

/// These settings are Claude Code's and not the plugin's, so the user sees the change first.
pub async fn enable_teams(host: &Host, is_shielded: bool) -> Finding {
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
    let ask = Action::Ask { question: format!("Add {change}?"), options: vec![NO.into(), YES.into()] };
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
