//! Second opinions on the conversation: `/pi:ask`, `--context` and the `pi-context` line.

use crate::{DATA_RULES, assert_provider_never_saw, harness, message};
use harness::*;

#[test]
fn each_model_answers_by_itself_about_a_plan_and_claude_reads_the_answers() {
    let harness = harness();
    harness.permission_mode("auto");
    harness.write("cart.js", "export const total = 0;\n");
    harness.claude([say("THE PLAN: rewrite the cart.")]);
    harness.pi_on(
        "kimi-k2",
        [
            call("read", json!({"path": "cart.js"})).call("write", json!({"path": "x", "content": ""})),
            say("Kimi doubts it."),
        ],
    );
    harness.pi_on("glm-5", [say("GLM likes it.")]);
    let tui = harness.tui(&["--permission-mode", "plan"]);
    tui.enter("plan the cart");
    tui.wait_for("THE PLAN");
    let claudes = harness.requests(|request| !request.is_pis() && !request.tools().is_empty()).len();

    tui.enter("/pi:ask --models kimi-k2, GLM-5 is it sound?");
    tui.wait_for("Kimi doubts it.");
    tui.wait_for("— answered by pi, other/glm-5");

    assert_eq!(harness.requests(|request| !request.is_pis() && !request.tools().is_empty()).len(), claudes);
    for request in harness.pi_requests() {
        assert_has(&request.heard(), "plan the cart");
        assert_has(&request.messages(&["assistant"]).concat(), "THE PLAN");
        assert_has(&request.heard(), "is it sound?");
        assert_eq!(request.tools(), ["read", "grep", "find", "ls"]);
    }
    assert_provider_never_saw(&harness, "GLM likes it.");
    assert!(!harness.path("x").exists());
    tui.enter("what do you say?");
    tui.wait_for("Claude has nothing to add");
    assert_has(&harness.told_claude(), "Kimi doubts it.");
    assert_has(&harness.told_claude(), "GLM likes it.");
}

#[test]
fn a_command_shares_the_conversation_only_when_told_to() {
    let harness = harness();
    harness.commit_all();
    let go_on = |line: &str| harness.run(&mut harness.claude_command(&["--print", "--continue"]), line);
    harness.slash("THE DISCUSSION").success();
    assert_has(&go_on("/pi:review is my plan sound?").stdout, "/pi:ask");
    assert_has(&go_on("/pi:ask").stdout, "there is no question");
    harness.write("new.js", "1\n");

    for (line, is_shared) in
        [("/pi:rescue look", false), ("/pi:rescue --context look", true), ("/pi:review --context", true)]
    {
        harness.pi([say(r#"{"verdict": "approve", "summary": "Fine.", "findings": []}"#)]);

        go_on(line).success();

        assert_eq!(harness.last_pi_request().heard().contains("THE DISCUSSION"), is_shared, "{line}");
    }
}

#[test]
fn an_option_line_shares_it_and_a_follow_up_adds_what_is_new() {
    let harness = harness();
    let line = "PI-Context: Conversation\r\n";
    harness.claude([
        agent("pi:pi", &format!("{line}your view?")),
        say("Claude's remark.")
            .call(
                "SendMessage",
                json!({"to": "helper", "summary": "more", "message": format!("{line}and now?")}),
            )
            .after("A view."),
        message("thanks").after("Another view."),
    ]);
    harness.pi([say("A view."), say("Another view."), say("Welcome.")]);

    harness.headless("THE DISCUSSION", &[]).success();

    let [first, second, third] = &harness.pi_requests()[..] else { panic!("three requests") };
    assert_has(&first.heard(), "THE DISCUSSION");
    assert_eq!(first.user_messages().last().unwrap(), "your view?");
    assert_eq!(second.heard().matches("THE DISCUSSION").count(), 1);
    assert_has(&second.messages(&["assistant"]).concat(), "Claude's remark.");
    assert_eq!(third.user_messages().len(), second.user_messages().len() + 1);
    assert_has(&harness.requests(Request::is_main_loops)[0].body.to_string(), "pi-context: conversation");
}

#[test]
fn under_data_rules_claude_cannot_share_it_unasked() {
    let harness = harness();
    let guard = harness.other_plugin(DATA_RULES);

    let report = harness.delegate_to("pi:pi", "pi-context: conversation\nyour view?", &[&guard]);

    assert_failed(&report, "data rules: hipaa");
    assert_eq!(harness.pi_requests().len(), 0);
}
