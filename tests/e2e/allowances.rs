//! What all runs share: the day's cap, and a model's quota.

use crate::harness;
use ::harness::*;

#[test]
fn the_days_cap_counts_running_and_ended_runs_of_every_project() {
    let harness = harness();
    harness.plugin_settings(json!({"max_dollars_per_day": 0.005}));
    let gate = Gate::default();
    harness.pi_for("slow", [call("ls", json!({})), call("ls", json!({})).behind(&gate), say("never")]);
    harness.pi_for("quick", [say("paid for")]);
    let slow = harness.spawn(&mut harness.bridge_command(&["run", "slow"]), "");
    gate.await_arrival();
    harness.write("~/other/file", "");
    harness.run(harness.bridge_command(&["run", "quick"]).current_dir(harness.path("~/other")), "").success();

    gate.open();

    assert_has(&slow.wait().stderr, "cap of $0.0050 (max_dollars_per_day)");
    assert_failed(&harness.delegate("more"), "max_dollars_per_day");
    assert_eq!(harness.pi_requests().len(), 3);
}

#[test]
fn a_model_that_is_out_of_quota_is_passed_over_until_it_resets() {
    let harness = harness();
    harness.pi_settings(json!({"retry": {"maxRetries": 1}}));
    harness.pi_on(
        "kimi-k2",
        [error(429, "slow down").retry_after(3600), error(429, "slow down").retry_after(3600)],
    );
    harness.pi_on("glm-5", [say("one"), say("two")]);
    let run = |fallbacks| harness.bridge(&["run", "--fallback-models", fallbacks, "work"]);
    let asked_first = || harness.requests(|request| request.model() == "kimi-k2").len();
    assert_has(&run("glm").stderr, "fell back to glm");

    let passed_over = run("nonesuch, glm").stderr;
    assert_has(
        &passed_over,
        "passed over mock/kimi-k2 for glm: it ran out of quota, and is tried again in 59m",
    );
    assert_has(&passed_over, "answered by pi, other/glm-5");
    assert_eq!((asked_first(), harness.last_pi_request().user_messages()), (2, vec!["work".to_owned()]));

    for mark in std::fs::read_dir(harness.path("~/.local/state/pi-bridge/quota")).unwrap() {
        std::fs::write(mark.unwrap().path(), r#""2020-01-01T00:00:00Z""#).unwrap();
    }
    harness.pi([say("back")]);
    assert_has(&run("glm").stderr, "answered by pi, mock/kimi-k2");
}
