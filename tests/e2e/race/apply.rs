//! `apply` in the terminal.

use super::*;

#[test]
fn it_takes_the_winner_a_number_or_an_earlier_race_and_never_half_a_patch() {
    let bed = busy_project();
    assert_has(&bed.bridge(&["apply"]).stderr, "no race with patches");
    racers(&bed, runs("echo wrong > app.txt; echo x > extra.txt"), writes("app.txt", "right  \n"));
    let first = race(&bed, &["--check", "grep right app.txt", "--json"]).json();
    let id = first["id"].as_str().unwrap();
    bed.git(&["config", "apply.whitespace", "fix"]);
    bed.write("deep/file", "");
    let index = bed.git(&["diff", "--cached"]);

    let applied = bed.run(bed.bridge_command(&["apply"]).current_dir(bed.path("deep")), "").success();

    assert_has(&applied, "-unstaged\n+right");
    assert_eq!((bed.read("app.txt").as_str(), bed.git(&["diff", "--cached"])), ("right  \n", index));
    assert_has(&bed.bridge(&["apply"]).success(), "already have #1");
    let conflict = bed.bridge(&["apply", "#2"]);
    ["Nothing was changed", "app.txt: patch does not apply"]
        .iter()
        .for_each(|part| assert_has(&conflict.stderr, part));
    assert_eq!((conflict.code, bed.path("extra.txt").exists()), (Some(1), false));
    assert_has(&bed.bridge(&["apply", "3"]).stderr, "only 2 candidates");

    racers(&bed, writes("later.txt", "later\n"), runs("true"));
    race(&bed, &[]).success();
    assert_eq!(race(&bed, &["--check", "./missing"]).code, Some(1));
    assert_has(&bed.bridge(&["apply", "2"]).stderr, "has no patch");
    assert_has(&bed.bridge(&["apply"]).success(), "+later");
    bed.write("app.txt", "unstaged\n");
    bed.bridge(&["apply", "2", "--run", &id[..6].to_uppercase()]).success();
    assert_eq!(bed.read("app.txt") + &bed.read("extra.txt"), "wrong\nx\n");
}
