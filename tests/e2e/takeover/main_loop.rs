//! `--model pi/…`, `--agent pi:pi` and `--fallback-model pi/…`.

use super::*;

#[test]
fn a_session_that_goes_on_with_pi_brings_its_history_and_its_commands() {
    let harness = crate::harness();
    harness.write(".claude/commands/greet.md", "Greet $ARGUMENTS warmly.\npi-model: not an option here");
    harness.write("dot.png", crate::PIXEL);
    harness.claude([say("Claude's answer.")]);
    harness.pi([say("one"), say("two"), say("three"), say("Half").disconnect(), error(402, "out of credit")]);
    ask(&harness, "the first prompt, with @dot.png", &[]).success();
    let go_on = |prompt, flag, value| ask(&harness, prompt, &["--continue", flag, value]);

    assert_signed(go_on("/greet Bob", "--agent", "pi:pi").success().trim(), "one", MODEL);
    let body = harness.last_pi_request().body.to_string();
    for words in ["the first prompt", "Claude's answer.", "Greet Bob warmly.", "data:image/png"] {
        assert_has(&body, words);
    }
    assert_signed(go_on("go", "--model", "pi/other/glm-5").success().trim(), "two", "other/glm-5");
    assert_signed(go_on("go", "--model", "pi/other/unpriced").success().trim(), "three", "other/unpriced");
    assert_lacks(&harness.last_pi_request().body.to_string(), "data:image/png");

    let failed = go_on("go", "--model", "pi/default");
    assert_eq!(failed.code, Some(1));
    assert_failed(&failed.stdout, "mock/kimi-k2: 402");
    assert_has(&failed.stdout, "Partial answer:\nHalf");
    assert_eq!(claudes_requests(&harness), 1);
}

#[test]
fn a_fallback_model_on_pi_finishes_an_overloaded_turn() {
    let harness = crate::harness();
    harness.allow(&["Bash"]);
    harness.claude([call("Bash", json!({"command": "echo claudes"}))]);
    harness.rule(|request| request.is_main_loops().then(|| error(529, "Overloaded").retry_after(0)));
    harness.pi([bash("echo pis"), say("Finished.")]);

    let answer = ask(&harness, "the task", &["--fallback-model", "pi/other/glm-5"]).success();

    assert_signed(answer.trim(), "Finished.", "other/glm-5");
    assert_eq!(harness.last_pi_request().tool_results().concat().trim(), "claudespis");
    assert_has(&harness.last_pi_request().heard(), "the task");
}

#[test]
fn a_long_conversation_is_cut_to_the_models_context_in_every_format() {
    let harness = crate::formats::harness_with_every_format();
    harness.write("big.txt", "a line of forty characters, more or less\n".repeat(600));
    let read = |offset| call("Read", json!({"file_path": harness.path("big.txt"), "offset": offset}));
    harness.claude((1..=20).map(read).chain([say("I have read it.")]));
    let session = "11111111-2222-4333-8444-555555555555";
    ask(&harness, "THE TASK", &["--session-id", session]).success();
    for (_, model) in crate::formats::FORMATS {
        let (provider, id) = model.split_once('/').unwrap();
        let small = json!({provider: {"modelOverrides": {id: {"contextWindow": 60_000}}}});
        harness.merge_json("~/.pi/agent/models.json", json!({"providers": small}));
        harness.pi([say("Seen.")]);

        let answer = ask(
            &harness,
            "well?",
            &["--resume", session, "--fork-session", "--model", &format!("pi/{model}")],
        )
        .success();

        assert_has(&answer, "cut to fit the model's context");
        let request = harness.last_pi_request();
        let results = request.tool_results();
        assert_eq!(results.len(), 20, "{provider}");
        assert_has(&results[0], "bytes were cut here");
        assert_lacks(&results[19], "bytes were cut here");
        assert_has(&request.heard(), "THE TASK");
    }
}
