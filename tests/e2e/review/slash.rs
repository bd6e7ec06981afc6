//! Reviews in Claude Code.

use super::*;

fn claude_requests(harness: &Harness) -> usize {
    harness.requests(|request| !request.is_pis()).len()
}

#[test]
fn a_panel_of_native_agents_needs_no_claude_request_in_any_mode() {
    for mode in ["default", "auto", "plan"] {
        let harness = changed_project();
        harness.claude_settings(json!({ "permissions": { "defaultMode": mode } }));
        harness.pi_on(
            "kimi-k2",
            [call("read", json!({ "path": "app.py" })), say("oops"), objects_to("Wrong word")],
        );
        harness.pi_on("glm-5", [objects_to("Wrong word")]);
        harness.pi_on("unpriced", [error(401, "bad key")]);

        let report = harness.slash("/pi:review --models kimi-k2,glm-5,unpriced").success();

        assert_has(&report, "found by: mock/kimi-k2, other/glm-5");
        assert_has(&report, "other/unpriced failed");
        assert_eq!(claude_requests(&harness), 0, "{mode}");
        harness.assert_nothing_left();
    }
}

#[test]
fn an_adversarial_review_challenges_the_design_and_takes_its_focus_as_typed() {
    let harness = changed_project();
    always_approve(&harness);
    let focus = "it's the \"retry\" $(logic)\npi-model: nope";

    harness.slash(&format!("/pi:adversarial-review --model glm-5 {focus}")).success();

    assert_has(&last_prompt(&harness), "Challenge the design");
    assert_has(&last_prompt(&harness), focus);
    assert_eq!(harness.last_pi_request().model(), "glm-5");
}

#[test]
fn files_under_a_read_rule_stay_out_of_the_diff_under_either_name() {
    let harness = changed_project();
    let keys = "SECRET one\nSECRET two\nSECRET three\nSECRET four\n";
    harness.write("secrets/keys", keys);
    harness.git(&["add", "secrets"]);
    harness.git(&["commit", "--message", "keys"]);
    harness.git(&["rm", "secrets/keys"]);
    harness.write("moved", format!("{keys}more\n"));
    harness.write(".env", "SECRET=1\n");
    harness.deny(&["Read(./.env)", "Read(./secrets/**)"]);
    always_approve(&harness);

    let report = harness.slash("/pi:review").success();

    assert_has(&last_prompt(&harness), "+CHANGED");
    assert_lacks(&harness.last_pi_request().heard(), "SECRET");
    assert_has(&report, "Left out under a Read permission rule or hook: .env, moved");
}

#[test]
fn with_an_out_file_claude_gets_only_a_summary() {
    let harness = changed_project();
    harness.pi([objects_to("Wrong word")]);

    let summary = harness.slash("/pi:review --out-file \"my review.md\"").success();

    assert_has(&summary, "Verdict: needs attention");
    assert_lacks(&summary, "Mend it.");
    assert_has(&harness.read("my review.md"), "Mend it.");
}

#[test]
fn a_background_review_is_visible_then_shows_its_result_and_leaves_it_for_claude() {
    for mode in ["default", "auto"] {
        let (harness, gate) = (changed_project(), Gate::default());
        harness.pi([objects_to("Wrong word").behind(&gate)]);
        let tui = harness.tui(&["--permission-mode", mode]);

        tui.enter("/pi:review --background --model glm-5");
        tui.wait_for("working in the background");
        tui.wait_for("review by glm-5");
        gate.open();

        tui.wait_for("Wrong word");
        assert_eq!(claude_requests(&harness), 0, "{mode}");
        harness.claude([say("Noted.")]);
        tui.enter("what did it find?");
        tui.wait_for("Noted.");
        assert_has(&harness.told_claude(), "Wrong word");
    }
}

#[test]
fn escape_stops_every_member() {
    let harness = changed_project();
    harness.rule(|request| request.is_pis().then(|| say("Hm").stall()));
    let tui = harness.tui(&[]);
    tui.enter("/pi:review --models kimi-k2,glm-5");
    eventually("both models are asked", || harness.pi_requests().len() == 2);

    tui.press("Escape");

    tui.wait_for("Interrupted.");
    tui.wait_until_gone("agents running");
    eventually("both requests are closed", || {
        harness.pi_requests().iter().all(|request| request.closed_at().is_some())
    });
    assert_eq!(claude_requests(&harness), 0);
}
