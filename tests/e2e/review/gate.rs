//! The review gate.

use super::*;

fn gated_project() -> Harness {
    let harness = changed_project();
    harness.plugin_settings(json!({ "review_gate": true }));
    harness.allow(&["Write"]);
    harness
}

fn writes(harness: &Harness, name: &str) -> Reply {
    call("Write", json!({ "file_path": harness.path(name), "content": format!("content of {name}\n") }))
}

#[test]
fn findings_in_a_turns_changes_send_claude_back_until_pi_approves() {
    let harness = gated_project();
    harness.claude([writes(&harness, "first"), say("Done."), writes(&harness, "fix"), say("Fixed.")]);
    harness.pi([objects_to("Wrong word"), approves()]);

    harness.headless("go", &[]).success();

    assert_has(&harness.told_claude(), "Wrong word");
    assert_eq!(harness.pi_requests().len(), 2);
    ["content of first", "content of fix"].iter().for_each(|part| assert_has(&last_prompt(&harness), part));
    assert_lacks(&last_prompt(&harness), "CHANGED");
    assert_eq!(harness.requests(Request::is_main_loops).len(), 4);
}

#[test]
fn nothing_is_reviewed_when_the_turn_changed_nothing_or_the_gate_is_off() {
    let harness = gated_project();
    harness.claude([say("Just talking.")]);
    harness.headless("hello", &[]).success();

    harness.plugin_settings(json!({ "review_gate": false }));
    harness.claude([writes(&harness, "first"), say("Done.")]);
    harness.headless("go", &[]).success();

    assert_eq!((harness.pi_requests().len(), harness.requests(Request::is_main_loops).len()), (0, 3));
}

#[test]
fn a_reviewer_that_is_never_content_cannot_hold_claude_for_ever() {
    let harness = gated_project();
    harness.rule(|request| request.is_pis().then(|| objects_to("Still wrong")));
    harness.claude(["a", "b", "c", "d"].into_iter().flat_map(|name| [writes(&harness, name), say("Done.")]));
    let tui = harness.tui(&[]);

    tui.enter("go");

    assert_has(&tui.wait_for("findings remain after 2 rounds"), "[high] Still wrong");
    assert_lacks(&tui.wait_for("✻"), "background agent");
    assert_eq!(harness.pi_requests().len(), 3);
    assert!(!harness.path("d").exists());
}

#[test]
fn a_failure_of_pi_is_told_once() {
    let harness = gated_project();
    harness.claude([writes(&harness, "first"), say("Done."), say("The gate failed.")]);
    harness.pi([error(401, "bad key")]);

    harness.headless("go", &[]).success();

    assert_has(&harness.told_claude(), "The review gate could not review");
    assert_has(&harness.told_claude(), "bad key");
    assert_eq!((harness.pi_requests().len(), harness.requests(Request::is_main_loops).len()), (1, 3));
}

#[test]
fn a_45_second_review_outlasts_the_hooks_budget_in_the_gate_and_in_a_command() {
    let (gated, asked) = (gated_project(), changed_project());
    gated.claude([writes(&gated, "first"), say("Done.")]);
    [&gated, &asked].iter().for_each(|harness| harness.pi([objects_to("Worth the wait").delayed(45_000)]));

    let sessions = [gated.start_headless("go", &[]), asked.start_headless("/pi:review", &[])];

    let [_, command] = sessions.map(|session| session.wait_up_to(4 * PATIENCE).success());
    assert_has(&gated.told_claude(), "Worth the wait");
    assert_has(&command, "Worth the wait");
}

#[test]
fn the_gate_writes_nothing_to_the_repository_and_names_a_large_file() {
    let harness = gated_project();
    harness.allow(&["Bash", "Write"]);
    harness.write("large.bin", "x".repeat(3 << 20));
    let objects = harness.git(&["count-objects"]);
    harness.claude([
        writes(&harness, "first"),
        call("Bash", json!({ "command": "echo more >> large.bin" })),
        say("Done."),
    ]);
    harness.pi([approves()]);

    harness.headless("go", &[]).success();

    ["content of first", "b/large.bin"].iter().for_each(|part| assert_has(&last_prompt(&harness), part));
    assert_eq!(harness.git(&["count-objects"]), objects);
    let snapshots = harness.path("~/.local/state/pi-bridge/snapshots");
    eventually("the snapshots are gone", || std::fs::read_dir(&snapshots).unwrap().next().is_none());
}
