//! How often pi will interrupt, and what an organization's policy takes away.

use super::claude_settings::ClaudeSettings;
use super::finding::Finding;
use crate::os::environment::Environment;
use crate::pi::config;
use crate::run::settings::{Settings, non_blank};

const CHECK: &str = "Permissions";
const LOCAL_CLASSIFIER: &str = "\"CLAUDE_CODE_AUTO_MODE_SERVER\": \"0\" in your settings' `env`";

pub fn mode(claude: &ClaudeSettings, settings: &Settings) -> Finding {
    let fine = |mode: &str, effect: &str| Finding::fine(CHECK, format!("in {mode} mode, {effect}"));
    let is_sandboxed =
        claude.get("/sandbox/enabled") == true && claude.get("/sandbox/autoAllowBashIfSandboxed") != false;
    // Auto is the terminal UI's default.
    match claude.get("/permissions/defaultMode").as_str().unwrap_or("auto") {
        "auto" => auto_mode(claude, settings),
        mode @ "bypassPermissions" => fine(mode, "pi works without asking, as Claude does"),
        mode @ "plan" => fine(mode, "pi changes nothing until you leave it"),
        "dontAsk" => Finding::warning(
            CHECK,
            "dontAsk mode refuses pi's edits and commands that no rule allows",
            "Allow the commands that you trust in /permissions.",
        ),
        mode if is_sandboxed => fine(mode, "pi's commands run in the sandbox without asking"),
        mode @ "acceptEdits" => fine(mode, "you are asked about pi's commands, as about Claude's"),
        mode => fine(mode, "you are asked about pi's edits and commands, as about Claude's"),
    }
}

fn auto_mode(claude: &ClaudeSettings, settings: &Settings) -> Finding {
    let asks = |cause: &str, fix: String| {
        Finding::warning(CHECK, format!("auto mode asks you about pi's commands, since {cause}"), fix)
    };
    if claude.variable("CLAUDE_CODE_AUTO_MODE_SERVER").is_some_and(|value| value == "0") {
        Finding::fine(CHECK, "in auto mode, Claude Code's own classifier judges pi's commands")
    } else if claude.is_shielded() {
        let fix = format!(
            "Put {LOCAL_CLASSIFIER}. Claude Code's own classifier then judges them, in requests that can be billed."
        );
        asks("your organization's settings keep it from judging them", fix)
    } else if settings.auto_mode_verdicts == Some(false) {
        asks("its verdicts are off", "Turn on the plugin's \"Auto mode judges pi\" in /config.".into())
    } else {
        let detail = format!(
            "in auto mode, Claude judges pi's commands, at one request each. \
             In-process teammates and workflow agents ask you instead, unless you put {LOCAL_CLASSIFIER}"
        );
        Finding::fine(CHECK, detail)
    }
}

pub fn policy(claude: &ClaudeSettings) -> Option<Finding> {
    claude.is_shielded().then(|| {
        Finding::warning(
            "Policy",
            "your organization's settings hide Claude Code's requests from plugins. Agent files and workflow agents \
             cannot run on pi, only built-in agents can be routed, only the usage limit starts a takeover, \
             a failed agent is listed as completed, and Claude's API is sent a background agent's \
             transcript for a progress summary that it cannot give",
            "Use pi:pi and the roles, which work.",
        )
    })
}

pub fn command_prefix(environment: &Environment) -> Option<Finding> {
    let settings = config::read(&config::agent_dir(environment), "settings.json");
    non_blank(settings["shellCommandPrefix"].as_str()?).map(|_| {
        Finding::warning(
            "Command prefix",
            "pi's shellCommandPrefix is not used inside Claude Code, where no allow rule would match a command behind it",
            "Put its variables in `env` in Claude Code's settings, and the rest in your shell's startup file.",
        )
    })
}
