//! What a plan refuses, and where it stops.

use super::*;

#[test]
fn a_refusal_asks_no_model_and_changes_nothing() {
    let harness = planned(TWO_TASKS);
    harness.write("~/large.md", "a".repeat(3 << 20));
    harness.write("~/latin.md", b"caf\xe9");
    for (args, cause) in [
        (&["exec"][..], "Unfinished: docs/plans/2027-01-02-letters.md"),
        (&["exec", "2027-01-02-letters"], "Add --write"),
        (&["exec", "missing.md", "--write"], "no plan at missing.md"),
        (&["exec", "docs", "--write"], "not a file"),
        (&["exec", "~/large.md", "--write"], "limit of 2 MiB"),
        (&["exec", "~/latin.md", "--write"], "not UTF-8"),
        (&["exec", PLAN, "--write", "--check", " "], "--check is empty"),
        (&["exec", PLAN, "--write", "--check", "./missing"], "--no-preflight"),
        (&["exec", PLAN, "--write", "--escalate", "nonesuch"], "nonesuch"),
    ] {
        assert_has(&failure(harness.bridge(args)), cause);
    }
    harness.write(".git/index.lock", "");
    assert_has(&failure(exec(&harness, &[])), "index.lock");
    harness.write("app.txt", "edited");
    assert_has(&failure(exec(&harness, &[])), "plan's commits: app.txt");

    assert_eq!(harness.pi_requests().len(), 0);
    assert_eq!(harness.git(&["branch"]), "* main\n");
    assert_eq!(harness.read(PLAN), TWO_TASKS);
}

#[test]
fn it_stops_when_a_model_drops_a_commit_or_leaves_the_branch() {
    let harness = planned(TWO_TASKS);
    on_task(&harness, 1, [writes("a.txt", "a"), say("Done.")]);
    on_task(
        &harness,
        2,
        [runs("git commit --amend -m mine"), say("Done."), runs("git switch main"), say("Done.")],
    );

    assert_failed(&failure(exec(&harness, &[])), "has lost its commit");
    assert_failed(&failure(exec(&harness, &[])), "no longer plan-letters");

    assert_eq!(harness.git(&["rev-list", "--count", "main"]), "1\n");
}

#[test]
fn a_provider_that_stays_down_ends_the_plan_in_any_folder() {
    let harness = planned(TWO_TASKS);
    harness.write("~/outside.md", "# From elsewhere\n\n- [ ] one\n");
    std::fs::remove_file(harness.path(PLAN)).unwrap();
    harness.pi(vec![error(400, "no such luck"); 3]);
    harness.pi([runs("touch 'a *b' ../c"), say("Done.")]);
    let args = ["exec", "~/outside.md", "--write", "--tasks-only"];
    let start = || harness.run(harness.bridge_command(&args).current_dir(harness.path("docs")), "");

    let failed = start();

    assert_failed(&failed.stdout, "no such luck");
    assert_lacks(&failed.stdout, "follow-up");
    assert_has(&start().success(), "1 of 1 task done in plans/2");
    assert_clean(&harness);
    assert_has(&harness.read("~/outside.md"), "[ ]");
}

#[test]
fn the_caps_cover_the_whole_plan() {
    let harness = planned(TWO_TASKS);
    on_task(&harness, 1, [writes("a.txt", "a"), say("Done.")]);

    let report = failure(exec(&harness, &["--max-dollars", "0.003"]));

    assert_failed(&report, "the plan reached its cap of $0.0030");
    assert_eq!(subjects(&harness), ["Task 1: Write a"]);
    assert_eq!(harness.pi_requests().len(), 2);
    on_task(&harness, 2, [say("Hm").stall()]);
    assert_failed(&failure(exec(&harness, &["--max-minutes", "0.1"])), "the plan reached its cap of 6.0s");

    harness.git(&["switch", "--quiet", "main"]);
    harness.write(PLAN, TWO_TASKS);
    assert_has(&failure(exec(&harness, &[])), "begun on the branch plan-letters");
}

#[test]
fn one_plan_runs_at_a_time_and_cancel_stops_it_even_in_a_commit() {
    let harness = planned(TWO_TASKS);
    git_hook(&harness, "pre-commit", "[ -e .git/held ] || { touch .git/held; sleep 600; }");
    script_both_tasks(&harness);
    let running = harness.spawn(&mut harness.bridge_command(&["exec", PLAN, "--write"]), "");
    eventually("the hook runs", || harness.path(".git/held").exists());

    assert_has(&failure(exec(&harness, &[])), "already being carried out");
    harness.bridge(&["cancel"]).success();

    assert!(failure(running.wait()).starts_with("pi stopped:"));
    assert_eq!(harness.read(PLAN), TWO_TASKS);
    on_task(&harness, 1, [say("It is there.")]);
    exec(&harness, &["--tasks-only"]).success();
    assert_eq!(subjects(&harness).len(), 2);
    assert_clean(&harness);
    harness.assert_nothing_left();
}
