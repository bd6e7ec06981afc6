//! `--fix`.

use super::*;

const VERDICTS: &str = "1. fixed: the word is mended.\n2. left: line 1 is right as it is.";

fn script(harness: &Harness) {
    let findings = [finding("high", "Wrong word", "app.py", 3), finding("low", "Imagined", "app.py", 1)];
    let edit = json!({ "path": "app.py", "edits": [{ "oldText": "CHANGED", "newText": "MENDED" }] });
    harness.pi([objects(&findings), call("edit", edit), say(VERDICTS)]);
}

#[test]
fn in_the_terminal_it_needs_write_and_runs_only_on_findings() {
    let harness = changed_project();
    assert_has(&harness.bridge(&["review", "--fix"]).stderr, "Add --write");
    script(&harness);

    let report = harness.bridge(&["review", "--fix", "--write"]).success();

    ["check each one", "1. [high] Wrong word", "2. [low] Imagined"]
        .iter()
        .for_each(|part| assert_has(&last_prompt(&harness), part));
    assert_has(&report, &format!("## The fixes\n\n{VERDICTS}"));
    assert_has(&harness.read("app.py"), "MENDED");
    assert_eq!(harness.bridge(&["result"]).success(), report);
    harness.pi([approves(), objects_to("Again"), error(401, "bad key")]);
    assert_lacks(&harness.bridge(&["review", "--fix", "--write"]).success(), "The fixes");
    let failed = harness.bridge(&["review", "--fix", "--write"]);
    ["[high] Again", "bad key"].iter().for_each(|part| assert_has(&failed.stdout, part));
    assert_eq!(failed.code, Some(1));
}

#[test]
fn in_auto_mode_it_goes_from_the_finding_to_the_fix_and_is_one_entry_in_status() {
    let harness = changed_project();
    harness.permission_mode("auto");
    script(&harness);
    let tui = harness.tui(&[]);

    tui.enter("/pi:review --fix");
    tui.wait_for("The fixes");
    tui.enter("/pi:status");

    assert_has(&harness.read("app.py"), "MENDED");
    let screen = tui.wait_for("0 running");
    ["2. left: line 1", "review of the working tree", "└ ", "fixing the findings"]
        .iter()
        .for_each(|part| assert_has(&screen, part));
}
