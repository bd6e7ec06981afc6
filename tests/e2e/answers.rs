//! Models that misbehave as real ones do: only an answer is signed, and no words are lost.

use crate::formats::harness_with_every_format;
use crate::{harness, message};
use ::harness::*;

const CALL_AS_TEXT: &str =
    "<tool_call>\n{\"name\": \"read\", \"arguments\": {\"path\": \"a.txt\"}}\n</tool_call>";

fn read() -> Reply {
    call("read", json!({"path": "a.txt"}))
}

fn thinking() -> Reply {
    Reply::default().think("The cause is the cache.")
}

#[test]
fn a_reply_that_is_no_answer_gets_one_second_ask_and_then_fails_with_its_cause() {
    let harness = harness();
    for (reply, cause, kept) in [
        (say(CALL_AS_TEXT), "wrote a tool call as text", "<tool_call>"),
        (say("Let me read it first."), "announced a step", "Let me read"),
        (thinking(), "reasoning and no answer", "the cache"),
        (say("<think>The cause is the cache."), "reasoning and no answer", "the cache"),
        (thinking().cut_at_length().tokens(1000, 16_384), "reached its output limit", "the cache"),
        (say(""), "empty reply, twice", ""),
    ] {
        harness.reset_server();
        harness.pi([reply.clone(), reply, say("never asked for")]);

        let run: Value = serde_json::from_str(&harness.bridge(&["run", "--json", "work"]).stdout).unwrap();

        assert_failed(run["report"].as_str().unwrap(), cause);
        assert_has(run["answer"].as_str().unwrap(), kept);
        assert_eq!((harness.pi_requests().len(), &run["usage"]["second_asks"]), (2, &json!(1)));
    }
}

#[test]
fn a_second_ask_brings_the_answer_and_shows_in_the_transcript_and_the_usage() {
    let (harness, seen) = (harness(), Gate::default());
    harness.write("a.txt", "content");
    let out_of_room = thinking().cut_at_length().tokens(1000, 16_384);
    harness.pi([say("Let me read it first.").call("read", json!({"path": "a.txt"})), out_of_room]);
    harness.pi([say("It is the cache.").behind(&seen)]);
    let tui = harness.tui(&["--agent", "pi:pi"]);

    tui.enter("why is it slow");

    tui.wait_for("[pi: asking once more: the model reached its output limit");
    seen.open();
    let screen = tui.wait_for("answered by pi");
    ["It is the cache.", "(3,000 in, 16,584 out)", "with 1 second ask"]
        .iter()
        .for_each(|part| assert_has(&screen, part));
    eprintln!("{screen}");
}

#[test]
fn a_model_that_still_does_not_answer_is_replaced_by_the_fallback() {
    let harness = harness();
    harness.plugin_settings(json!({"fallback_models": "glm-5"}));
    harness.pi_on("kimi-k2", [say(CALL_AS_TEXT), say(CALL_AS_TEXT)]);
    harness.pi_on("glm-5", [read(), say(""), say("taken over")]);

    let report = harness.delegate("work");

    assert!(report.starts_with("taken over\n\n[fell back") && report.ends_with("other/glm-5"), "{report}");
    assert_has(&report, "tool call as text");
}

#[test]
fn an_empty_reply_to_a_steering_message_is_not_signed() {
    let (harness, working, sent) = (harness(), Gate::default(), Gate::default());
    harness.pi([Reply::default().open(&working).wait(&sent).say("first answer"), say(""), say("")]);
    harness.claude([agent("pi:pi", "one"), message("and two").behind(&working), say("sent").open(&sent)]);

    harness.headless("go", &[]).success();

    assert_failed(&harness.report(), "empty reply");
    assert_has(&harness.report(), "Partial answer:\nfirst answer");
}

#[test]
fn findings_beside_the_last_call_reach_the_lead_with_the_pointer_to_them() {
    let harness = harness();
    let findings = "Two faults: the cache is never cleared, and the lock is taken twice.";
    harness.pi([say(findings).call("read", json!({"path": "a.txt"})), say("See my findings above.")]);

    assert_signed(&harness.delegate("work"), &format!("{findings}\n\nSee my findings above."), MODEL);
}

#[test]
fn reasoning_and_commentary_stay_out_of_the_answer_and_blocks_stay_apart() {
    let harness = harness_with_every_format();
    for (model, reply, answer) in [
        ("kimi k3", say("<thi").say("nk>A draft.</th").say("ink>\n\nThe answer."), "The answer."),
        ("kimi k3", say("A draft.\n</think>\n\nThe answer."), "The answer."),
        ("minimax m3", say("One.").end_block().say("Two."), "One.\n\nTwo."),
        ("gpt 5.5", say("Checking now.").commentary().say("The answer."), "The answer."),
    ] {
        harness.pi([reply]);
        assert_eq!(harness.bridge(&["run", "--json", "--model", model, "work"]).json()["answer"], answer);
    }

    harness.pi([say("<think>A draft.</think>One.").end_block().say("Two.")]);
    assert_eq!(harness.bridge(&["run", "--model", "minimax m3", "work"]).success(), "One.\n\nTwo.\n");
    assert_has(&harness.bridge(&["logs"]).success(), "thinking: A draft.");
}

#[test]
fn a_cut_answer_that_pi_compacts_and_asks_for_again_comes_once() {
    let harness = harness();
    harness.pi_settings(json!({"compaction": {"keepRecentTokens": 1}}));
    harness.rule(|request| request.tools().is_empty().then(|| say("a summary")));
    harness.pi([read(), say("The first ha").cut_at_length(), say("The whole answer.")]);

    let run = harness.bridge(&["run", "--json", "work"]).json();

    assert_signed(run["report"].as_str().unwrap(), "The whole answer.", MODEL);
}

#[test]
fn an_endless_loop_gets_a_nudge_and_then_fails() {
    let harness = harness();
    harness.write("a.txt", "content");
    harness.rule(|request| request.is_pis().then(read));

    let report = harness.delegate("work");

    assert_failed(&report, "in a loop: it made the same `read` call 20 times");
    assert!(harness.pi_requests().len() <= 25);
    assert_has(&harness.pi_requests()[10].heard(), "Try something else");
}

#[test]
fn polling_that_sleeps_or_sees_a_change_goes_on() {
    let harness = harness();
    for command in ["sleep 0.01; echo pending", "echo x >> count; wc -l < count"] {
        harness.pi(vec![call("bash", json!({"command": command})); 26]);
    }
    harness.pi([say("it is ready")]);

    assert_eq!(harness.bridge(&["run", "--write", "work"]).success(), "it is ready\n");
    assert_lacks(&harness.last_pi_request().heard(), "Try something else");
}

#[test]
fn code_in_a_task_is_not_taken_for_an_option() {
    let harness = harness();
    let task = "Why does this fail?\n\n    pi_model = load(\"x\")";
    harness.pi([say("ok")]);

    assert_signed(&harness.delegate(task), "ok", MODEL);
    assert_eq!(harness.last_pi_request().user_messages(), [task]);
}
