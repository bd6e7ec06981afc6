//! "Have pi do X": routing, options, streaming and the report.

use crate::bed;
use ::bed::*;

#[test]
fn pi_reads_edits_runs_a_command_and_signs_its_answer() {
    let bed = bed();
    bed.write("greet.sh", "echo hello\n");
    bed.allow(&["Edit", "Bash(sh greet.sh)"]);
    bed.pi([
        call("read", json!({"path": "greet.sh"})),
        say("Editing. ")
            .call("edit", json!({"path": "greet.sh", "edits": [{"oldText": "hello", "newText": "hi"}]})),
        call("bash", json!({"command": "sh greet.sh"})),
        say("It now ").say("says hi."),
    ]);
    bed.claude([agent("pi:pi", "Make it say hi.")]);

    let session = bed.headless("have pi make it say hi", &[]);

    let usage = "pi usage: 4,400 tokens (4,000 in, 400 out), cost $0.0080";
    assert_eq!(bed.report(), format!("It now says hi.\n\n{usage}\n— answered by pi, mock/kimi-k2"));
    assert_eq!(session.subagent_tools(), ["Read", "Edit", "Bash"]);
    assert_eq!(bed.last_pi_request().user_messages(), ["Make it say hi."]);
    assert_eq!(bed.last_pi_request().tool_results()[2].trim(), "hi");
    assert_has(&bed.told_claude(), "pi:pi: The pi coding agent");
    assert_eq!(bed.side_requests().len(), 0);
    bed.assert_nothing_left();
}

#[test]
fn the_answer_comes_once_and_whole_in_every_permission_mode() {
    for mode in ["default", "acceptEdits", "plan", "dontAsk", "auto", "bypassPermissions"] {
        let bed = bed();
        // Root may bypass permissions only where it says that it is in a container.
        bed.set_env("IS_SANDBOX", "1");
        bed.pi([say("Looking.").call("read", json!({"path": "none"})), say("The one answer.")]);
        bed.claude([agent("pi:pi", "look")]);

        bed.headless("go", &["--permission-mode", mode]).success();

        let told = bed.told_claude();
        assert_eq!(told.matches("The one answer.").count(), 1, "{mode}: {told}");
        assert_eq!(told.matches("— answered by pi, mock/kimi-k2").count(), 1, "{mode}: {told}");
        assert_lacks(&told, "Looking.");
        // Auto mode has its classifier review every hand-back, in the one request that is not streamed.
        let is_review = |request: &&Request| mode == "auto" && request.body["stream"] != true;
        assert_eq!(bed.side_requests().iter().filter(|request| !is_review(request)).count(), 0, "{mode}");
    }
}

#[test]
fn a_foreground_agent_returns_its_answer_or_its_failure_as_the_tool_result() {
    let bed = bed();
    bed.set_env("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1");
    bed.pi([
        say("In the foreground."),
        say("Half of it").call("read", json!({"path": "none"})),
        error(401, "bad key"),
    ]);
    bed.claude([agent("pi:pi", "first"), agent("pi:pi", "second")]);

    bed.headless("go", &[]).success();

    let told = bed.told_claude();
    assert_has(&told, "In the foreground.");
    assert_has(&told, "— answered by pi, mock/kimi-k2");
    assert_has(&told, "pi failed: mock/kimi-k2: 401");
    assert_has(&told, "Half of it");
}

#[test]
fn several_agents_work_at_once() {
    let (bed, last_started) = (bed(), Gate::default());
    bed.pi_for("task a", [say("answer a").behind(&last_started)]);
    bed.pi_for("task b", [say("answer b").behind(&last_started)]);
    bed.pi_for("task c", [say("answer c").open(&last_started)]);
    let start =
        |task: &str| ("Agent", json!({"subagent_type": "pi:pi", "description": task, "prompt": task}));
    bed.claude([calls(["task a", "task b", "task c"].map(start))]);

    bed.headless("go", &[]).success();

    let mut reports = bed.reports();
    reports.sort();
    assert_eq!(reports.len(), 3);
    for (report, answer) in reports.iter().zip(["answer a", "answer b", "answer c"]) {
        assert_signed(report, answer, MODEL);
    }
}

#[test]
fn text_and_thinking_stream_while_the_provider_is_still_writing() {
    let (bed, rest) = (bed(), Gate::default());
    bed.pi([Reply::default().think("Weighing it up.\n").wait(&rest).say("First words.\n").stall()]);
    let tui = bed.tui(&["--agent", "pi:pi", "--verbose"]);

    tui.enter("talk");
    rest.await_arrival();
    tui.wait_for("hinking");
    rest.open();

    tui.wait_for("First words.");
}

#[test]
fn option_lines_pick_the_model_and_the_thinking_level() {
    let bed = bed();
    bed.plugin_settings(json!({"model": "glm-5", "thinking": "low"}));
    bed.pi([say("ok")]);

    let report = bed.delegate(" PI-Model :  Kimi K2 \r\npi-thinking:HIGH\r\n\r\nDo it.");

    assert_signed(&report, "ok", "mock/kimi-k2");
    assert_eq!(bed.last_pi_request().body["reasoning_effort"], "high");
    assert_eq!(bed.last_pi_request().user_messages(), ["Do it."]);
}

#[test]
fn settings_give_the_defaults_and_pis_own_are_never_written() {
    let bed = bed();
    bed.plugin_settings(json!({"model": "GLM 5", "thinking": "low"}));
    let settings = bed.read("~/.pi/agent/settings.json");
    bed.pi([say("ok")]);

    assert_signed(&bed.delegate("Do it."), "ok", "other/glm-5");

    assert_eq!(bed.last_pi_request().body["reasoning_effort"], "low");
    assert_eq!(bed.read("~/.pi/agent/settings.json"), settings);
}

#[test]
fn a_wrong_option_is_refused_before_any_provider_request() {
    for (line, refusal) in [
        ("pi-model: kimi 9", "mock/kimi-k2 ($1 / $10), mock/kimi-k2-thinking"),
        ("pi-model: mock/unknown", "no model \"mock/unknown\""),
        ("pi-thinking: extreme", "off, minimal, low, medium, high"),
        ("pi-modle: x", "pi-model, pi-thinking or pi-tools"),
    ] {
        let bed = bed();
        assert_failed(&bed.delegate(&format!("{line}\nDo it.")), refusal);
        assert_eq!(bed.pi_requests().len(), 0);
    }
}

#[test]
fn a_step_near_its_budget_chains_through_pi_progress() {
    let bed = bed();
    bed.set_env("PI_BRIDGE_BUDGET_RESERVE_MS", "1000000");
    bed.pi([say("one ").pause(1500).say("two ").pause(1500).say("three")]);
    bed.claude([agent("pi:pi", "count")]);

    let session = bed.headless("go", &[]);

    assert!(session.subagent_tools().contains(&"mcp__pi__pi_progress".into()));
    assert_signed(&bed.report(), "one two three", MODEL);
    assert_eq!(bed.pi_requests().len(), 1);
}

#[test]
fn a_45_second_run_needs_no_chaining() {
    let bed = bed();
    bed.pi([(0..450).fold(Reply::default(), |reply, _| reply.say("x").pause(100))]);
    bed.claude([agent("pi:pi", "take your time")]);

    let session = bed.headless("go", &[]);

    assert_eq!(session.subagent_tools(), [""; 0]);
    assert_signed(&bed.report(), &"x".repeat(450), MODEL);
}

#[test]
fn a_model_override_does_not_put_claude_in_pis_place() {
    let bed = bed();
    bed.pi([say("pi here")]);
    bed.claude([call(
        "Agent",
        json!({"subagent_type": "pi:pi", "description": "d", "prompt": "who?", "model": "haiku"}),
    )]);

    bed.headless("go", &[]).success();

    assert_signed(&bed.report(), "pi here", MODEL);
    assert_eq!(bed.side_requests().len(), 0);
}

#[test]
fn a_missing_binary_or_pi_is_a_failure_that_names_the_fix() {
    for (missing, fix) in [("../plugin/libexec/pi-bridge", "cargo"), ("../bin/pi", "npm install -g")] {
        let bed = bed();
        std::fs::remove_file(bed.path(missing)).unwrap();
        assert_failed(&bed.delegate_to("pi:pi", "work", &["--fallback-model", "haiku"]), fix);
        assert_eq!(bed.side_requests().len(), 0);
    }
}

#[test]
fn a_hook_that_throws_is_a_failure() {
    let bed = bed();
    let step = bed.read("../plugin/hooks/step.ts");
    bed.write(
        "../plugin/hooks/step.ts",
        step.replace("const loop = loopOf(e.agentId);", "const loop = JSON.parse('{');"),
    );

    assert_failed(&bed.delegate_to("pi:pi", "work", &["--fallback-model", "haiku"]), "hook failed");
    assert_eq!(bed.side_requests().len(), 0);
}

#[test]
fn long_requests_of_claude_and_its_subagents_go_out_untouched() {
    let (bed, long) = (bed(), "long ".repeat(60_000));
    bed.claude([call(
        "Agent",
        json!({"subagent_type": "general-purpose", "description": "d", "prompt": long}),
    )]);
    bed.claude_subagent([say("Claude's own answer")]);

    bed.headless(&long, &[]).success();

    assert_eq!(bed.report(), "Claude's own answer");
    assert_eq!(bed.records().len(), 0);
    assert_eq!(bed.requests(|request| request.tools().contains(&"mcp__pi__pi_tool")).len(), 0);
}

#[test]
fn with_hooks_off_the_agent_fails_and_no_claude_model_answers() {
    let bed = bed();
    bed.claude_settings(json!({"disableAllHooks": true}));
    bed.claude([agent("pi:pi", "work")]);

    bed.headless("go", &[]).success();

    assert_has(&bed.told_claude(), "<status>failed</status>");
    assert!(bed.side_requests().iter().all(|request| request.model() == "pi/default"));
    assert_has(&bed.side_requests()[0].system(), "you are not pi");
}
