//! Managed settings, under which Claude Code shields its requests and hook events from plugins.
#![cfg(target_os = "linux")]

use crate::message;
use ::bed::*;

const APPROVAL: &str = r#"{"verdict": "approve", "summary": "Fine.", "findings": []}"#;
const OBJECTION: &str = r#"{"verdict": "needs-attention", "summary": "No.", "findings": [{"severity": "high",
    "title": "Wrong word", "file": "first", "line_start": 1, "confidence": 0.9, "recommendation": "Change it."}]}"#;

fn managed() -> Bed {
    let bed = crate::bed();
    bed.managed_settings(json!({"cleanupPeriodDays": 30}));
    bed
}

#[track_caller]
fn assert_no_stray_request(bed: &Bed) {
    assert_eq!(bed.requests(|request| request.model().starts_with("pi/")).len(), 0);
}

#[test]
fn a_failure_is_reported_with_no_request_and_a_follow_up_works() {
    for mode in ["default", "auto"] {
        let bed = managed();
        bed.permission_mode(mode);
        bed.pi([error(401, "bad key"), say("back again")]);
        bed.claude([agent("pi:pi", "one"), message("two").after("pi failed:")]);

        bed.headless("go", &[]);

        assert_has(&bed.told_claude(), "pi failed: mock/kimi-k2: 401");
        assert_has(&bed.told_claude(), "back again");
        assert_no_stray_request(&bed);
    }
}

#[test]
fn an_agent_file_is_refused_at_once_with_the_cause() {
    let bed = managed();
    bed.write(
        ".claude/agents/mine.md",
        "---\nname: mine\ndescription: d\nmodel: pi/default\n---\nBe terse.\n",
    );

    assert_failed(&bed.delegate_to("mine", "work", &[]), "your organization's settings hide");

    assert_no_stray_request(&bed);
}

#[test]
fn a_run_goes_on_without_the_path_of_a_settings_file() {
    let bed = managed();
    bed.write("notes.txt", "see .claude/settings.local.json");
    bed.pi([call("read", json!({"path": "notes.txt"})), say("done")]);

    assert_signed(&bed.delegate("what is in .claude/settings.json?"), "done", MODEL);

    assert_eq!(bed.last_pi_request().tool_results(), ["see [a settings file's path, withheld by policy]"]);
}

#[test]
fn setup_says_what_the_policy_takes_away_and_writes_no_setting() {
    let bed = managed();
    bed.permission_mode("auto");

    let report = bed.slash("/pi:setup --enable-teams").stdout;

    assert_has(&report, "! Permissions: auto mode asks you about pi's commands");
    assert_has(&report, "CLAUDE_CODE_AUTO_MODE_SERVER");
    assert_has(&report, "! Policy: ");
    assert_has(&report, "lets no plugin write settings");
}

#[test]
fn plan_mode_makes_the_main_loop_read_only() {
    let bed = managed();
    bed.pi([say("a plan")]);

    bed.headless("plan it", &["--agent", "pi:pi", "--permission-mode", "plan"]).success();

    assert_eq!(bed.last_pi_request().tools(), ["read", "grep", "find", "ls"]);
}

#[test]
fn the_review_gate_sends_claude_back() {
    for is_headless in [true, false] {
        let bed = managed();
        bed.commit_all();
        bed.plugin_settings(json!({"review_gate": true}));
        bed.allow(&["Write"]);
        let writes =
            |name: &str| call("Write", json!({"file_path": bed.path(name), "content": format!("in {name}")}));
        bed.claude([writes("first"), say("Done."), writes("fix").after("Wrong word"), say("Fixed.")]);
        bed.pi([say(OBJECTION), say(APPROVAL)]);

        if is_headless {
            bed.headless("go", &[]).success();
        } else {
            bed.tui(&["go"]).wait_for("Review gate: Verdict: approve");
        }

        assert_eq!(bed.pi_requests().len(), 2);
        ["+in first", "+in fix"].iter().for_each(|line| assert_has(&bed.last_pi_request().heard(), line));
        assert_no_stray_request(&bed);
    }
}
