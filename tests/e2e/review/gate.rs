//! The review gate.

use super::*;

fn gated_project() -> Bed {
    let bed = changed_project();
    bed.plugin_settings(json!({ "review_gate": true }));
    bed.allow(&["Write"]);
    bed
}

fn writes(bed: &Bed, name: &str) -> Reply {
    call("Write", json!({ "file_path": bed.path(name), "content": format!("content of {name}\n") }))
}

#[test]
fn findings_in_a_turns_changes_send_claude_back_until_pi_approves() {
    let bed = gated_project();
    bed.claude([writes(&bed, "first"), say("Done."), writes(&bed, "fix"), say("Fixed.")]);
    bed.pi([objects_to("Wrong word"), approves()]);

    bed.headless("go", &[]).success();

    assert_has(&bed.told_claude(), "Wrong word");
    assert_eq!(bed.pi_requests().len(), 2);
    ["content of first", "content of fix"].iter().for_each(|part| assert_has(&last_prompt(&bed), part));
    assert_lacks(&last_prompt(&bed), "CHANGED");
    assert_eq!(bed.requests(Request::is_main_loops).len(), 4);
}

#[test]
fn nothing_is_reviewed_when_the_turn_changed_nothing_or_the_gate_is_off() {
    let bed = gated_project();
    bed.claude([say("Just talking.")]);
    bed.headless("hello", &[]).success();

    bed.plugin_settings(json!({ "review_gate": false }));
    bed.claude([writes(&bed, "first"), say("Done.")]);
    bed.headless("go", &[]).success();

    assert_eq!((bed.pi_requests().len(), bed.requests(Request::is_main_loops).len()), (0, 3));
}

#[test]
fn a_reviewer_that_is_never_content_cannot_hold_claude_for_ever() {
    let bed = gated_project();
    bed.rule(|request| request.is_pis().then(|| objects_to("Still wrong")));
    bed.claude(["a", "b", "c", "d"].into_iter().flat_map(|name| [writes(&bed, name), say("Done.")]));
    let tui = bed.tui(&[]);

    tui.enter("go");

    assert_has(&tui.wait_for("findings remain after 2 rounds"), "[high] Still wrong");
    assert_lacks(&tui.wait_for("✻"), "background agent");
    assert_eq!(bed.pi_requests().len(), 3);
    assert!(!bed.path("d").exists());
}

#[test]
fn a_failure_of_pi_is_told_once() {
    let bed = gated_project();
    bed.claude([writes(&bed, "first"), say("Done."), say("The gate failed.")]);
    bed.pi([error(401, "bad key")]);

    bed.headless("go", &[]).success();

    assert_has(&bed.told_claude(), "The review gate could not review");
    assert_has(&bed.told_claude(), "bad key");
    assert_eq!((bed.pi_requests().len(), bed.requests(Request::is_main_loops).len()), (1, 3));
}

#[test]
fn a_45_second_review_outlasts_the_hooks_budget_in_the_gate_and_in_a_command() {
    let (gated, asked) = (gated_project(), changed_project());
    gated.claude([writes(&gated, "first"), say("Done.")]);
    [&gated, &asked].iter().for_each(|bed| bed.pi([objects_to("Worth the wait").delayed(45_000)]));

    let sessions = [gated.start_headless("go", &[]), asked.start_headless("/pi:review", &[])];

    let [_, command] = sessions.map(|session| session.wait_up_to(4 * PATIENCE).success());
    assert_has(&gated.told_claude(), "Worth the wait");
    assert_has(&command, "Worth the wait");
}

#[test]
fn the_gate_writes_nothing_to_the_repository_and_names_a_large_file() {
    let bed = gated_project();
    bed.allow(&["Bash", "Write"]);
    bed.write("large.bin", "x".repeat(3 << 20));
    let objects = bed.git(&["count-objects"]);
    bed.claude([
        writes(&bed, "first"),
        call("Bash", json!({ "command": "echo more >> large.bin" })),
        say("Done."),
    ]);
    bed.pi([approves()]);

    bed.headless("go", &[]).success();

    ["content of first", "b/large.bin"].iter().for_each(|part| assert_has(&last_prompt(&bed), part));
    assert_eq!(bed.git(&["count-objects"]), objects);
    let snapshots = bed.path("~/.local/state/pi-bridge/snapshots");
    eventually("the snapshots are gone", || std::fs::read_dir(&snapshots).unwrap().next().is_none());
}
