//! Faults of the provider and of the input: no false success and no lost answer.

use crate::{harness, message};
use ::harness::*;

#[test]
fn a_provider_error_is_a_failure_in_its_words_with_the_next_step_and_the_log() {
    for (reply, cause, step) in [
        (error(401, "invalid x-api-key"), "invalid x-api-key", "pi auth login mock"),
        (error(400, "unsupported parameter"), "unsupported parameter", "follow-up"),
        (error(503, "overloaded"), "overloaded", "follow-up"),
        (say(""), "empty reply", "follow-up"),
    ] {
        let harness = harness();
        harness.pi(vec![reply; 4]);

        let report = harness.delegate("work");

        assert_failed(&report, cause);
        assert_has(&report, step);
        assert!(std::path::Path::new(report.rsplit("Log: ").next().unwrap()).is_file(), "{report}");
        assert_has(&harness.told_claude(), "<status>failed</status>");
        assert_eq!(harness.side_requests().len(), 0);
    }
}

#[test]
fn a_failure_reaches_the_parent_in_auto_mode_with_the_partial_answer() {
    let harness = harness();
    harness
        .pi([say("Found one bug so far.").call("read", json!({"path": "none"})), error(400, "bad request")]);

    let report =
        harness.delegate_to("pi:pi", "work", &["--permission-mode", "auto", "--fallback-model", "haiku"]);

    // Auto mode puts its own warning above the report of any agent that it could not review.
    assert_failed(&report[report.find("pi failed:").unwrap()..], "Partial answer:\nFound one bug so far.");
    assert_eq!(harness.side_requests().len(), 0);
}

#[test]
fn a_retry_shows_and_its_failed_attempt_stays_out_of_the_answer() {
    let harness = harness();
    harness.pi([error(503, "overloaded"), say("a false start").disconnect(), say("the clean answer")]);
    harness.claude([agent("pi:pi", "work")]);

    let session = harness.headless("go", &["--forward-subagent-text"]);

    assert_signed(&harness.report(), "the clean answer", MODEL);
    assert_has(&session.stdout, "[pi: retry 2 of 3");
}

#[test]
fn a_compaction_shows_and_counts_and_is_no_failure() {
    let harness = harness();
    crate::summarize_with(&harness, say("a summary").tokens(50_000, 0));
    harness.pi([
        say("first answer"),
        error(400, "maximum context length is 200000 tokens"),
        say("second answer"),
    ]);
    harness.claude([agent("pi:pi", "one"), message("two").after("first answer")]);

    let session = harness.headless("go", &["--forward-subagent-text"]);

    let summaries = harness.requests(crate::asks_for_summary).len();
    assert_signed(&harness.reports()[1], "second answer", MODEL);
    assert_has(&harness.reports()[1], &format!("({},000 in, 100 out)", summaries * 50 + 1));
    assert_has(&session.stdout, "[pi: compacting the conversation]");
}

#[test]
fn an_answer_that_stops_on_length_is_marked_as_cut() {
    let harness = harness();
    harness.pi([say("The first half").cut_at_length().tokens(1000, 16_384)]);

    let report = harness.delegate("work");

    assert!(report.starts_with("The first half\n\n[the answer was cut"), "{report}");
}

#[test]
fn the_watchdog_ends_a_stalled_stream_but_not_a_slow_tool() {
    let harness = harness();
    harness.allow(&["Bash"]);
    harness.plugin_settings(json!({"watchdog_minutes": 0.05}));
    harness.pi([call("bash", json!({"command": "sleep 4"})), say("so far so good").stall(), say("resumed")]);
    harness.claude([agent("pi:pi", "one"), message("two").after("watchdog")]);

    harness.headless("go", &[]).success();

    assert_failed(&harness.reports()[0], "sent nothing for 3.0s");
    assert_has(&harness.reports()[0], "so far so good");
    assert_signed(&harness.reports()[1], "resumed", MODEL);
}

#[test]
fn a_cap_on_dollars_or_time_keeps_the_partial_work_and_allows_a_follow_up() {
    let expensive =
        say("partial work").call("write", json!({"path": "late.txt", "content": "x"})).tokens(2_000_000, 0);
    for (setting, cap, reply) in
        [("max_dollars", 1.5, expensive), ("max_minutes", 0.1, say("partial work").stall())]
    {
        let harness = harness();
        harness.allow(&["Write"]);
        harness.pi_settings(json!({"compaction": {"enabled": false}}));
        harness.plugin_settings(json!({setting: cap}));
        harness.pi([reply, say("finished")]);
        harness.claude([agent("pi:pi", "one"), message("two").after(setting)]);

        harness.headless("go", &[]).success();

        assert_failed(&harness.reports()[0], "Partial answer:\npartial work");
        assert!(!harness.path("late.txt").exists());
        assert_signed(&harness.reports()[1], "finished", MODEL);
        assert_eq!(harness.last_pi_request().user_messages(), ["one", "two"]);
    }
}

#[test]
fn a_fallback_continues_the_conversation_and_signs_in_its_own_name() {
    let harness = harness();
    harness.allow(&["Bash"]);
    harness.set_env("PI_PLUGIN_FALLBACK_MODELS", "kimi k2, no-such-model, unpriced, GLM 5");
    harness.pi_on(
        "kimi-k2",
        [
            call("bash", json!({"command": "echo ran >> count.txt; echo the result"})),
            error(401, "expired key"),
        ],
    );
    harness.pi_on("unpriced", [error(400, "bad request")]);
    harness.pi_on("glm-5", [say("taken over")]);

    let report = harness.delegate("work");

    assert!(
        report.starts_with("taken over\n") && report.ends_with("— answered by pi, other/glm-5"),
        "{report}"
    );
    assert_has(&report, "expired key");
    assert_has(&report, "fell back to GLM 5");
    assert_eq!(harness.read("count.txt"), "ran\n");
    assert_has(&harness.last_pi_request().tool_results()[0], "the result");
    assert_eq!(harness.pi_requests().len(), 4);
}

#[test]
fn the_fallback_setting_takes_over_from_a_silent_provider_but_not_from_a_wrong_name() {
    let harness = harness();
    harness.plugin_settings(json!({"fallback_models": "glm-5", "watchdog_minutes": 0.05}));
    harness.pi_on("kimi-k2", [say("").stall()]);
    harness.pi_on("glm-5", [say("taken over")]);
    harness.claude([agent("pi:pi", "one"), message("pi-model: nonesuch\ntwo").after("taken over")]);

    harness.headless("go", &[]).success();

    assert_has(&harness.reports()[0], "— answered by pi, other/glm-5");
    assert_failed(&harness.reports()[1], "no model \"nonesuch\"");
    assert_eq!(harness.pi_requests().len(), 2);
}

#[test]
fn a_stale_settings_lock_does_not_change_the_model() {
    let harness = harness();
    harness.pi_settings(json!({"defaultProvider": "other", "defaultModel": "glm-5"}));
    std::fs::create_dir(harness.path("~/.pi/agent/settings.json.lock")).unwrap();
    harness.pi([say("ok")]);

    assert_signed(&harness.delegate("work"), "ok", "other/glm-5");
}

#[test]
fn a_default_model_without_credentials_is_not_swapped_for_another() {
    let harness = harness();
    harness.pi_settings(json!({"defaultProvider": "openai", "defaultModel": "gpt-5"}));

    assert_failed(&harness.delegate("work"), "default model openai/gpt-5");
    assert_eq!(harness.pi_requests().len(), 0);
}

#[test]
fn a_huge_prompt_and_a_huge_answer_arrive_intact() {
    let harness = harness();
    let (task, answer) = ("a \"quoted\" 😀 line\n".repeat(100_000) + "end", "answer ".repeat(10_000) + "end");
    harness.pi([say(&answer)]);

    let report = harness.delegate(&task);

    assert!(harness.last_pi_request().user_messages() == [task]);
    assert_signed(&report, &answer, MODEL);
}

#[test]
fn a_task_that_starts_with_a_slash_is_text() {
    let harness = harness();
    harness.pi_extension("command", r#"pi.registerCommand("wipe", { handler: async () => {} });"#);
    harness.pi([say("ok"), say("ok")]);

    assert_signed(&harness.delegate("/wipe is broken, fix it"), "ok", MODEL);
    harness.bridge(&["run", "/wipe is broken, fix it"]).success();

    harness.pi_requests().iter().for_each(|request| assert_has(&request.heard(), "/wipe is broken, fix it"));
    assert_eq!(harness.pi_requests().len(), 2);
}

#[test]
fn odd_characters_and_stray_output_leave_the_text_intact() {
    let harness = harness();
    let noise = r#"const noise = () => process.getBuiltinModule("fs").writeSync(1, "\x1b]9;ding\x07 {noise");
        for (const event of ["message_update", "message_end", "agent_end"]) pi.on(event, () => void noise());"#;
    harness.pi_extension("noisy", noise);
    let chunk = |json: &str| {
        format!(r#"data: {{"choices":[{{"index":0,"delta":{{"content":"{json}"}}}}]}}"#).into_bytes()
    };
    let emoji = [chunk("😀"), b"\n\n".into()].concat();
    let (first, second) = emoji.split_at(emoji.iter().position(|byte| *byte == 0xf0).unwrap() + 2);
    harness.pi([say("a\u{2028}b ")
        .raw(first)
        .pause(100)
        .raw(second)
        .raw(chunk(r" \ud800"))
        .raw("\n\n")
        .say(" end")]);

    let report = harness.delegate("a\u{2028}task");

    assert_signed(&report, "a\u{2028}b 😀 \u{fffd} end", MODEL);
    assert_eq!(harness.last_pi_request().user_messages(), ["a\u{2028}task"]);
}

#[test]
fn a_very_long_home_and_temp_path_work() {
    let harness = harness();
    let deep = harness.path(&format!("~/{}", "a long folder name/".repeat(12)));
    std::fs::create_dir_all(&deep).unwrap();
    ["XDG_STATE_HOME", "XDG_RUNTIME_DIR", "TMPDIR"]
        .iter()
        .for_each(|name| harness.set_env(name, deep.to_str().unwrap()));
    harness.pi([say("ok")]);

    assert_signed(&harness.delegate("work"), "ok", MODEL);
}
