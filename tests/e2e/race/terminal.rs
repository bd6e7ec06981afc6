//! `pi-bridge race`.

use super::*;

#[test]
fn writers_start_from_the_users_state_and_leave_patches_that_apply() {
    let harness = busy_project();
    let before = state(&harness);
    let everything =
        "cat app.txt staged.txt untracked.txt > seen.txt; printf '\\0\\1' > new.bin; rm staged.txt";
    harness.pi_on(
        "kimi-k2",
        [runs(&format!("{everything}; git add -A; git commit -m mine")), say("Kimi did it.")],
    );
    harness.pi_on("glm-5", [writes("app.txt", "half\n"), error(401, "bad key")]);

    let report = harness.bridge(&RACE).success();

    assert_eq!(state(&harness), before);
    for part in [
        "MODEL",
        "TIME",
        "$0.0040",
        "3 files +3 -1",
        "1 file +1 -1",
        "Kimi did it.",
        "pi failed: other/glm-5",
    ] {
        assert_has(&report, part);
    }
    patches(&report).iter().for_each(|patch| apply(&harness, patch));
    assert_eq!(
        [harness.read("seen.txt"), harness.read("new.bin"), harness.read("app.txt")],
        ["unstaged\nstaged\nuntracked\n", "\0\x01", "half\n"]
    );
    assert_eq!(harness.bridge(&["result"]).success(), report);
    harness.assert_nothing_left();
}

#[test]
fn a_check_ranks_the_candidates_and_adds_nothing_to_their_patches() {
    let harness = busy_project();
    harness.pi_on("kimi-k2", [writes("app.txt", "wrong\n"), say("Done.")]);
    harness.pi_on("glm-5", [writes("app.txt", "right\n"), say("Done.")]);
    let check = "touch built; sleep 600 & cat app.txt; grep -q right app.txt";

    let report = harness.bridge(&[&RACE[..], &["--json", "--check", check]].concat()).json();

    let [first, second] = [0, 1].map(|at| &report["candidates"][at]);
    assert_eq!((&first["model"], &first["check"]["passed"]), (&json!("other/glm-5"), &json!(true)));
    assert_eq!(second["check"]["result"], "failed (exit 1)");
    assert_eq!(harness.read(second["check"]["log"].as_str().unwrap()), "wrong\n");
    assert_lacks(&harness.read(first["patch"].as_str().unwrap()), "built");
    harness.assert_nothing_left();
}

#[test]
fn a_race_that_nobody_wins_fails_and_cleans_up_even_with_no_commits() {
    let harness = crate::harness();
    let before = state(&harness);
    harness.rule(|_| Some(error(401, "bad key")));

    let race = harness.bridge(&RACE);

    assert_failed(&race.stdout, "no model finished");
    assert_eq!((race.code, state(&harness)), (Some(1), before));
}

#[test]
fn a_read_only_race_shows_the_answers_side_by_side() {
    let harness = crate::harness();
    harness.pi_on("kimi-k2", [say("It is the cache.")]);
    harness.pi_on("glm-5", [say("It is the clock.")]);

    let report = harness.bridge(&["race", "--models", "kimi-k2,glm-5", "why?"]).success();

    assert_has(&report, "#1 mock/kimi-k2   #2 other/glm-5\nIt is the cache.  It is the clock.");
    assert!(!harness.last_pi_request().tools().contains(&"write"));
    assert_has(&harness.bridge(&["race", "--models", "glm-5", "why?"]).stderr, "two models or more");
}

#[test]
fn ctrl_c_and_a_crash_save_the_patches_and_remove_the_copies() {
    for (signal, code) in [(Signal::INT, Some(130)), (Signal::KILL, None)] {
        let harness = busy_project();
        let (before, await_writes) = (state(&harness), start_and_stall(&harness));
        let race = harness.spawn(&mut harness.bridge_command(&RACE), "");
        await_writes();
        assert_eq!(state(&harness).0[0].replace("!! .claude/\n", ""), before.0[0]);

        harness.process("race").signal(signal);

        assert_eq!(race.wait().code, code);
        assert_salvaged(&harness, &before);
        harness.assert_nothing_left();
    }
}

#[test]
fn a_copy_whose_patch_cannot_be_saved_stays() {
    let harness = busy_project();
    let status = harness.git(&["status", "--porcelain"]);
    harness.pi_on("kimi-k2", [runs("echo precious > work.txt; rm ../*-1.index"), say("Done.")]);
    harness.pi_on("glm-5", [say("Nothing to do.")]);

    let report = harness.bridge(&RACE).success();

    harness.assert_nothing_left();
    let kept = report.split("The work stays in ").nth(1).and_then(|rest| rest.lines().next()).expect(&report);
    assert_eq!(harness.read(&format!("{kept}/work.txt")), "precious\n");
    assert_eq!(harness.git(&["status", "--porcelain"]), status);
}
