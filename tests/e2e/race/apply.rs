//! `apply` in the terminal.

use super::*;

#[test]
fn it_takes_the_winner_a_number_or_an_earlier_race_and_never_half_a_patch() {
    let harness = busy_project();
    assert_has(&harness.bridge(&["apply"]).stderr, "no race with patches");
    racers(&harness, runs("echo wrong > app.txt; echo x > extra.txt"), writes("app.txt", "right  \n"));
    let first = race(&harness, &["--check", "grep right app.txt", "--json"]).json();
    let id = first["id"].as_str().unwrap();
    harness.git(&["config", "apply.whitespace", "fix"]);
    harness.write("deep/file", "");
    let index = harness.git(&["diff", "--cached"]);

    let applied =
        harness.run(harness.bridge_command(&["apply"]).current_dir(harness.path("deep")), "").success();

    assert_has(&applied, "-unstaged\n+right");
    assert_eq!((harness.read("app.txt").as_str(), harness.git(&["diff", "--cached"])), ("right  \n", index));
    assert_has(&harness.bridge(&["apply"]).success(), "already have #1");
    let conflict = harness.bridge(&["apply", "#2"]);
    ["Nothing was changed", "app.txt: patch does not apply"]
        .iter()
        .for_each(|part| assert_has(&conflict.stderr, part));
    assert_eq!((conflict.code, harness.path("extra.txt").exists()), (Some(1), false));
    assert_has(&harness.bridge(&["apply", "3"]).stderr, "only 2 candidates");

    racers(&harness, writes("later.txt", "later\n"), runs("true"));
    race(&harness, &[]).success();
    assert_eq!(race(&harness, &["--check", "./missing"]).code, Some(1));
    assert_has(&harness.bridge(&["apply", "2"]).stderr, "has no patch");
    assert_has(&harness.bridge(&["apply"]).success(), "+later");
    harness.write("app.txt", "unstaged\n");
    harness.bridge(&["apply", "2", "--run", &id[..6].to_uppercase()]).success();
    assert_eq!(harness.read("app.txt") + &harness.read("extra.txt"), "wrong\nx\n");

    // As 0.1.0 left a race that had ended.
    harness.merge_json(&format!("~/.local/state/pi-bridge/races/{id}/race.json"), json!({"results": null}));
    assert_has(&harness.bridge(&["apply", "--run", id]).stderr, &format!("`result {id}` shows its report"));
}
