//! Several models, and several shards.

use super::*;

#[test]
fn a_panel_runs_at_once_puts_shared_findings_first_and_outlives_a_member() {
    let (harness, both_asked) = (changed_project(), Gate::default());
    let kimis = [finding("critical", "Lost data", "app.py", 1), finding("low", "Null user", "app.py", 3)];
    harness.pi_on("kimi-k2", [objects(&kimis).behind(&both_asked)]);
    harness.pi_on(
        "glm-5",
        [objects(&[finding("medium", "The user may be null", "./app.py", 4)]).open(&both_asked)],
    );
    harness.pi_on("unpriced", [error(401, "bad key")]);

    let report = harness.bridge(&["review", "--models", "kimi-k2, glm-5,unpriced"]).success();

    assert_has(
        &report,
        "1. [medium] The user may be null\n   app.py:4, confidence 90%\n   found by: mock/kimi-k2, other/glm-5",
    );
    assert_has(&report, "Also reported as: Null user (app.py:3)\n\n2. [critical] Lost data");
    assert_has(&report, "other/unpriced failed: ");
}

#[test]
fn shards_share_out_the_files_and_a_failed_shard_is_no_approval() {
    let harness = changed_project();
    harness.write("other.py", "OTHER\n");
    harness.pi_for("+CHANGED", [approves()]);
    harness.pi_for("+OTHER", [error(401, "bad key")]);

    let review = harness.bridge(&["review", "--shards", "2"]);

    assert_failed(&review.stdout, "incomplete");
    assert_has(&review.stdout, "shard 2 failed");
    assert_eq!(review.code, Some(1));
    assert_eq!(harness.pi_requests().iter().filter(|request| request.heard().contains("+OTHER")).count(), 1);
}

#[test]
fn a_diff_too_large_for_the_model_is_split_unasked_and_arrives_whole() {
    let harness = crate::harness();
    let small = json!([{ "id": "small", "contextWindow": 40_000 }]);
    harness.merge_json("~/.pi/agent/models.json", json!({ "providers": { "other": { "models": small } } }));
    harness.write(
        "big.txt",
        (0..5000).map(|number| format!("line {number} of the big file\n")).collect::<String>(),
    );
    always_approve(&harness);

    let report = harness.bridge(&["review", "--model", "small"]).success();

    assert_has(&report, "split into 3 shards");
    let prompts: Vec<_> =
        harness.pi_requests().iter().map(|request| request.user_messages().remove(0)).collect();
    assert!(prompts.iter().all(|prompt| prompt.len() < 64_000));
    assert_eq!(prompts.concat().matches(" of the big file\n").count(), 5000);
}
