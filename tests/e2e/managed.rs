//! Managed settings, under which Claude Code shields its requests and hook events from plugins.
#![cfg(target_os = "linux")]

use crate::{APPROVAL, message};
use ::harness::*;

const OBJECTION: &str = r#"{"verdict": "needs-attention", "summary": "No.", "findings": [{"severity": "high",
    "title": "Wrong word", "file": "first", "line_start": 1, "confidence": 0.9, "recommendation": "Change it."}]}"#;

fn managed() -> Harness {
    let harness = crate::harness();
    harness.managed_settings(json!({"cleanupPeriodDays": 30}));
    harness
}

#[track_caller]
fn assert_no_stray_request(harness: &Harness) {
    assert_eq!(harness.requests(|request| request.model().starts_with("pi/")).len(), 0);
}

#[test]
fn a_failure_is_reported_with_no_request_and_a_follow_up_works() {
    for mode in ["default", "auto"] {
        let harness = managed();
        harness.permission_mode(mode);
        harness.pi([error(401, "bad key"), say("back again")]);
        harness.claude([agent("pi:pi", "one"), message("two").after("pi failed:")]);

        harness.headless("go", &[]);

        assert_has(&harness.told_claude(), "pi failed: mock/kimi-k2: 401");
        assert_has(&harness.told_claude(), "back again");
        assert_no_stray_request(&harness);
    }
}

#[test]
fn an_agent_file_is_refused_at_once_with_the_cause() {
    let harness = managed();
    harness.write(
        ".claude/agents/mine.md",
        "---\nname: mine\ndescription: d\nmodel: pi/default\n---\nBe terse.\n",
    );

    assert_failed(&harness.delegate_to("mine", "work", &[]), "your organization's settings hide");

    assert_no_stray_request(&harness);
}

#[test]
fn a_run_goes_on_without_the_path_of_a_settings_file() {
    let harness = managed();
    harness.write("notes.txt", "see .claude/settings.local.json");
    harness.pi([call("read", json!({"path": "notes.txt"})), say("done")]);

    assert_signed(&harness.delegate("what is in .claude/settings.json?"), "done", MODEL);

    assert_eq!(
        harness.last_pi_request().tool_results(),
        ["see [a settings file's path, withheld by policy]"]
    );
}

#[test]
fn setup_says_what_the_policy_takes_away_and_writes_no_setting() {
    let harness = managed();
    harness.permission_mode("auto");

    let report = harness.slash("/pi:setup --enable-teams").stdout;

    assert_has(&report, "! Permissions: auto mode asks you about pi's commands");
    assert_has(&report, "CLAUDE_CODE_AUTO_MODE_SERVER");
    assert_has(&report, "! Policy: ");
    assert_has(&report, "lets no plugin write settings");
}

#[test]
fn plan_mode_makes_the_main_loop_read_only() {
    let harness = managed();
    harness.pi([say("a plan")]);

    harness.headless("plan it", &["--agent", "pi:pi", "--permission-mode", "plan"]).success();

    assert_eq!(harness.last_pi_request().tools(), ["read", "grep", "find", "ls"]);
}

#[test]
fn the_review_gate_sends_claude_back() {
    for is_headless in [true, false] {
        let harness = managed();
        harness.commit_all();
        harness.plugin_settings(json!({"review_gate": true}));
        harness.allow(&["Write"]);
        let writes = |name: &str| {
            call("Write", json!({"file_path": harness.path(name), "content": format!("in {name}")}))
        };
        harness.claude([writes("first"), say("Done."), writes("fix").after("Wrong word"), say("Fixed.")]);
        harness.pi([say(OBJECTION), say(APPROVAL)]);

        if is_headless {
            harness.headless("go", &[]).success();
        } else {
            harness.tui(&["go"]).wait_for("Review gate: Verdict: approve");
        }

        assert_eq!(harness.pi_requests().len(), 2);
        ["+in first", "+in fix"].iter().for_each(|line| assert_has(&harness.last_pi_request().heard(), line));
        assert_no_stray_request(&harness);
    }
}
