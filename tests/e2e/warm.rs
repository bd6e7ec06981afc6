//! A warm pi must equal a cold one, and cost nothing while it waits.

use crate::{harness, message};
use ::harness::*;

/// Runs `change` between the moment a warm pi is there and the task that it would get.
fn with_change(is_follow_up: bool, change: impl Fn(&Harness)) -> (Harness, bool) {
    let (harness, changed) = (harness(), Gate::default());
    harness.write("~/.pi/agent/AGENTS.md", "The old rule.");
    harness.pi_extension("ready", r#"pi.on("session_start", () => process.getBuiltinModule("fs").appendFileSync(`${process.env.HOME}/starts`, "x"));"#);
    harness.rule(|request| request.is_pis().then(|| say("an answer")));
    let first = is_follow_up.then(|| agent("pi:pi", "one"));
    let second = if is_follow_up { message("two").after("an answer") } else { agent("pi:pi", "two") };
    harness.claude(first.into_iter().chain([second.behind(&changed)]));
    let session = harness.start_headless("have pi do it", &[]);
    changed.await_arrival();
    eventually("pi is warm", || harness.path("~/starts").exists());
    assert_eq!(harness.pi_requests().len(), usize::from(is_follow_up));

    change(&harness);
    changed.open();

    session.wait().success();
    let was_reused = harness.read("~/starts") == "x";
    (harness, was_reused)
}

#[test]
fn the_spare_and_an_agents_idle_pi_are_used_when_nothing_changed() {
    for is_follow_up in [false, true] {
        let (harness, was_reused) = with_change(is_follow_up, |_| {});
        assert!(was_reused);
        assert_signed(&harness.reports().pop().unwrap(), "an answer", MODEL);
    }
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
    let harness = harness();
    harness.commit_all();
    harness.pi([say("ok")]);
    harness.claude([call(
        "Agent",
        json!({"subagent_type": "pi:pi", "description": "d", "prompt": "work", "isolation": "worktree"}),
    )
    .delayed(2000)]);

    harness.headless("have pi do it", &[]).success();

    assert_has(&harness.last_pi_request().system(), ".claude/worktrees/agent-");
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

    harness.pi_extension("nudge", nudge);
    harness.pi([say("third answer")]);
    harness.claude([agent("pi:pi", "three"), say("bye").after("third answer").delayed(2000)]);
    harness.headless("go", &[]).success();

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
