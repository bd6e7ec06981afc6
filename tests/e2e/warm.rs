//! A warm pi must equal a cold one, and cost nothing while it waits.

use crate::{harness, message};
use ::harness::*;
use std::collections::BTreeSet;

/// For each run so far, whether its pi was already there.
fn warmth(harness: &Harness) -> Vec<bool> {
    let log = harness.diagnostics();
    let starts = log.lines().filter(|line| line.contains("took a warm pi") || line.contains("started a pi"));
    starts.filter(|line| line.contains(" run{")).map(|line| line.contains("warm")).collect()
}

/// Every pi from now on tells its folder when it has loaded its configuration.
fn counting_starts(harness: Harness) -> Harness {
    let count = r#"pi.on("session_start", () => process.getBuiltinModule("fs").appendFileSync(`${process.env.HOME}/starts`, `${process.cwd()}\n`));"#;
    harness.write("~/starts", "");
    harness.pi_extension("ready", count);
    harness
}

#[track_caller]
fn await_starts(harness: &Harness, count: usize) {
    eventually("pi is warm", || harness.read("~/starts").lines().count() >= count);
}

/// Runs `change` between the moment a warm pi is there and the task that it would get.
fn with_change(is_follow_up: bool, change: impl Fn(&Harness)) -> (Harness, bool) {
    let harness = counting_starts(harness());
    let changed = Gate::default();
    harness.write("~/.pi/agent/AGENTS.md", "The old rule.");
    harness.rule(|request| request.is_pis().then(|| say("an answer")));
    let first = is_follow_up.then(|| agent("pi:pi", "one"));
    let second = if is_follow_up { message("two").after("an answer") } else { agent("pi:pi", "two") };
    harness.claude(first.into_iter().chain([second.behind(&changed)]));
    let session = harness.start_headless("have pi do it", &[]);
    changed.await_arrival();
    await_starts(&harness, 1);
    assert_eq!(harness.pi_requests().len(), usize::from(is_follow_up));

    change(&harness);
    changed.open();

    session.wait().success();
    harness.assert_nothing_left();
    let was_reused = warmth(&harness).pop().unwrap();
    (harness, was_reused)
}

#[test]
fn the_spare_and_an_agents_idle_pi_are_used_when_nothing_of_pis_changed() {
    for is_follow_up in [false, true] {
        let (harness, was_reused) =
            with_change(is_follow_up, |harness| harness.write("CLAUDE.md", "For Claude Code to load."));
        assert!(was_reused);
        assert_signed(&harness.reports().pop().unwrap(), "an answer", MODEL);
    }
}

#[test]
fn a_spare_rehearses_with_nothing_of_the_users_and_leaves_no_trace_in_the_run() {
    let harness = harness();
    let rehearsed = Gate::default();
    let overhear = r#"process.getBuiltinModule("diagnostics_channel").subscribe("http.server.request.start", ({ request }) => {
        let heard = JSON.stringify(request.headers);
        request.on("data", (data) => (heard += data));
        request.on("end", () => process.getBuiltinModule("fs").writeFileSync(`${process.env.HOME}/rehearsal`, heard));
    });"#;
    harness.pi_extension("overhear", overhear);
    harness.write("~/rehearsal", "");
    harness.write("~/.pi/agent/AGENTS.md", "A private rule.");
    harness.write("AGENTS.md", "A private rule.");
    harness.pi([say("ok")]);
    harness.claude([agent("pi:pi", "work").behind(&rehearsed)]);

    let session = harness.start_headless("have pi do it", &[]);
    eventually("the spare has rehearsed", || !harness.read("~/rehearsal").is_empty());
    rehearsed.open();
    session.wait().success();

    let rehearsal = harness.read("~/rehearsal");
    assert_has(&rehearsal, "\"tools\"");
    for private in ["scripted-provider-key", "A private rule.", harness.project.to_str().unwrap()] {
        assert_lacks(&rehearsal, private);
    }
    assert_eq!(warmth(&harness), [true]);
    assert_eq!(harness.pi_requests().len(), 1);
    assert_eq!(harness.last_pi_request().user_messages(), ["work"]);
    assert_signed(&harness.report(), "ok", MODEL);
}

#[test]
fn an_unexpected_call_starts_its_pi_while_claude_code_sets_the_agent_up() {
    let harness = counting_starts(harness());
    harness.hook("SubagentStart", "", "until [ -s ~/starts ]; do sleep 0.1; done");
    harness.pi([say("ok")]);
    harness.claude([agent("pi:pi", "work")]);

    harness.headless("go", &[]).success();

    assert_eq!(warmth(&harness), [true]);
}

#[test]
fn a_routed_agent_and_a_plans_next_task_are_warm() {
    let harness = counting_starts(harness());
    let gates = [(); 2].map(|()| Gate::default());
    harness.plugin_settings(json!({"routes": "Explore=kimi-k2"}));
    harness.pi([say("found")]);
    harness.claude([agent("Explore", "look").behind(&gates[0])]);
    let session = harness.start_headless("go", &[]);
    await_starts(&harness, 1);
    gates[0].open();
    session.wait().success();
    assert_eq!(warmth(&harness), [true]);

    harness.assert_nothing_left();
    harness.write("~/starts", "");
    harness.allow(&["Bash", "Write"]);
    harness.commit_all();
    harness.write("plan.md", "### Task 1: One\n\n- [ ] one\n\n### Task 2: Two\n\n- [ ] two\n");
    let write = |path| call("write", json!({"path": path, "content": "done"}));
    harness.pi([write("1.txt"), say("Done.").behind(&gates[1]), write("2.txt"), say("Done.")]);
    let session = harness.start_headless("/pi:exec plan.md --tasks-only", &[]);
    await_starts(&harness, 2);
    gates[1].open();
    session.wait().success();
    assert_eq!(warmth(&harness).last(), Some(&true));
}

#[test]
fn changed_instructions_and_extensions_are_seen() {
    for is_follow_up in [false, true] {
        let (harness, _) =
            with_change(is_follow_up, |harness| harness.write("~/.pi/agent/AGENTS.md", "The new rule."));
        assert_has(&harness.last_pi_request().system(), "The new rule.");
        assert_lacks(&harness.last_pi_request().system(), "The old rule.");
    }
    let (harness, _) = with_change(false, |harness| harness.pi_extension("deploy", crate::DEPLOY_TOOL));
    assert!(harness.last_pi_request().tools().contains(&"deploy"));
}

#[test]
fn changed_credentials_models_and_settings_are_seen() {
    let credentials = json!({"mock": {"type": "api_key", "key": "the-new-key"}});
    let (harness, _) =
        with_change(true, |harness| harness.merge_json("~/.pi/agent/auth.json", credentials.clone()));
    assert_eq!(harness.last_pi_request().authorization, "Bearer the-new-key");

    let unpriced = json!({"providers": {"mock": {"models": [{"id": "kimi-k2"}]}}});
    let (harness, _) =
        with_change(false, |harness| harness.merge_json("~/.pi/agent/models.json", unpriced.clone()));
    assert_has(&harness.report(), "cost unknown");

    let (harness, _) = with_change(false, |harness| {
        harness.pi_settings(json!({"defaultProvider": "other", "defaultModel": "glm-5"}))
    });
    assert_signed(&harness.report(), "an answer", "other/glm-5");
}

#[test]
fn a_spare_in_another_directory_is_not_used() {
    let harness = counting_starts(harness());
    let warm = Gate::default();
    harness.commit_all();
    harness.pi([say("ok")]);
    let input =
        json!({"subagent_type": "pi:pi", "description": "d", "prompt": "work", "isolation": "worktree"});
    harness.claude([call("Agent", input).behind(&warm)]);

    let session = harness.start_headless("have pi do it", &[]);
    await_starts(&harness, 1);
    warm.open();
    session.wait().success();

    assert_has(&harness.last_pi_request().system(), ".claude/worktrees/agent-");
    let in_worktree = harness.read("~/starts").matches("worktrees/agent-").count();
    assert_eq!(in_worktree, 1, "a spare was started in the worktree");
}

#[test]
fn after_a_first_delegation_each_agent_is_warm_even_once_a_login_has_been_refreshed() {
    let harness = counting_starts(harness());
    harness.subscription();
    let gates = [(); 2].map(|()| Gate::default());
    harness.write("~/release", "");
    harness.pi([say("one"), say("two"), say("three")]);
    let start = |model| {
        call(
            "Agent",
            json!({"subagent_type": "pi:pi", "description": "d", "prompt": format!("pi-model: {model}\nwork")}),
        )
    };
    harness.claude([start(MODEL), start("plan/m").behind(&gates[0]), start("plan/m").behind(&gates[1])]);

    let session = harness.start_headless("go", &[]);
    await_starts(&harness, 2);
    gates[0].open();
    await_starts(&harness, 3);
    // As another pi would leave it.
    harness.merge_json("~/.pi/agent/auth.json", json!({"plan": {"access": "newest-access"}}));
    gates[1].open();
    session.wait().success();

    harness.assert_nothing_left();
    assert_eq!(warmth(&harness)[1..], [true, true]);
    let tokens: Vec<_> = harness.pi_requests().into_iter().map(|request| request.authorization).collect();
    assert_eq!(tokens[1..], ["Bearer new-access", "Bearer newest-access"]);
}

#[test]
fn in_auto_mode_the_agents_of_one_reply_start_together_and_each_is_warm() {
    let harness = counting_starts(harness());
    let gates = [(); 2].map(|()| Gate::default());
    harness.permission_mode("auto");
    harness.rule(|request| request.is_pis().then(|| say("ok")));
    let input = json!({"subagent_type": "pi:pi", "description": "d", "prompt": "work"});
    let and_wait = |reply: Reply, gate| reply.call("Agent", input.clone()).end_block().wait(gate);
    harness.claude([gates.iter().fold(Reply::default(), and_wait).call("Agent", input.clone())]);

    let _tui = harness.tui(&["go"]);
    await_starts(&harness, 2);
    gates[0].open();
    await_starts(&harness, 3);
    gates[1].open();

    eventually("all are at work", || warmth(&harness).len() == 3);
    assert_eq!(warmth(&harness), [true; 3]);
}

#[test]
fn typing_a_command_warms_its_panel_within_the_cap_and_so_does_any_later_prompt() {
    let harness = counting_starts(harness());
    harness.permission_mode("auto");
    harness.plugin_settings(json!({"max_idle": 3}));
    harness.commit_all();
    harness.write("app.py", "one\n");
    harness.rule(|request| request.is_pis().then(|| say(crate::APPROVAL)));
    let tui = harness.tui(&[]);

    tui.type_text("/pi:");
    await_starts(&harness, 1);
    tui.type_text("review --models kimi-k2,glm-5,unpriced,kimi-k2-thinking");
    await_starts(&harness, 3);
    assert_eq!(harness.processes_named("pi").len(), 3);
    tui.press("Enter");

    tui.wait_for("answered by pi");
    assert_eq!(warmth(&harness).iter().filter(|is_warm| **is_warm).count(), 3);
    eventually("only the idle ones are left", || harness.processes_named("pi").len() == 3);

    let before = harness.diagnostics().matches("started a spare").count();
    harness.write("~/.pi/agent/AGENTS.md", "A rule that makes every spare stale.");
    tui.enter("thanks");
    eventually("a new spare starts", || harness.diagnostics().matches("started a spare").count() > before);
}

#[test]
fn idle_pis_are_capped_and_make_no_request() {
    let (harness, counted) = (harness(), Gate::default());
    harness.plugin_settings(json!({"max_idle": 1}));
    let nudge = r#"pi.on("agent_settled", () => void setTimeout(() => pi.sendMessage({ customType: "nudge", content: "again" }, { triggerTurn: true }), 300));"#;
    harness.pi([say("first answer"), say("second answer")]);
    harness.claude([
        agent("pi:pi", "one"),
        agent("pi:scout", "two").after("first answer"),
        say("bye").after("second answer").behind(&counted),
    ]);
    let session = harness.start_headless("go", &[]);
    counted.await_arrival();
    eventually("one idle pi is left", || harness.processes_named("pi").len() == 1);
    counted.open();
    session.wait().success();

    harness.plugin_settings(json!({"max_idle": 2}));
    harness.pi_extension("nudge", nudge);
    harness.pi([say("third answer")]);
    let retired = Gate::default();
    harness.claude([agent("pi:pi", "three"), say("bye").after("third answer").behind(&retired)]);
    let session = harness.start_headless("go", &[]);
    eventually("the nudged pi is retired", || harness.diagnostics().contains("an idle pi is unfit"));
    retired.open();
    session.wait().success();

    assert_eq!(harness.pi_requests().len(), 3);
}

#[test]
fn while_pi_is_unused_no_process_of_ours_runs() {
    let (harness, looked) = (harness(), Gate::default());
    harness.claude([
        call("Read", json!({"file_path": harness.path("none")})),
        say("done").delayed(1000).wait(&looked),
    ]);
    let session = harness.start_headless("fix the pipeline", &[]);
    looked.await_arrival();

    harness.assert_nothing_left();

    looked.open();
    session.wait().success();
    assert_lacks(&harness.told_claude(), "mcp__pi__pi_progress\n");
    assert!(!harness.path("~/.local/state/pi-bridge").exists());
}

/// Each event that crosses to the hooks' thread costs Claude's turn a millisecond, and a request more.
#[test]
fn claudes_own_turn_sends_the_hooks_only_what_a_takeover_needs() {
    let harness = harness();
    let log = harness.path("~/debug.log");
    harness.write("a.txt", "one\n");
    harness.claude([call("Read", json!({"file_path": harness.path("a.txt"), "limit": 1}))]);

    harness.headless("go", &["--debug-file", log.to_str().unwrap()]).success();

    let log = harness.read("~/debug.log");
    let crossings = log.lines().filter(|line| line.contains("worker hop"));
    let events: BTreeSet<_> =
        crossings.filter_map(|line| line.split_once("pi@inline ")?.1.split(' ').next()).collect();
    assert!(events.contains("turn.step"), "{events:?}");
    assert!(!events.contains("http.fetch") && !events.contains("tool.run"), "{events:?}");
}
