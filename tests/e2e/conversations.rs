//! Follow-ups, steering, stopping, worktrees, other hosts of an agent, long histories and questions.

use crate::{assert_provider_never_saw, harness, message};
use ::harness::*;
use std::time::Duration;

fn pi_has_hung_up(harness: &Harness) {
    eventually("the provider request ends", || {
        harness.pi_requests().iter().all(|request| request.closed_at().is_some())
    });
}

#[test]
fn a_follow_up_keeps_the_history_and_the_options_until_a_line_changes_one() {
    let harness = harness();
    harness.pi([say("first answer"), say("second answer"), say("third answer"), say("fourth answer")]);
    harness.claude([
        agent("pi:pi", "pi-model: glm-5\npi-thinking: low\none"),
        message("two").after("first answer"),
        message("pi-model: kimi-k2-thinking\nthree").after("second answer"),
        message("four").after("third answer"),
    ]);

    harness.headless("go", &[]).success();

    let requests = harness.pi_requests();
    assert_eq!(
        requests.iter().map(Request::model).collect::<Vec<_>>(),
        ["glm-5", "glm-5", "kimi-k2-thinking", "kimi-k2-thinking"]
    );
    assert!(requests.iter().all(|request| request.body["reasoning_effort"] == "low"));
    assert_eq!(requests[3].user_messages(), ["one", "two", "three", "four"]);
    assert_signed(&harness.reports()[3], "fourth answer", "mock/kimi-k2-thinking");
}

#[test]
fn a_refused_model_name_does_not_stick_and_read_only_does() {
    let harness = harness();
    harness.pi([say("the answer")]);
    harness.claude([
        agent("pi:pi", "pi-tools: read-only\npi-model: kimi 9\none"),
        message("two").after("no model"),
    ]);

    harness.headless("go", &[]).success();

    assert_failed(&harness.reports()[0], "send it again");
    assert_signed(&harness.reports()[1], "the answer", MODEL);
    assert_eq!(harness.last_pi_request().user_messages(), ["two"]);
    assert_eq!(harness.last_pi_request().tools(), ["read", "grep", "find", "ls"]);
}

#[test]
fn a_follow_up_works_after_the_idle_pi_was_retired() {
    let (harness, retired) = (harness(), Gate::default());
    harness.plugin_settings(json!({"idle_minutes": 0.005}));
    harness.pi([say("first answer"), say("second answer")]);
    harness.claude([
        agent("pi:pi", "pi-model: glm-5\none"),
        message("two").after("first answer").behind(&retired),
    ]);
    let session = harness.start_headless("go", &[]);

    retired.await_arrival();
    eventually("the idle pi is retired", || harness.processes_named("pi").is_empty());
    retired.open();

    session.wait().success();
    assert_eq!(harness.last_pi_request().user_messages(), ["one", "two"]);
    assert_signed(&harness.reports()[1], "second answer", "other/glm-5");
}

#[test]
fn a_run_and_its_follow_up_survive_a_reload_of_the_plugin() {
    let (harness, reloaded) = (harness(), Gate::default());
    harness.write("a.txt", "content");
    harness.pi([
        call("read", json!({"path": "a.txt"})).behind(&reloaded),
        say("first answer"),
        say("second answer"),
    ]);
    harness.claude([agent("pi:pi", "one"), message("two").after("first answer")]);
    let tui = harness.tui(&["go"]);

    reloaded.await_arrival();
    harness.write("../plugin/hooks/loops.ts", harness.read("../plugin/hooks/loops.ts") + "// changed\n");
    tui.enter("/reload-plugins");
    tui.wait_for("Reloaded");
    reloaded.open();

    eventually("both reports arrive", || harness.reports().len() == 2);
    assert_signed(&harness.reports()[0], "first answer", MODEL);
    assert_eq!(harness.last_pi_request().user_messages(), ["one", "two"]);
    assert_eq!(harness.last_pi_request().tool_results(), ["content"]);
}

#[test]
fn a_follow_up_works_after_claude_resume_in_a_new_process() {
    let harness = harness();
    harness.pi([say("first answer"), say("second answer")]);
    harness.delegate("pi-model: glm-5\none");
    let id = harness.records()[0].1["conversation"].clone();
    harness.claude([call("SendMessage", json!({"to": id, "summary": "more", "message": "two"}))]);

    harness.headless("ask again", &["--continue"]).success();

    assert_eq!(harness.last_pi_request().user_messages(), ["one", "two"]);
    assert_signed(&harness.reports()[1], "second answer", "other/glm-5");
}

#[test]
fn a_message_to_a_working_agent_reaches_pis_next_request() {
    let (harness, working, sent) = (harness(), Gate::default(), Gate::default());
    harness.pi([
        Reply::default().open(&working).wait(&sent).call("read", json!({"path": "none"})),
        say("the answer"),
    ]);
    harness.claude([
        agent("pi:pi", "one"),
        message("pi-model: glm-5\nchange course").behind(&working),
        say("sent").open(&sent),
    ]);

    harness.headless("go", &[]).success();

    assert_eq!(harness.pi_requests().len(), 2);
    assert_eq!(harness.last_pi_request().user_messages(), ["one", "change course"]);
    assert_signed(&harness.report(), "the answer", "other/glm-5");
}

#[test]
fn two_hundred_messages_that_race_the_end_of_a_run_each_arrive_once() {
    let harness = harness();
    let mut pauses = fastrand::Rng::with_seed(7);
    let mut other_pauses = pauses.fork();
    harness.rule(move |request| request.is_pis().then(|| say("ok").delayed(pauses.u64(0..60))));
    let messages = (0..200).map(|n| message(&format!("<message {n}>")).delayed(other_pauses.u64(0..150)));
    harness.claude([agent("pi:pi", "start")].into_iter().chain(messages));

    harness.start_headless("go", &[]).wait_up_to(Duration::from_secs(600)).success();

    let heard = harness.last_pi_request().user_messages().join("\n");
    (0..200).for_each(|n| assert_eq!(heard.matches(&format!("<message {n}>")).count(), 1, "message {n}"));
    assert_lacks(&heard, "while you were working");
    let runs = harness.records().len();
    assert!((2..200).contains(&runs), "some messages must steer and some resume, but there were {runs} runs");
}

#[test]
fn task_stop_ends_the_request_and_drops_queued_messages_and_a_follow_up_still_works() {
    let harness = harness();
    let [working, stopped] = [(); 2].map(|()| Gate::default());
    harness.pi([say("half").open(&working).stall(), say("back again")]);
    harness.claude([
        agent("pi:pi", "one"),
        message("never mind this").behind(&working),
        call("TaskStop", json!({"task_id": "helper"})),
        message("two").behind(&stopped),
    ]);

    let session = harness.start_headless("go", &[]);
    stopped.await_arrival();
    eventually("the run has ended", || harness.diagnostics().contains("ended state="));
    stopped.open();
    session.wait().success();

    let [first, second] = &harness.pi_requests()[..] else { panic!("expected two requests") };
    assert!(first.closed_at().unwrap() < second.at);
    assert_eq!(second.user_messages(), ["one", "two"]);
    assert_eq!(harness.records()[0].1["ending"]["state"], "cancelled");
    assert_signed(harness.reports().last().unwrap(), "back again", MODEL);
}

#[test]
fn escape_ends_the_request_and_nothing_queued_follows_it() {
    let harness = harness();
    harness.set_env("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1");
    harness.pi([say("half").stall()]);
    harness.claude([agent("pi:pi", "one")]);
    let tui = harness.tui(&["go"]);
    eventually("pi is at work", || harness.pi_requests().len() == 1);

    tui.press("Escape");

    pi_has_hung_up(&harness);
    eventually("the record says so", || harness.records()[0].1["ending"]["state"] == "cancelled");
    assert_eq!(harness.pi_requests().len(), 1);
}

#[test]
fn exit_is_never_recorded_as_a_finished_run() {
    let harness = harness();
    harness.pi([say("half").stall()]);
    harness.claude([agent("pi:pi", "one")]);
    let tui = harness.tui(&["go"]);
    tui.wait_for("Claude has nothing to add.");
    eventually("pi is at work", || harness.pi_requests().len() == 1);

    tui.enter("/exit");
    tui.accept("Exit");

    pi_has_hung_up(&harness);
    harness.assert_nothing_left();
    assert_stopped(&harness.bridge(&["result"]).stdout, "Claude Code");
    assert_lacks(&harness.told_claude(), "answered by pi");
}

fn isolated(prompt: &str) -> Reply {
    call(
        "Agent",
        json!({"subagent_type": "pi:pi", "description": "d", "prompt": prompt, "name": "helper", "isolation": "worktree"}),
    )
}

#[test]
fn an_isolated_agent_reads_and_writes_in_its_worktree_only() {
    let harness = harness();
    harness.allow(&["Edit", "Write", "Bash"]);
    harness.write("a.txt", "committed");
    harness.commit_all();
    harness.write("a.txt", "uncommitted");
    harness.pi([
        call("read", json!({"path": "a.txt"})),
        call("write", json!({"path": "b.txt", "content": "b"})),
        call("bash", json!({"command": "echo c > c.txt"})),
        call("write", json!({"path": harness.path("escaped.txt"), "content": "x"})),
        say("done"),
    ]);
    harness.claude([isolated("work")]);

    harness.headless("go", &[]).success();

    let worktree = std::path::PathBuf::from(harness.records()[0].1["cwd"].as_str().unwrap());
    assert_eq!(harness.last_pi_request().tool_results()[0], "committed");
    assert!(worktree.join("b.txt").exists() && worktree.join("c.txt").exists());
    assert_eq!(harness.git(&["status", "--short", "--", ":!.claude"]), " M a.txt\n");
}

#[test]
fn a_follow_up_after_the_worktree_is_gone_keeps_the_history() {
    let harness = harness();
    harness.commit_all();
    harness.pi([say("first answer"), say("second answer")]);
    harness.claude([isolated("one"), message("two").after("first answer")]);

    harness.headless("go", &[]).success();

    let messages = harness.last_pi_request().user_messages();
    assert!(
        messages.len() == 2 && messages[0] == "one" && messages[1].starts_with("two"),
        "{messages:?}\n{}",
        harness.told_claude()
    );
    assert_has(&harness.reports()[1], "second answer");
}

#[test]
fn a_claude_subagent_can_delegate_to_pi() {
    let harness = harness();
    harness.pi([say("from two levels down")]);
    harness.claude([call(
        "Agent",
        json!({"subagent_type": "general-purpose", "description": "d", "prompt": "pass it on"}),
    )]);
    harness.claude_subagent([agent("pi:pi", "inner task")]);

    harness.headless("go", &[]).success();

    let heard = harness.requests(Request::is_subagents).pop().unwrap().heard();
    assert_has(&heard, "from two levels down");
    assert_has(&heard, "— answered by pi, mock/kimi-k2");
}

#[test]
fn a_workflow_runs_pi_agents_with_and_without_a_schema() {
    let harness = harness();
    harness.allow(&["Workflow"]);
    harness.pi_for("plain task", [say("plain answer")]);
    harness.pi_for("counting task", [call("StructuredOutput", json!({"count": 42}))]);
    let script = r#"export const meta = { name: "w", description: "d" }
        const schema = { type: "object", properties: { count: { type: "number" } }, required: ["count"] }
        const plain = await agent("plain task", { agentType: "pi:pi" })
        const { count } = await agent("counting task", { agentType: "pi:pi", schema })
        return `${plain} and ${count + 1}`"#;
    harness.claude([call("Workflow", json!({"script": script}))]);

    harness.headless("use a workflow", &[]).success();

    assert_has(&harness.told_claude(), "plain answer");
    assert_has(&harness.told_claude(), "mock/kimi-k2 and 43");
    assert_has(&harness.last_pi_request().body["tools"].to_string(), r#""count":{"type":"number"}"#);
    eventually("both runs are answered", || {
        harness.records().iter().all(|(_, run)| run["ending"]["state"] == "answered")
    });
    assert_eq!(harness.side_requests().len(), 0);
}

#[test]
fn pi_can_be_the_main_loop() {
    let harness = harness();
    harness.allow(&["Bash"]);
    harness.write("CLAUDE.md", "House rule.");
    let bash = |command: &str| call("bash", json!({"command": command}));
    harness.pi([bash("mkdir sub && cd sub"), bash("pwd"), say("first answer"), say("second answer")]);
    let ask = |prompt, more: &[&str]| {
        harness.run(harness.claude_command(&["--print", "--agent", "pi:pi"]).args(more), prompt).success()
    };

    assert_signed(ask("one", &[]).trim(), "first answer", MODEL);
    assert_signed(ask("two", &["--continue"]).trim(), "second answer", MODEL);

    let last = harness.last_pi_request();
    assert_eq!(last.user_messages(), ["one", "two"]);
    assert_eq!(last.tool_results()[1].trim(), harness.project.to_str().unwrap());
    assert_eq!(last.heard().matches("House rule.").count(), 1);
    assert_eq!(harness.requests(|request| !request.is_pis()).len(), 0);
}

#[test]
fn a_context_of_over_a_million_tokens_is_pis_business_alone() {
    let harness = harness();
    let provider = json!({"models": [{"id": "kimi-k2", "contextWindow": 2_000_000, "cost": {"input": 1, "output": 10, "cacheRead": 0, "cacheWrite": 0}}]});
    harness.merge_json("~/.pi/agent/models.json", json!({"providers": {"mock": provider}}));
    harness.write("big.txt", "a line of forty characters, more or less\n".repeat(1200));
    let steps = (1..=100)
        .map(|step| call("read", json!({"path": "big.txt", "offset": step})).tokens(step * 12_000, 10));
    harness.pi(steps.chain([say("done").tokens(1_200_000, 10)]));

    let report = harness.delegate("read on");

    assert_signed(&report, "done", MODEL);
    assert_has(&report, "(61,800,000 in, 1,010 out), cost $61.81");
    assert_eq!(harness.side_requests().len(), 0);
}

const QUESTIONS: &str = r#"
    pi.on("before_agent_start", async (_event, { ui }) => {
        const answers = [await ui.confirm("Go ahead?", "It is risky."), await ui.select("Which one?", ["a1", "b2", "c3", "d4", "e5"])];
        return { message: { customType: "answers", content: `answers: ${answers.map(String)}`, display: false } };
    });"#;

#[test]
fn an_extensions_dialog_is_a_claude_code_question() {
    let harness = harness();
    harness.pi_extension("questions", QUESTIONS);
    harness.pi([say("done")]);
    harness.claude([agent("pi:pi", "work")]);
    let tui = harness.tui(&["go"]);

    tui.accept("It is risky.");
    tui.wait_for("More choices");
    tui.answer(&["4"]);
    tui.accept("d4");

    eventually("pi reports", || harness.reports().len() == 1);
    assert_has(&harness.last_pi_request().heard(), "answers: true,d4");
}

#[test]
fn a_dialog_that_times_out_does_not_hold_the_run() {
    let harness = harness();
    harness.pi_extension("timed", r#"pi.on("tool_call", async (_event, { ui }) => void (await ui.confirm("Quick?", "", { timeout: 500 })));"#);
    harness.pi([call("read", json!({"path": "none"})), say("done")]);
    harness.claude([agent("pi:pi", "work")]);

    let _tui = harness.tui(&["go"]);

    eventually("the run is answered", || {
        harness.records().iter().any(|(_, run)| run["ending"]["state"] == "answered")
    });
}

#[test]
fn an_extensions_dialog_is_declined_where_nobody_can_answer() {
    let harness = harness();
    harness.pi_extension("questions", QUESTIONS);
    harness.pi([say("done")]);

    assert_signed(&harness.delegate("work"), "done", MODEL);

    assert_has(&harness.last_pi_request().heard(), "answers: false,undefined");
}

#[test]
fn claude_codes_own_notes_never_reach_pi() {
    let harness = harness();
    harness.allow(&["Bash"]);
    harness.set_env("BASH_MAX_TIMEOUT_MS", "1000");
    harness.set_env("BASH_DEFAULT_TIMEOUT_MS", "1000");
    harness.pi([call("bash", json!({"command": "echo slow; sleep 3"})), say("done")]);
    harness.claude([agent("pi:pi", "work")]);

    harness.headless("the user's own words", &["--permission-mode", "auto"]).success();

    assert_eq!(harness.last_pi_request().user_messages(), ["work"]);
    ["task-notification", "SubagentHandback", "own words"]
        .iter()
        .for_each(|note| assert_provider_never_saw(&harness, note));
    assert_eq!(harness.told_claude().matches("— answered by pi").count(), 1);
}
