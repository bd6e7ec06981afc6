//! The settings of Claude Code that keep pi from running, or change how it runs.

use super::claude_settings::ClaudeSettings;
use super::finding::Finding;
use crate::run::roles::Role;
use crate::run::routes::{Route, Routes};
use crate::run::settings::Settings;
use serde_json::Value;

pub const TEAMS: &str = "Teams";
pub const TEAMS_VARIABLE: &str = "CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS";
const PI_MODEL: &str = "pi/default";

pub fn plugin(settings: &ClaudeSettings) -> Finding {
    let entries = settings.plugin_entries("/enabledPlugins");
    let is_enabled =
        |id: &String| entries.iter().find(|(other, _)| *other == id).is_some_and(|(_, on)| **on == true);
    match (entries.iter().find(|(id, _)| is_enabled(id)), entries.first()) {
        (Some((id, _)), _) => Finding::fine("Plugin", format!("{id} is enabled")),
        (None, Some((id, _))) => Finding::problem(
            "Plugin",
            format!("{id} is disabled"),
            format!("Run `claude plugin enable {id}`."),
        ),
        (None, None) => Finding::warning(
            "Plugin",
            "not installed, which is fine if you load it with `claude --plugin-dir`",
            "Run `claude plugin marketplace add <git URL or checkout>`, then `claude plugin install pi@pi-bridge`.",
        ),
    }
}

pub fn hooks(settings: &ClaudeSettings) -> Finding {
    let off = |cause: &str, fix: String| {
        Finding::problem("Hooks", format!("{cause} keeps pi's hooks from loading"), fix)
    };
    let mode = ["CLAUDE_CODE_SAFE_MODE", "CLAUDE_CODE_SIMPLE"].into_iter().find(|name| settings.is_on(name));
    if settings.is_inside_claude() {
        Finding::fine("Hooks", "running")
    } else if settings.get("/disableAllHooks") == true {
        off(
            "disableAllHooks",
            format!("Remove `disableAllHooks` from {}.", settings.file_of("/disableAllHooks")),
        )
    } else if let Some(name) = mode {
        off(name, settings.how_to_unset(name))
    } else if settings.is_managed("/allowManagedHooksOnly") {
        Finding::warning(
            "Hooks",
            "allowManagedHooksOnly lets only managed plugins load hooks",
            "Ask your administrator to enable pi@pi-bridge in the managed settings.",
        )
    } else {
        Finding::fine("Hooks", "no setting turns them off")
    }
}

pub fn agents(settings: &ClaudeSettings, plugin: &Settings) -> Finding {
    const FORCE: &str = "CLAUDE_CODE_SUBAGENT_MODEL_FORCE";
    let worker = Role::Worker.agent_type();
    let rules = ["Agent".into(), "Task".into(), format!("Agent({worker})"), format!("Task({worker})")];
    let denial =
        settings.list("/permissions/deny").into_iter().find(|rule| rules.iter().any(|ours| ours == rule));
    let routes = Routes::parse(&plugin.routes).routes;
    let routed = routes.iter().filter(|route| !route.is_off()).map(Route::host_model);
    let is_left_out = |model: &String| {
        !settings.get("/availableModels").is_null()
            && !settings.list("/availableModels").contains(&model.as_str())
    };
    let left_out = [PI_MODEL.to_owned()].into_iter().chain(routed).find(is_left_out);
    let (cause, fix) = if let Some(rule) = denial {
        let holds_it = |list: &Value| list.as_array().is_some_and(|list| list.contains(&rule.into()));
        let file = settings.file_where("/permissions/deny", holds_it);
        (
            format!("a deny rule keeps Claude from starting {worker}"),
            format!("Remove `{rule}` from `permissions.deny` in {file}."),
        )
    } else if settings.is_on(FORCE) {
        (format!("{FORCE} puts a Claude model in pi's place"), settings.how_to_unset(FORCE))
    } else if let Some(model) = left_out {
        let file = settings.file_of("/availableModels");
        ("availableModels leaves pi out".into(), format!("Add \"{model}\" to `availableModels` in {file}."))
    } else {
        return Finding::fine("Agents", format!("Claude may start {worker}"));
    };
    Finding::problem("Agents", cause, fix)
}

pub fn teams(settings: &ClaudeSettings, tmux: Option<String>) -> Finding {
    if !settings.is_on(TEAMS_VARIABLE) {
        return Finding::fine(TEAMS, "off. For pi as a teammate, run /pi:setup --enable-teams");
    }
    match (settings.get("/teammateMode").as_str(), tmux) {
        (Some("tmux"), Some(tmux)) => Finding::fine(TEAMS, format!("on, in panes of {tmux}")),
        (Some("tmux"), None) => Finding::problem(
            TEAMS,
            "teammateMode is tmux, and tmux is not on PATH",
            format!(
                "Install tmux, or set `teammateMode` to \"in-process\" in {}.",
                settings.file_of("/teammateMode")
            ),
        ),
        (Some(mode), _) => Finding::fine(TEAMS, format!("on, with teammateMode {mode}")),
        (None, Some(_)) => Finding::fine(TEAMS, "on. For a pane each, set `teammateMode` to \"tmux\""),
        (None, None) => {
            Finding::fine(TEAMS, "on. For a pane each, install tmux and set `teammateMode` to \"tmux\"")
        }
    }
}
