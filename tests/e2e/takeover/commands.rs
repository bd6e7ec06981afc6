//! `/pi:takeover` and `/pi:handback`.

use super::*;

#[test]
fn a_takeover_survives_esc_switching_compact_resume_and_clear() {
    let harness = crate::harness();
    harness.permission_mode("auto");
    harness.set_env("PI_BRIDGE_BUDGET_RESERVE_MS", "100000");
    harness.claude([say("Claude's first."), say("Claude's second.")]);
    let stuck = Gate::default();
    harness.pi([
        bash("node -e 'console.log(6*7)'"),
        say("pi's first."),
        say("Half of").wait(&stuck),
        say("pi's third."),
        say("pi's fourth."),
        error(402, "out of credit"),
        say("THE SUMMARY"),
        say("pi's fifth."),
        say("pi's sixth."),
    ]);
    let status = "other/glm-5 is answering for Claude";
    let turn = |tui: &Tui, prompt: &str, answer: &str| {
        tui.enter(prompt);
        tui.wait_for(answer);
        tui.wait_until_gone("esc to interrupt");
    };
    let tui = harness.tui(&[]);
    turn(&tui, "prompt one", "Claude's first.");

    turn(&tui, "/pi:takeover GLM 5", status);
    turn(&tui, "prompt two", "— answered by pi, other/glm-5");
    assert_has(&harness.last_pi_request().messages(&["assistant"]).concat(), "Claude's first.");
    assert_eq!(harness.requests(Request::is_for_verdict).len(), 1, "auto mode judged pi's command");

    tui.enter("prompt three");
    stuck.await_arrival();
    tui.press("Escape");
    tui.wait_for("pi stopped");
    tui.press("C-u");
    turn(&tui, "prompt four", "pi's third.");
    let before = harness.last_pi_request();

    turn(&tui, "/pi:handback", "Claude answers again");
    tui.wait_until_gone(status);
    turn(&tui, "prompt five", "Claude's second.");
    let claudes = harness.requests(Request::is_main_loops).pop().unwrap().body.to_string();
    for words in ["console.log(6*7)", "42", "pi's third.", "were made by pi, on other/glm-5"] {
        assert_has(&claudes, words);
    }

    turn(&tui, "/pi:takeover glm-5", status);
    turn(&tui, "prompt six", "pi's fourth.");
    let after = harness.last_pi_request();
    assert!(messages(&after).starts_with(messages(&before)), "the provider's cache would miss");
    for words in ["Claude's second.", "prompt five", "pi's third.", "console.log(6*7)"] {
        assert_eq!(after.body.to_string().matches(words).count(), 1, "{words}");
    }

    turn(&tui, "/compact", "so it stays whole");
    turn(&tui, "/compact mind the tests", "Compacted");
    let summing_up = harness.last_pi_request();
    assert_has(&summing_up.heard(), "mind the tests");
    assert_has(&summing_up.heard(), "prompt one");
    tui.enter("/exit");
    tui.wait_for("--resume");

    let tui = harness.tui(&["--continue"]);
    tui.wait_for(status);
    turn(&tui, "prompt seven", "pi's fifth.");
    assert_has(&harness.last_pi_request().heard(), "THE SUMMARY");
    assert_lacks(&harness.last_pi_request().heard(), "prompt one");

    tui.enter("/clear");
    tui.wait_until_gone("pi's fifth.");
    turn(&tui, "prompt eight", "pi's sixth.");
    assert_lacks(&harness.last_pi_request().heard(), "THE SUMMARY");
    tui.wait_for(status);
    assert_eq!(claudes_requests(&harness), 2);
}

#[test]
fn a_headless_takeover_has_the_users_rules_skills_and_mcp_tools() {
    let harness = crate::harness();
    harness.merge_json("~/.claude.json", json!({"mcpServers": {"notes": crate::mcp_server()}}));
    harness.allow(&["mcp__notes__add", "Skill"]);
    harness.deny(&["mcp__notes__wipe"]);
    harness
        .write(".claude/skills/tidy/SKILL.md", "---\nname: tidy\ndescription: Tidies\n---\nTHE SKILL'S BODY");
    harness.pi([
        call("Skill", json!({"skill": "tidy"})),
        call("ToolSearch", json!({"query": "select:mcp__notes__add"})),
        call("mcp__notes__add", json!({"text": "milk"})).call("bash", json!({"command": "touch made"})),
        say("Added."),
        error(402, "out of credit"),
    ]);
    ask(&harness, "hello", &[]).success();

    let refused = ask(&harness, "/pi:takeover no such model", &["--continue"]);
    let taken = ask(&harness, "/pi:takeover --json", &["--continue"]).success();
    let answer = ask(&harness, "note milk", &["--continue"]).success();
    let request = harness.last_pi_request();
    let failed = ask(&harness, "again", &["--continue"]);

    assert_eq!(refused.code, Some(1));
    assert_has(&taken, &format!("\"model\": \"{MODEL}\""));
    assert_signed(answer.trim(), "Added.", MODEL);
    assert_has(&request.heard(), "THE SKILL'S BODY");
    assert_has(&request.tool_results()[2], "milk");
    assert!(!harness.path("made").exists(), "nobody allowed that command");
    assert_eq!(failed.code, Some(1));
    assert_failed(&failed.stdout, "out of credit");
    assert_eq!(claudes_requests(&harness), 1);
    assert_has(&ask(&harness, "a new conversation", &[]).success(), "Claude has nothing to add");
}
