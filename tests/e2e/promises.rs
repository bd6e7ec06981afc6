//! Each ✓ of `/pi:setup`, followed by the behaviour that it promises.

use crate::{APPROVAL, harness};
use ::harness::*;
use std::collections::BTreeMap;

/// What each ✓ says, by check.
fn ticks(harness: &Harness) -> BTreeMap<String, String> {
    let report = harness.slash("/pi:setup").success();
    let ticks = report.lines().filter_map(|line| line.strip_prefix("✓ ")?.split_once(": "));
    ticks.map(|(check, detail)| (check.into(), detail.into())).collect()
}

#[test]
fn a_ready_set_up_does_what_each_line_says() {
    let harness = harness();
    harness.commit_all();
    let mut ticks = ticks(&harness);
    let mut tick = |check: &str| ticks.remove(check).unwrap_or_else(|| panic!("no ✓ for {check}"));
    let version = |program: &str| harness.run(harness.command(program).arg("--version"), "").success();

    for (check, program) in [("Claude Code", "claude"), ("pi", "pi"), ("Node", "node"), ("git", "git")] {
        assert_has(&version(program), &tick(check));
    }

    assert_eq!([tick("Hooks"), tick("Agents")], ["running", "Claude may start pi:pi"]);
    harness.pi([say("ok")]);
    assert_signed(&harness.delegate("work"), "ok", tick("Default model").split(' ').next().unwrap());
    assert!(harness.records()[0].0.starts_with(tick("pi-bridge").rsplit(' ').next().unwrap()));

    assert_has(&tick("Credentials"), "mock, other");
    harness.pi([say("ok")]);
    assert_has(
        &harness.bridge(&["run", "--model", "other/glm-5", "work"]).stderr,
        "answered by pi, other/glm-5",
    );

    assert!(tick("Review gate").starts_with("off") && tick("Teams").starts_with("off"));
    harness.reset_server();
    harness.claude([call("Write", json!({"file_path": harness.path("new"), "content": "x"})), say("Done.")]);
    harness.headless("go", &["--permission-mode", "acceptEdits"]).success();
    assert!(harness.path("new").exists() && harness.pi_requests().is_empty());

    // The next test sees this one.
    tick("Permissions");
    assert_eq!(ticks, BTreeMap::new(), "a ✓ that no test has seen");
}

#[test]
fn each_permission_line_holds() {
    type Prepare = fn(&Harness);
    // The mode, more set-up, the ✓, and whether pi's edit and its command go through unasked.
    let cases: [(&str, Prepare, &str, [bool; 2]); 8] = [
        ("default", |_| {}, "you are asked about pi's edits and commands", [false, false]),
        ("acceptEdits", |_| {}, "you are asked about pi's commands", [true, false]),
        ("default", |harness| harness.sandbox(json!({})), "run in the sandbox without asking", [false, true]),
        ("plan", |_| {}, "pi changes nothing", [false, false]),
        ("bypassPermissions", |_| {}, "pi works without asking", [true, true]),
        ("auto", |_| {}, "Claude judges pi's commands", [true, true]),
        ("auto", |harness| harness.sandbox(json!({})), "Claude judges pi's commands", [true, true]),
        (
            "auto",
            |harness| harness.set_env("CLAUDE_CODE_AUTO_MODE_SERVER", "0"),
            "own classifier judges",
            [true, true],
        ),
    ];
    for (mode, prepare, promise, goes_through) in cases {
        let harness = harness();
        harness.permission_mode(mode);
        prepare(&harness);
        harness.hook("PermissionRequest", "Bash|Write", "echo >> ../dialogs");
        harness.write("../dialogs", "");
        assert_has(&ticks(&harness)["Permissions"], promise);
        let work = [
            ("write", json!({"path": "edited", "content": "x"})),
            ("bash", json!({"command": "sh -c 'touch ran'"})),
        ];
        harness.pi([calls(work), say("done")]);
        harness.claude([agent("pi:pi", "work")]);

        harness.headless("go", &[]).success();

        assert_eq!(["edited", "ran"].map(|name| harness.path(name).exists()), goes_through, "{promise}");
        let asked = if mode == "plan" { 0 } else { goes_through.iter().filter(|went| !**went).count() };
        assert_eq!(harness.read("../dialogs").len(), asked, "{promise}");
    }
}

#[test]
fn a_review_gate_that_is_on_reviews() {
    let harness = harness();
    harness.commit_all();
    harness.plugin_settings(json!({"review_gate": true}));
    assert!(ticks(&harness)["Review gate"].starts_with("on"));
    harness.claude([
        call("Write", json!({"file_path": harness.path("new"), "content": "new words"})),
        say("Done."),
    ]);
    harness.pi([say(APPROVAL)]);

    harness.headless("go", &["--permission-mode", "acceptEdits"]).success();

    assert_has(&harness.last_pi_request().heard(), "+new words");
}

#[test]
fn teams_that_are_on_take_pi_where_the_line_says() {
    let cases = [
        (json!("tmux"), "in panes of tmux", 1),
        (json!("in-process"), "teammateMode in-process", 0),
        (Value::Null, "For a pane each", 0),
    ];
    for (mode, promise, panes) in cases {
        let harness = harness();
        harness.claude_settings(json!({"env": {"CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS": "1"}}));
        if !mode.is_null() {
            harness.claude_settings(json!({"teammateMode": mode}));
        }
        assert_has(&ticks(&harness)["Teams"], promise);
        harness.pi([say("ok")]);
        harness.claude([agent("pi:pi", "work")]);
        let tui = harness.tui(&["go"]);

        eventually("the lead has the reply", || harness.told_claude().contains("answered by pi"));

        assert_has(&harness.told_claude(), "<teammate-message teammate_id=\"helper\"");
        assert_eq!(tui.other_panes().len(), panes, "{promise}");
    }
}
