//! Each ✓ of `/pi:setup`, followed by the behaviour that it promises.

use crate::bed;
use ::bed::*;
use std::collections::BTreeMap;

/// What each ✓ says, by check.
fn ticks(bed: &Bed) -> BTreeMap<String, String> {
    let report = bed.slash("/pi:setup").success();
    let ticks = report.lines().filter_map(|line| line.strip_prefix("✓ ")?.split_once(": "));
    ticks.map(|(check, detail)| (check.into(), detail.into())).collect()
}

const APPROVAL: &str = r#"{"verdict": "approve", "summary": "Fine.", "findings": []}"#;

#[test]
fn a_ready_set_up_does_what_each_line_says() {
    let bed = bed();
    bed.commit_all();
    let mut ticks = ticks(&bed);
    let mut tick = |check: &str| ticks.remove(check).unwrap_or_else(|| panic!("no ✓ for {check}"));
    let version = |program: &str| bed.run(bed.command(program).arg("--version"), "").success();

    for (check, program) in [("Claude Code", "claude"), ("pi", "pi"), ("Node", "node"), ("git", "git")] {
        assert_has(&version(program), &tick(check));
    }

    assert_eq!([tick("Hooks"), tick("Agents")], ["running", "Claude may start pi:pi"]);
    bed.pi([say("ok")]);
    assert_signed(&bed.delegate("work"), "ok", tick("Default model").split(' ').next().unwrap());
    assert!(bed.records()[0].0.starts_with(tick("pi-bridge").rsplit(' ').next().unwrap()));

    assert_has(&tick("Credentials"), "mock, other");
    bed.pi([say("ok")]);
    assert_has(&bed.bridge(&["run", "--model", "other/glm-5", "work"]).stderr, "answered by pi, other/glm-5");

    assert!(tick("Review gate").starts_with("off") && tick("Teams").starts_with("off"));
    bed.reset_server();
    bed.claude([call("Write", json!({"file_path": bed.path("new"), "content": "x"})), say("Done.")]);
    bed.headless("go", &["--permission-mode", "acceptEdits"]).success();
    assert!(bed.path("new").exists() && bed.pi_requests().is_empty());

    // The next test sees this one.
    tick("Permissions");
    assert_eq!(ticks, BTreeMap::new(), "a ✓ that no test has seen");
}

#[test]
fn each_permission_line_holds() {
    type Prepare = fn(&Bed);
    // The mode, more set-up, the ✓, and whether pi's edit and its command go through unasked.
    let cases: [(&str, Prepare, &str, [bool; 2]); 8] = [
        ("default", |_| {}, "you are asked about pi's edits and commands", [false, false]),
        ("acceptEdits", |_| {}, "you are asked about pi's commands", [true, false]),
        ("default", |bed| bed.sandbox(json!({})), "run in the sandbox without asking", [false, true]),
        ("plan", |_| {}, "pi changes nothing", [false, false]),
        ("bypassPermissions", |_| {}, "pi works without asking", [true, true]),
        ("auto", |_| {}, "Claude judges pi's commands", [true, true]),
        ("auto", |bed| bed.sandbox(json!({})), "Claude judges pi's commands", [true, true]),
        (
            "auto",
            |bed| bed.set_env("CLAUDE_CODE_AUTO_MODE_SERVER", "0"),
            "own classifier judges",
            [true, true],
        ),
    ];
    for (mode, prepare, promise, goes_through) in cases {
        let bed = bed();
        bed.permission_mode(mode);
        prepare(&bed);
        bed.hook("PermissionRequest", "Bash|Write", "echo >> ../dialogs");
        bed.write("../dialogs", "");
        assert_has(&ticks(&bed)["Permissions"], promise);
        let work = [
            ("write", json!({"path": "edited", "content": "x"})),
            ("bash", json!({"command": "sh -c 'touch ran'"})),
        ];
        bed.pi([calls(work), say("done")]);
        bed.claude([agent("pi:pi", "work")]);

        bed.headless("go", &[]).success();

        assert_eq!(["edited", "ran"].map(|name| bed.path(name).exists()), goes_through, "{promise}");
        let asked = if mode == "plan" { 0 } else { goes_through.iter().filter(|went| !**went).count() };
        assert_eq!(bed.read("../dialogs").len(), asked, "{promise}");
    }
}

#[test]
fn a_review_gate_that_is_on_reviews() {
    let bed = bed();
    bed.commit_all();
    bed.plugin_settings(json!({"review_gate": true}));
    assert!(ticks(&bed)["Review gate"].starts_with("on"));
    bed.claude([call("Write", json!({"file_path": bed.path("new"), "content": "new words"})), say("Done.")]);
    bed.pi([say(APPROVAL)]);

    bed.headless("go", &["--permission-mode", "acceptEdits"]).success();

    assert_has(&bed.last_pi_request().heard(), "+new words");
}

#[test]
fn teams_that_are_on_take_pi_where_the_line_says() {
    let cases = [
        (json!("tmux"), "in panes of tmux", 1),
        (json!("in-process"), "teammateMode in-process", 0),
        (Value::Null, "For a pane each", 0),
    ];
    for (mode, promise, panes) in cases {
        let bed = bed();
        bed.claude_settings(json!({"env": {"CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS": "1"}}));
        if !mode.is_null() {
            bed.claude_settings(json!({"teammateMode": mode}));
        }
        assert_has(&ticks(&bed)["Teams"], promise);
        bed.pi([say("ok")]);
        bed.claude([agent("pi:pi", "work")]);
        let tui = bed.tui(&["go"]);

        eventually("the lead has the reply", || bed.told_claude().contains("answered by pi"));

        assert_has(&bed.told_claude(), "<teammate-message teammate_id=\"helper\"");
        assert_eq!(tui.other_panes().len(), panes, "{promise}");
    }
}
