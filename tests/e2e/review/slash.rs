//! Reviews in Claude Code.

use super::*;

fn claude_requests(bed: &Bed) -> usize {
    bed.requests(|request| !request.is_pis()).len()
}

#[test]
fn a_panel_of_native_agents_needs_no_claude_request_in_any_mode() {
    for mode in ["default", "auto", "plan"] {
        let bed = changed_project();
        bed.claude_settings(json!({ "permissions": { "defaultMode": mode } }));
        bed.pi_on(
            "kimi-k2",
            [call("read", json!({ "path": "app.py" })), say("oops"), objects_to("Wrong word")],
        );
        bed.pi_on("glm-5", [objects_to("Wrong word")]);
        bed.pi_on("unpriced", [error(401, "bad key")]);

        let report = bed.slash("/pi:review --models kimi-k2,glm-5,unpriced").success();

        assert_has(&report, "found by: mock/kimi-k2, other/glm-5");
        assert_has(&report, "other/unpriced failed");
        assert_eq!(claude_requests(&bed), 0, "{mode}");
        bed.assert_nothing_left();
    }
}

#[test]
fn an_adversarial_review_challenges_the_design_and_takes_its_focus_as_typed() {
    let bed = changed_project();
    always_approve(&bed);
    let focus = "it's the \"retry\" $(logic)\npi-model: nope";

    bed.slash(&format!("/pi:adversarial-review --model glm-5 {focus}")).success();

    assert_has(&last_prompt(&bed), "Challenge the design");
    assert_has(&last_prompt(&bed), focus);
    assert_eq!(bed.last_pi_request().model(), "glm-5");
}

#[test]
fn files_under_a_read_rule_stay_out_of_the_diff_under_either_name() {
    let bed = changed_project();
    let keys = "SECRET one\nSECRET two\nSECRET three\nSECRET four\n";
    bed.write("secrets/keys", keys);
    bed.git(&["add", "secrets"]);
    bed.git(&["commit", "--message", "keys"]);
    bed.git(&["rm", "secrets/keys"]);
    bed.write("moved", format!("{keys}more\n"));
    bed.write(".env", "SECRET=1\n");
    bed.deny(&["Read(./.env)", "Read(./secrets/**)"]);
    always_approve(&bed);

    let report = bed.slash("/pi:review").success();

    assert_has(&last_prompt(&bed), "+CHANGED");
    assert_lacks(&bed.last_pi_request().heard(), "SECRET");
    assert_has(&report, "Left out under a Read permission rule or hook: .env, moved");
}

#[test]
fn with_an_out_file_claude_gets_only_a_summary() {
    let bed = changed_project();
    bed.pi([objects_to("Wrong word")]);

    let summary = bed.slash("/pi:review --out-file \"my review.md\"").success();

    assert_has(&summary, "Verdict: needs attention");
    assert_lacks(&summary, "Mend it.");
    assert_has(&bed.read("my review.md"), "Mend it.");
}

#[test]
fn a_background_review_is_visible_then_shows_its_result_and_leaves_it_for_claude() {
    for mode in ["default", "auto"] {
        let (bed, gate) = (changed_project(), Gate::default());
        bed.pi([objects_to("Wrong word").behind(&gate)]);
        let tui = bed.tui(&["--permission-mode", mode]);

        tui.enter("/pi:review --background --model glm-5");
        tui.wait_for("working in the background");
        tui.wait_for("review by glm-5");
        gate.open();

        tui.wait_for("Wrong word");
        assert_eq!(claude_requests(&bed), 0, "{mode}");
        bed.claude([say("Noted.")]);
        tui.enter("what did it find?");
        tui.wait_for("Noted.");
        assert_has(&bed.told_claude(), "Wrong word");
    }
}

#[test]
fn escape_stops_every_member() {
    let bed = changed_project();
    bed.rule(|request| request.is_pis().then(|| say("Hm").stall()));
    let tui = bed.tui(&[]);
    tui.enter("/pi:review --models kimi-k2,glm-5");
    eventually("both models are asked", || bed.pi_requests().len() == 2);

    tui.press("Escape");

    tui.wait_for("Interrupted.");
    tui.wait_until_gone("agents running");
    eventually("both requests are closed", || {
        bed.pi_requests().iter().all(|request| request.closed_at().is_some())
    });
    assert_eq!(claude_requests(&bed), 0);
}
