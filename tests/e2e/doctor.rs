//! `pi-bridge doctor` and `/pi:setup`.

use crate::harness;
use ::harness::*;
use std::os::unix::fs::{PermissionsExt, symlink};

const SETTINGS: &str = "~/.claude/settings.json";
const TEAMS: &str = "CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS";

/// The text of the finding for `check`, which must have this level. Only a problem may fail the command.
#[track_caller]
fn found(exit: &Exit, check: &str, level: &str) -> String {
    let json = &exit.stdout[exit.stdout.find('{').unwrap_or_else(|| panic!("{exit:?}"))..];
    let report: Value = serde_json::from_str(json).unwrap();
    let finding = report["findings"].as_array().unwrap().iter().find(|finding| finding["check"] == check);
    let finding = finding.unwrap_or_else(|| panic!("no {check} in {report:#}"));
    assert_eq!(finding["level"], level, "{finding:#}");
    assert_eq!(exit.code, Some((report["ready"] == false).into()));
    assert!(level != "problem" || report["ready"] == false);
    ["detail", "fix"].map(|part| finding[part].as_str().unwrap_or_default()).join("\n")
}

#[track_caller]
fn doctor(harness: &Harness, check: &str, level: &str) -> String {
    found(&harness.bridge(&["doctor", "--json"]), check, level)
}

fn replace_program(harness: &Harness, name: &str, script: &str) {
    let path = harness.bin.join(name);
    std::fs::remove_file(&path).unwrap();
    std::fs::write(&path, format!("#!/bin/sh\n{script}\n")).unwrap();
    std::fs::set_permissions(path, PermissionsExt::from_mode(0o755)).unwrap();
}

#[test]
fn a_sound_set_up_is_ready_with_no_request_and_no_change() {
    let harness = harness();
    let settings = || [SETTINGS, "~/.pi/agent/settings.json"].map(|file| harness.read(file));
    let before = settings();

    for report in [harness.bridge(&["doctor"]).success(), harness.slash("/pi:setup").success()] {
        assert_has(&report, "Ready.");
        assert_has(&report, "✓ Claude Code: 2.");
        assert_has(&report, "models, from anthropic, mock, other");
        assert_has(&report, "✓ Default model: mock/kimi-k2 (pi's own default)");
    }

    assert_eq!(harness.requests(|_| true).len(), 0);
    assert_eq!(settings(), before);
    harness.assert_nothing_left();
}

#[test]
fn a_missing_old_or_broken_program_is_named_with_its_fix() {
    let harness = harness();
    harness.set_env("PATH", &harness.bin.to_string_lossy());
    replace_program(&harness, "claude", "echo '2.1.99 (Claude Code)'");
    replace_program(&harness, "node", "echo v20.11.1");
    replace_program(&harness, "pi", "printf 'no \\033[2Jluck' >&2; exit 1");
    std::fs::remove_file(harness.bin.join("git")).unwrap();

    let exit = harness.bridge(&["doctor", "--json"]);

    assert_has(&found(&exit, "Claude Code", "problem"), "2.1.99 is older than");
    assert_has(&found(&exit, "Claude Code", "problem"), "claude update");
    assert_has(&found(&exit, "Node", "warning"), "Install Node 22.19.0");
    assert_has(&found(&exit, "pi", "problem"), "failed: no [2Jluck");
    assert_has(&found(&exit, "git", "warning"), "not on PATH");
    replace_program(&harness, "pi", "echo 0.87.1");
    assert_has(&doctor(&harness, "pi", "problem"), "0.87.1 is older than");
}

#[test]
fn setup_without_pi_fails_and_says_how_to_install_it() {
    let harness = harness();
    std::fs::remove_file(harness.bin.join("pi")).unwrap();

    let exit = harness.slash("/pi:setup");

    assert_eq!(exit.code, Some(1));
    assert_has(&exit.stdout, "1 problem to fix.");
    assert_has(&exit.stdout, "Fix: Run `npm install -g @earendil-works/pi-coding-agent`.");
}

#[test]
fn faults_in_pis_configuration_are_problems() {
    let harness = harness();
    harness.pi_settings(json!({"defaultModel": "gone"}));
    assert_has(&doctor(&harness, "Default model", "problem"), "mock/gone is unknown");

    harness.write("~/.pi/agent/settings.json", "{\"defaultModel\": ");
    assert_has(&doctor(&harness, "pi's settings", "problem"), ".pi/agent/settings.json");

    std::fs::remove_file(harness.path("~/.pi/agent/models.json")).unwrap();
    harness.set_env("ANTHROPIC_API_KEY", "");
    assert_has(&doctor(&harness, "Credentials", "problem"), "pi auth login");
    assert_has(&harness.run(harness.command("pi").args(["auth", "--help"]), "").success(), "pi auth login");

    harness.pi_extension("broken", "throw new Error('bad extension');");
    assert_has(&doctor(&harness, "pi's start", "problem"), "bad extension");
}

#[test]
fn the_plugins_model_settings_are_checked_in_both_places() {
    let harness = harness();
    harness.plugin_settings(json!({"model": " GLM 5 ", "scout_model": "kimi 9"}));

    for exit in [harness.bridge(&["doctor", "--json"]), harness.slash("/pi:setup --json")] {
        assert_has(&found(&exit, "Default model", "ok"), "other/glm-5");
        assert_has(&found(&exit, "Model setting", "problem"), "no model");
        assert_has(&found(&exit, "Model setting", "problem"), "pi:scout");
    }
}

#[test]
fn a_setting_that_stops_pi_is_traced_to_its_file() {
    for (settings, check, fix) in [
        (json!({"disableAllHooks": true}), "Hooks", "Remove `disableAllHooks` from"),
        (json!({"permissions": {"deny": ["Agent(pi:pi)"]}}), "Agents", "Remove `Agent(pi:pi)`"),
        (json!({"env": {"CLAUDE_CODE_SUBAGENT_MODEL_FORCE": "1"}}), "Agents", "from `env` in"),
        (json!({"availableModels": ["opus"]}), "Agents", "Add \"pi/default\""),
    ] {
        let harness = harness();
        harness.write(".claude/settings.local.json", format!("\u{feff}{settings:#}").replace('\n', "\r\n"));

        let finding = doctor(&harness, check, "problem");

        assert_has(&finding, fix);
        assert_has(&finding, "project/.claude/settings.local.json");
    }
}

#[test]
fn the_fix_for_available_models_works() {
    let harness = harness();
    harness.claude_settings(json!({"availableModels": ["opus", "pi/default"]}));
    harness.pi([say("ok")]);

    doctor(&harness, "Agents", "ok");

    assert_signed(&harness.delegate("work"), "ok", MODEL);
}

#[test]
fn the_strongest_settings_file_decides_and_a_broken_one_is_named() {
    let harness = harness();
    harness.claude_settings(json!({"disableAllHooks": true, "enabledPlugins": {"pi@pi-bridge": true}}));
    harness.write(
        ".claude/settings.json",
        r#"{"disableAllHooks": false, "enabledPlugins": {"pi@pi-bridge": false}}"#,
    );
    harness.write(".claude/settings.local.json", "{,}");

    let exit = harness.bridge(&["doctor", "--json"]);

    found(&exit, "Hooks", "ok");
    assert_has(&found(&exit, "Plugin", "problem"), "claude plugin enable pi@pi-bridge");
    assert_has(&found(&exit, "Settings", "problem"), "settings.local.json");
}

#[test]
fn what_will_interrupt_or_be_ignored_is_a_warning() {
    let harness = harness();
    harness.permission_mode("auto");
    harness.plugin_settings(json!({"auto_mode_verdicts": false}));
    harness.pi_settings(json!({"shellCommandPrefix": "export CI=1"}));
    harness.sandbox(json!({}));

    for exit in [harness.bridge(&["doctor", "--json"]), harness.slash("/pi:setup --json")] {
        assert_has(&found(&exit, "Permissions", "warning"), "Auto mode judges pi");
        assert_has(&found(&exit, "Command prefix", "warning"), "`env`");
        assert_eq!(exit.code, Some(0));
    }
}

#[test]
fn a_review_gate_with_no_repository_is_a_warning() {
    let harness = harness();
    harness.plugin_settings(json!({"review_gate": true}));
    std::fs::remove_dir_all(harness.path(".git")).unwrap();

    assert_has(&found(&harness.slash("/pi:setup --json"), "Review gate", "warning"), "git init");
}

#[test]
fn panes_need_tmux() {
    let harness = harness();
    harness.claude_settings(json!({"env": {TEAMS: "1"}, "teammateMode": "tmux"}));
    assert_has(&doctor(&harness, "Teams", "ok"), "in panes of tmux");

    harness.set_env("PATH", &harness.bin.to_string_lossy());
    std::fs::remove_file(harness.bin.join("tmux")).unwrap();
    assert_has(&doctor(&harness, "Teams", "problem"), "Install tmux");
}

#[test]
fn a_state_folder_that_cannot_be_made_is_a_problem() {
    let harness = harness();
    harness.write("~/.local/state", "a file");

    assert_has(&doctor(&harness, "pi-bridge", "problem"), "XDG_STATE_HOME");
}

#[test]
fn the_review_gate_is_switched_by_its_flags() {
    let harness = harness();
    let stored = || found(&harness.slash("/pi:setup --json"), "Review gate", "ok");
    let tui = harness.tui(&[]);

    for (flag, state) in [("--enable-review-gate", "on"), ("--disable-review-gate", "off")] {
        tui.enter(&format!("/pi:setup {flag}"));
        tui.wait_for(&format!("Review gate: {state}"));
        assert!(stored().starts_with(state));
    }

    assert_eq!(harness.slash("/pi:setup --enable-review-gate --disable-review-gate").code, Some(2));
}

#[test]
fn teams_are_turned_on_only_after_a_yes() {
    let harness = harness();
    std::fs::rename(harness.path(SETTINGS), harness.path("~/dotfile.json")).unwrap();
    symlink(harness.path("~/dotfile.json"), harness.path(SETTINGS)).unwrap();
    assert_has(
        &found(&harness.slash("/pi:setup --enable-teams --json"), "Teams", "problem"),
        "nobody said yes",
    );
    let tui = harness.tui(&[]);

    tui.enter("/pi:setup --enable-teams");
    tui.accept("Yes, change it");
    tui.wait_for("Teams: not changed");
    assert_lacks(&harness.read(SETTINGS), TEAMS);

    tui.enter("/pi:setup --enable-teams");
    tui.wait_for("Yes, change it");
    eventually("the yes is chosen", || {
        tui.press("Down");
        within(std::time::Duration::from_secs(1), || tui.screen().contains("❯ 2. Yes").then_some(()))
            .is_some()
    });
    tui.accept("❯ 2. Yes");
    tui.wait_for("Teams: on");
    let settings: Value = serde_json::from_str(&harness.read("~/dotfile.json")).unwrap();
    assert_eq!([&settings["env"][TEAMS], &settings["permissions"]["defaultMode"]], ["1", "default"]);
}
