//! A warm pi must equal a cold one, and cost nothing while it waits.

use crate::{bed, message};
use ::bed::*;

/// Runs `change` between the moment a warm pi is there and the task that it would get.
fn with_change(is_follow_up: bool, change: impl Fn(&Bed)) -> (Bed, bool) {
    let (bed, changed) = (bed(), Gate::default());
    bed.write("~/.pi/agent/AGENTS.md", "The old rule.");
    bed.pi_extension("ready", r#"pi.on("session_start", () => process.getBuiltinModule("fs").appendFileSync(`${process.env.HOME}/starts`, "x"));"#);
    bed.rule(|request| request.is_pis().then(|| say("an answer")));
    let first = is_follow_up.then(|| agent("pi:pi", "one"));
    let second = if is_follow_up { message("two").after("an answer") } else { agent("pi:pi", "two") };
    bed.claude(first.into_iter().chain([second.behind(&changed)]));
    let session = bed.start_headless("have pi do it", &[]);
    changed.await_arrival();
    eventually("pi is warm", || bed.path("~/starts").exists());
    assert_eq!(bed.pi_requests().len(), usize::from(is_follow_up));

    change(&bed);
    changed.open();

    session.wait().success();
    let was_reused = bed.read("~/starts") == "x";
    (bed, was_reused)
}

#[test]
fn the_spare_and_an_agents_idle_pi_are_used_when_nothing_changed() {
    for is_follow_up in [false, true] {
        let (bed, was_reused) = with_change(is_follow_up, |_| {});
        assert!(was_reused);
        assert_signed(&bed.reports().pop().unwrap(), "an answer", MODEL);
    }
}

#[test]
fn changed_instructions_and_extensions_are_seen() {
    for is_follow_up in [false, true] {
        let (bed, _) = with_change(is_follow_up, |bed| bed.write("~/.pi/agent/AGENTS.md", "The new rule."));
        assert_has(&bed.last_pi_request().system(), "The new rule.");
        assert_lacks(&bed.last_pi_request().system(), "The old rule.");
    }
    let (bed, _) = with_change(false, |bed| bed.pi_extension("deploy", crate::DEPLOY_TOOL));
    assert!(bed.last_pi_request().tools().contains(&"deploy"));
}

#[test]
fn changed_credentials_models_and_settings_are_seen() {
    let credentials = json!({"mock": {"type": "api_key", "key": "the-new-key"}});
    let (bed, _) = with_change(true, |bed| bed.merge_json("~/.pi/agent/auth.json", credentials.clone()));
    assert_eq!(bed.last_pi_request().authorization, "Bearer the-new-key");

    let unpriced = json!({"providers": {"mock": {"models": [{"id": "kimi-k2"}]}}});
    let (bed, _) = with_change(false, |bed| bed.merge_json("~/.pi/agent/models.json", unpriced.clone()));
    assert_has(&bed.report(), "cost unknown");

    let (bed, _) = with_change(false, |bed| {
        bed.pi_settings(json!({"defaultProvider": "other", "defaultModel": "glm-5"}))
    });
    assert_signed(&bed.report(), "an answer", "other/glm-5");
}

#[test]
fn a_spare_in_another_directory_is_not_used() {
    let bed = bed();
    bed.commit_all();
    bed.pi([say("ok")]);
    bed.claude([call(
        "Agent",
        json!({"subagent_type": "pi:pi", "description": "d", "prompt": "work", "isolation": "worktree"}),
    )
    .delayed(2000)]);

    bed.headless("have pi do it", &[]).success();

    assert_has(&bed.last_pi_request().system(), ".claude/worktrees/agent-");
}

#[test]
fn idle_pis_are_capped_and_make_no_request() {
    let (bed, counted) = (bed(), Gate::default());
    bed.plugin_settings(json!({"max_idle": 1}));
    let nudge = r#"pi.on("agent_settled", () => void setTimeout(() => pi.sendMessage({ customType: "nudge", content: "again" }, { triggerTurn: true }), 300));"#;
    bed.pi([say("first answer"), say("second answer")]);
    bed.claude([
        agent("pi:pi", "one"),
        agent("pi:scout", "two").after("first answer"),
        say("bye").after("second answer").behind(&counted),
    ]);
    let session = bed.start_headless("go", &[]);
    counted.await_arrival();
    eventually("one idle pi is left", || bed.processes_named("pi").len() == 1);
    counted.open();
    session.wait().success();

    bed.pi_extension("nudge", nudge);
    bed.pi([say("third answer")]);
    bed.claude([agent("pi:pi", "three"), say("bye").after("third answer").delayed(2000)]);
    bed.headless("go", &[]).success();

    assert_eq!(bed.pi_requests().len(), 3);
}

#[test]
fn while_pi_is_unused_no_process_of_ours_runs() {
    let (bed, looked) = (bed(), Gate::default());
    bed.claude([
        call("Read", json!({"file_path": bed.path("none")})),
        say("done").delayed(1000).wait(&looked),
    ]);
    let session = bed.start_headless("fix the pipeline", &[]);
    looked.await_arrival();

    bed.assert_nothing_left();

    looked.open();
    session.wait().success();
    assert_lacks(&bed.told_claude(), "mcp__pi__pi_progress\n");
    assert!(!bed.path("~/.local/state/pi-bridge").exists());
}
