//! "Have pi do X": routing, options, streaming and the report.

use crate::harness;
use ::harness::*;

#[test]
fn pi_reads_edits_runs_a_command_and_signs_its_answer() {
    let harness = harness();
    harness.write("greet.sh", "echo hello\n");
    harness.allow(&["Edit", "Bash(sh greet.sh)"]);
    harness.pi([
        call("read", json!({"path": "greet.sh"})),
        say("Editing. ")
            .call("edit", json!({"path": "greet.sh", "edits": [{"oldText": "hello", "newText": "hi"}]})),
        call("bash", json!({"command": "sh greet.sh"})),
        say("It now ").say("says hi."),
    ]);
    harness.claude([agent("pi:pi", "Make it say hi.")]);

    let session = harness.headless("have pi make it say hi", &[]);

    let usage = "pi usage: 4,400 tokens (4,000 in, 400 out), cost $0.0080";
    assert_eq!(harness.report(), format!("It now says hi.\n\n{usage}\n— answered by pi, mock/kimi-k2"));
    assert_eq!(session.subagent_tools(), ["Read", "Edit", "Bash"]);
    assert_eq!(harness.last_pi_request().user_messages(), ["Make it say hi."]);
    assert_eq!(harness.last_pi_request().tool_results()[2].trim(), "hi");
    assert_has(&harness.told_claude(), "pi:pi: The pi coding agent");
    assert_eq!(harness.side_requests().len(), 0);
    harness.assert_nothing_left();
}

#[test]
fn the_answer_comes_once_and_whole_in_every_permission_mode() {
    for mode in ["default", "acceptEdits", "plan", "dontAsk", "auto", "bypassPermissions"] {
        let harness = harness();
        // Root may bypass permissions only where it says that it is in a container.
        harness.set_env("IS_SANDBOX", "1");
        harness.pi([say("Looking.").call("read", json!({"path": "none"})), say("The one answer.")]);
        harness.claude([agent("pi:pi", "look")]);

        harness.headless("go", &["--permission-mode", mode]).success();

        let told = harness.told_claude();
        assert_eq!(told.matches("The one answer.").count(), 1, "{mode}: {told}");
        assert_eq!(told.matches("— answered by pi, mock/kimi-k2").count(), 1, "{mode}: {told}");
        assert_lacks(&told, "Looking.");
        // Auto mode has its classifier review every hand-back, in the one request that is not streamed.
        let is_review = |request: &&Request| mode == "auto" && request.body["stream"] != true;
        assert_eq!(harness.side_requests().iter().filter(|request| !is_review(request)).count(), 0, "{mode}");
    }
}

#[test]
fn a_foreground_agent_returns_its_answer_or_its_failure_as_the_tool_result() {
    let harness = harness();
    harness.set_env("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1");
    harness.pi([
        say("In the foreground."),
        say("Half of it").call("read", json!({"path": "none"})),
        error(401, "bad key"),
    ]);
    harness.claude([agent("pi:pi", "first"), agent("pi:pi", "second")]);

    harness.headless("go", &[]).success();

    let told = harness.told_claude();
    assert_has(&told, "In the foreground.");
    assert_has(&told, "— answered by pi, mock/kimi-k2");
    assert_has(&told, "pi failed: mock/kimi-k2: 401");
    assert_has(&told, "Half of it");
}

#[test]
fn several_agents_work_at_once() {
    let (harness, last_started) = (harness(), Gate::default());
    harness.pi_for("task a", [say("answer a").behind(&last_started)]);
    harness.pi_for("task b", [say("answer b").behind(&last_started)]);
    harness.pi_for("task c", [say("answer c").open(&last_started)]);
    let start =
        |task: &str| ("Agent", json!({"subagent_type": "pi:pi", "description": task, "prompt": task}));
    harness.claude([calls(["task a", "task b", "task c"].map(start))]);

    harness.headless("go", &[]).success();

    let mut reports = harness.reports();
    reports.sort();
    assert_eq!(reports.len(), 3);
    for (report, answer) in reports.iter().zip(["answer a", "answer b", "answer c"]) {
        assert_signed(report, answer, MODEL);
    }
}

#[test]
fn text_and_thinking_stream_while_the_provider_is_still_writing() {
    let (harness, rest) = (harness(), Gate::default());
    harness.pi([Reply::default().think("Weighing it up.\n").wait(&rest).say("First words.\n").stall()]);
    let tui = harness.tui(&["--agent", "pi:pi", "--verbose"]);

    tui.enter("talk");
    rest.await_arrival();
    tui.wait_for("hinking");
    rest.open();

    tui.wait_for("First words.");
}

#[test]
fn option_lines_pick_the_model_and_the_thinking_level() {
    let harness = harness();
    harness.plugin_settings(json!({"model": "glm-5", "thinking": "low"}));
    harness.pi([say("ok")]);

    let report = harness.delegate(" PI-Model :  Kimi K2 \r\npi-thinking:HIGH\r\n\r\nDo it.");

    assert_signed(&report, "ok", "mock/kimi-k2");
    assert_eq!(harness.last_pi_request().body["reasoning_effort"], "high");
    assert_eq!(harness.last_pi_request().user_messages(), ["Do it."]);
}

#[test]
fn settings_give_the_defaults_and_pis_own_are_never_written() {
    let harness = harness();
    harness.plugin_settings(json!({"model": "GLM 5", "thinking": "low"}));
    let settings = harness.read("~/.pi/agent/settings.json");
    harness.pi([say("ok")]);

    assert_signed(&harness.delegate("Do it."), "ok", "other/glm-5");

    assert_eq!(harness.last_pi_request().body["reasoning_effort"], "low");
    assert_eq!(harness.read("~/.pi/agent/settings.json"), settings);
}

#[test]
fn a_wrong_option_is_refused_before_any_provider_request() {
    for (line, refusal) in [
        ("pi-model: kimi 9", "mock/kimi-k2 ($1 / $10), mock/kimi-k2-thinking"),
        ("pi-model: mock/unknown", "no model \"mock/unknown\""),
        ("pi-thinking: extreme", "off, minimal, low, medium, high"),
        ("pi-modle: x", "pi-model, pi-thinking, pi-tools or pi-context"),
    ] {
        let harness = harness();
        assert_failed(&harness.delegate(&format!("{line}\nDo it.")), refusal);
        assert_eq!(harness.pi_requests().len(), 0);
    }
}

#[test]
fn a_step_near_its_budget_chains_through_pi_progress() {
    let harness = harness();
    harness.set_env("PI_BRIDGE_BUDGET_RESERVE_MS", "1000000");
    let chained = Gate::default();
    harness.pi([say("one ").say("two ").wait(&chained).say("three")]);
    harness.claude([agent("pi:pi", "count")]);

    let session = harness.start_headless("go", &[]);
    chained.await_arrival();
    let steps = || session.stdout().matches(r#""name":"mcp__pi__pi_progress""#).count();
    let before = steps();
    eventually("a step has ended in mid-reply", || steps() > before);
    chained.open();
    let session = session.wait();

    assert!(session.subagent_tools().contains(&"mcp__pi__pi_progress".into()));
    assert_signed(&harness.report(), "one two three", MODEL);
    assert_eq!(harness.pi_requests().len(), 1);
}

#[test]
fn a_45_second_run_needs_no_chaining() {
    let harness = harness();
    harness.pi([(0..450).fold(Reply::default(), |reply, _| reply.say("x").pause(100))]);
    harness.claude([agent("pi:pi", "take your time")]);

    let session = harness.headless("go", &[]);

    assert_eq!(session.subagent_tools(), [""; 0]);
    assert_signed(&harness.report(), &"x".repeat(450), MODEL);
}

#[test]
fn a_model_override_does_not_put_claude_in_pis_place() {
    let harness = harness();
    harness.pi([say("pi here")]);
    harness.claude([call(
        "Agent",
        json!({"subagent_type": "pi:pi", "description": "d", "prompt": "who?", "model": "haiku"}),
    )]);

    harness.headless("go", &[]).success();

    assert_signed(&harness.report(), "pi here", MODEL);
    assert_eq!(harness.side_requests().len(), 0);
}

#[test]
fn a_missing_binary_or_pi_is_a_failure_that_names_the_fix() {
    for (missing, fix) in [("../plugin/libexec/pi-bridge", "cargo"), ("../bin/pi", "npm install -g")] {
        let harness = harness();
        std::fs::remove_file(harness.path(missing)).unwrap();
        assert_failed(&harness.delegate_to("pi:pi", "work", &["--fallback-model", "haiku"]), fix);
        assert_eq!(harness.side_requests().len(), 0);
    }
}

#[test]
fn a_hook_that_throws_is_a_failure() {
    let harness = harness();
    let step = harness.read("../plugin/hooks/step.ts");
    harness.write(
        "../plugin/hooks/step.ts",
        step.replace("const loop = loopOf(e.agentId);", "const loop = JSON.parse('{');"),
    );

    assert_failed(&harness.delegate_to("pi:pi", "work", &["--fallback-model", "haiku"]), "hook failed");
    assert_eq!(harness.side_requests().len(), 0);
}

#[test]
fn long_requests_of_claude_and_its_subagents_go_out_untouched() {
    let (harness, long) = (harness(), "long ".repeat(60_000));
    harness.claude([call(
        "Agent",
        json!({"subagent_type": "general-purpose", "description": "d", "prompt": long}),
    )]);
    harness.claude_subagent([say("Claude's own answer")]);

    harness.headless(&long, &[]).success();

    assert_eq!(harness.report(), "Claude's own answer");
    assert_eq!(harness.records().len(), 0);
    assert_eq!(harness.requests(|request| request.tools().contains(&"mcp__pi__pi_tool")).len(), 0);
}

#[test]
fn with_hooks_off_the_agent_fails_and_no_claude_model_answers() {
    let harness = harness();
    harness.claude_settings(json!({"disableAllHooks": true}));
    harness.claude([agent("pi:pi", "work")]);

    harness.headless("go", &[]).success();

    assert_has(&harness.told_claude(), "<status>failed</status>");
    assert!(harness.side_requests().iter().all(|request| request.model() == "pi/default"));
    assert_has(&harness.side_requests()[0].system(), "you are not pi");
}

#[test]
fn a_flood_of_deltas_arrives_whole_in_at_most_one_chunk_a_millisecond() {
    let harness = harness();
    let words = (0..20_000).map(|number| format!("w{number} "));
    harness.pi([words.clone().fold(Reply::default(), Reply::say)]);

    let started = std::time::Instant::now();
    let exit = harness.headless("work", &["--agent", "pi:pi", "--include-partial-messages"]);

    let events = exit.events();
    exit.success();
    let chunks: Vec<_> = events.iter().filter_map(|line| line["event"]["delta"]["text"].as_str()).collect();
    assert_has(&chunks.concat(), words.collect::<String>().trim_end());
    assert!(chunks.len() as u128 <= started.elapsed().as_millis(), "{} chunks", chunks.len());
}
