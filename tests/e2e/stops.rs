//! However a run ends, its command and its agent end too. A stop looks like one.

use crate::{harness, message};
use ::harness::*;

const FOREVER: &str = "sleep 987";

/// The first reply starts a command that never ends, and has another call waiting behind it.
fn in_a_long_command(mode: &str) -> Harness {
    let harness = harness();
    harness.permission_mode(mode);
    harness.allow(if mode == "auto" { &[] } else { &["Bash"] });
    let commands = [format!("sh -c '{FOREVER}'"), "touch too-late".into()];
    harness.pi([calls(commands.map(|command| ("bash", json!({"command": command})))), say("back again")]);
    harness
}

#[track_caller]
fn assert_command_ends(harness: &Harness) {
    eventually("the command has ended", || harness.processes_named(FOREVER).is_empty());
    assert!(!harness.path("too-late").exists());
}

#[track_caller]
fn assert_no_crash(screen: &str) {
    for sign in ["aborted", "API error", "HTTP 400", "pi failed", "SECURITY", "agent running"] {
        assert_lacks(screen, sign);
    }
}

#[test]
fn cancel_ends_the_command_and_the_agent_and_a_follow_up_resumes() {
    for mode in ["default", "auto"] {
        let harness = in_a_long_command(mode);
        harness.claude([agent("pi:pi", "one"), message("two").after("pi stopped:")]);
        let session = harness.start_headless("go", &[]);
        harness.process(FOREVER);

        harness.bridge(&["cancel"]).success();

        assert_command_ends(&harness);
        session.wait().success();
        assert_stopped(&harness.reports()[0], "cancelled");
        assert_has(&harness.told_claude(), "<status>killed</status>");
        assert_has(&harness.told_claude(), "back again");
    }
}

#[test]
fn cancel_ends_a_foreground_agents_command_and_the_main_loops() {
    for arguments in [&[][..], &["--agent", "pi:pi"]] {
        let harness = in_a_long_command("default");
        harness.set_env("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1");
        harness.claude([agent("pi:pi", "one")]);
        let session = harness.start_headless("go", arguments);
        harness.process(FOREVER);

        harness.bridge(&["cancel"]).success();

        assert_command_ends(&harness);
        let printed = session.wait().success();
        let told = if arguments.is_empty() { harness.told_claude() } else { printed };
        assert_has(&told, "pi stopped: the run was cancelled");
    }
}

#[test]
fn the_time_cap_ends_the_command_and_the_agent() {
    let harness = in_a_long_command("default");
    harness.plugin_settings(json!({"max_minutes": 0.15}));

    assert_failed(&harness.delegate("work"), "max_minutes");

    assert_eq!(harness.pi_requests().len(), 1);
    assert_command_ends(&harness);
}

#[test]
fn a_command_that_never_ends_does_not_outlive_the_run() {
    let harness = harness();
    harness.allow(&["Bash"]);
    harness.set_env("BASH_MAX_TIMEOUT_MS", "3000");
    harness.set_env("BASH_DEFAULT_TIMEOUT_MS", "3000");
    harness.pi([call("bash", json!({"command": "tail -f /dev/null"})), say("done")]);
    harness.claude([agent("pi:pi", "work")]);
    let _tui = harness.tui(&["go"]);

    eventually("Claude has the answer", || harness.reports().len() == 1);

    assert_signed(&harness.report(), "done", MODEL);
    eventually("the command has ended", || harness.processes_named("tail -f /dev/null").is_empty());
}

#[test]
fn cancel_closes_an_open_dialog_and_shows_a_stop() {
    let harness = harness();
    harness.pi([call("bash", json!({"command": "sh -c 'touch ran'"}))]);
    harness.claude([agent("pi:pi", "work")]);
    let tui = harness.tui(&["go"]);
    tui.wait_for("Do you want to proceed?");

    harness.bridge(&["cancel"]).success();

    tui.wait_until_gone("Do you want to proceed?");
    tui.wait_for(
        "pi stopped: the run was cancelled. It used 1,100 tokens, cost $0.0020. A follow-up resumes",
    );
    tui.wait_until_gone("agent running");
    assert_no_crash(&tui.screen());
    assert!(!harness.path("ran").exists());
}

fn open_agents_view(tui: &Tui) {
    tui.wait_for("helper · mock/kimi-k2");
    tui.answer(&["Down", "Down", "Enter"]);
    tui.wait_for("Message @helper");
}

#[test]
fn escape_in_the_agents_view_is_one_line() {
    for reply in [say("half").stall(), call("bash", json!({"command": FOREVER}))] {
        let harness = harness();
        harness.permission_mode("auto");
        harness.pi([call("read", json!({"path": "none"})), reply]);
        harness.claude([agent("pi:pi", "work")]);
        let tui = harness.tui(&["go"]);
        eventually("pi is at work", || harness.pi_requests().len() == 2);
        open_agents_view(&tui);

        // The first one leaves the list of agents.
        tui.answer(&["Escape", "Escape"]);

        tui.wait_for("pi stopped: it was stopped in Claude Code.");
        tui.wait_until_gone("agent running");
        assert_no_crash(&tui.screen());
        assert_command_ends(&harness);
        eventually("Claude hears of it", || harness.reports().len() == 1);
        // Auto mode puts a warning above any agent's unfinished text.
        let report = harness.report();
        assert_stopped(&report[report.find("pi stopped:").unwrap_or_default()..], "stopped in Claude Code");
    }
}

#[test]
fn a_command_typed_in_the_agents_view_runs_and_pi_never_sees_it() {
    let (harness, typed) = (harness(), Gate::default());
    harness.pi([
        call("read", json!({"path": "none"})),
        call("read", json!({"path": "none"})).behind(&typed),
        say("the answer"),
    ]);
    harness.claude([agent("pi:pi", "work")]);
    let tui = harness.tui(&["go"]);
    open_agents_view(&tui);

    tui.enter("/pi:status");
    tui.wait_for("❯ /pi:status");
    typed.open();
    tui.wait_for("ACTIVITY");
    eventually("Claude has the answer", || harness.reports().len() == 1);
    tui.enter("/pi:usage");

    tui.wait_for("CACHE READ");
    assert_eq!(harness.records().len(), 1);
    crate::assert_provider_never_saw(&harness, "/pi:");
}

#[test]
fn no_request_for_a_pi_model_reaches_claudes_api() {
    let (harness, half_a_minute) = (harness(), 34_000);
    harness.pi([
        call("read", json!({"path": "none"})),
        call("read", json!({"path": "none"})),
        say("done").delayed(half_a_minute),
    ]);
    harness.claude([agent("pi:pi", "work")]);
    let _tui = harness.tui(&["go"]);

    within(3 * PATIENCE, || harness.reports().pop()).expect("pi never answered");

    assert_eq!(harness.requests(|request| request.model().starts_with("pi/")).len(), 0);
}

#[test]
fn pi_stays_in_its_directory_when_claude_moves() {
    let harness = harness();
    harness.allow(&["Bash(node *)"]);
    harness.write("a.txt", "top");
    harness.write("sub/a.txt", "below");
    let looks = [
        ("read", json!({"path": "a.txt"})),
        ("bash", json!({"command": "node -p 'fs.readFileSync(\"a.txt\", \"utf8\")'"})),
    ];
    harness.pi([say("first answer"), calls(looks), say("second answer")]);
    harness.claude([
        agent("pi:pi", "one"),
        call("Bash", json!({"command": "cd sub"})).after("first answer"),
        message("read a.txt"),
    ]);

    harness.headless("go", &[]).success();

    assert_eq!(harness.last_pi_request().tool_results(), ["top", "top"]);
}
