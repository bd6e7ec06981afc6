//! `pi-bridge race`.

use super::*;

#[test]
fn writers_start_from_the_users_state_and_leave_patches_that_apply() {
    let bed = busy_project();
    let before = state(&bed);
    let everything =
        "cat app.txt staged.txt untracked.txt > seen.txt; printf '\\0\\1' > new.bin; rm staged.txt";
    bed.pi_on(
        "kimi-k2",
        [runs(&format!("{everything}; git add -A; git commit -m mine")), say("Kimi did it.")],
    );
    bed.pi_on("glm-5", [writes("app.txt", "half\n"), error(401, "bad key")]);

    let report = bed.bridge(&RACE).success();

    assert_eq!(state(&bed), before);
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
    patches(&report).iter().for_each(|patch| apply(&bed, patch));
    assert_eq!(
        [bed.read("seen.txt"), bed.read("new.bin"), bed.read("app.txt")],
        ["unstaged\nstaged\nuntracked\n", "\0\x01", "half\n"]
    );
    assert_eq!(bed.bridge(&["result"]).success(), report);
    bed.assert_nothing_left();
}

#[test]
fn a_check_ranks_the_candidates_and_adds_nothing_to_their_patches() {
    let bed = busy_project();
    bed.pi_on("kimi-k2", [writes("app.txt", "wrong\n"), say("Done.")]);
    bed.pi_on("glm-5", [writes("app.txt", "right\n"), say("Done.")]);
    let check = "touch built; sleep 600 & cat app.txt; grep -q right app.txt";

    let report = bed.bridge(&[&RACE[..], &["--json", "--check", check]].concat()).json();

    let [first, second] = [0, 1].map(|at| &report["candidates"][at]);
    assert_eq!((&first["model"], &first["check"]["passed"]), (&json!("other/glm-5"), &json!(true)));
    assert_eq!(second["check"]["result"], "failed (exit 1)");
    assert_eq!(bed.read(second["check"]["log"].as_str().unwrap()), "wrong\n");
    assert_lacks(&bed.read(first["patch"].as_str().unwrap()), "built");
    bed.assert_nothing_left();
}

#[test]
fn a_race_that_nobody_wins_fails_and_cleans_up_even_with_no_commits() {
    let bed = crate::bed();
    let before = state(&bed);
    bed.rule(|_| Some(error(401, "bad key")));

    let race = bed.bridge(&RACE);

    assert_failed(&race.stdout, "no model finished");
    assert_eq!((race.code, state(&bed)), (Some(1), before));
}

#[test]
fn a_read_only_race_shows_the_answers_side_by_side() {
    let bed = crate::bed();
    bed.pi_on("kimi-k2", [say("It is the cache.")]);
    bed.pi_on("glm-5", [say("It is the clock.")]);

    let report = bed.bridge(&["race", "--models", "kimi-k2,glm-5", "why?"]).success();

    assert_has(&report, "#1 mock/kimi-k2   #2 other/glm-5\nIt is the cache.  It is the clock.");
    assert!(!bed.last_pi_request().tools().contains(&"write"));
    assert_has(&bed.bridge(&["race", "--models", "glm-5", "why?"]).stderr, "two models or more");
}

#[test]
fn ctrl_c_and_a_crash_save_the_patches_and_remove_the_copies() {
    for (signal, code) in [(Signal::INT, Some(130)), (Signal::KILL, None)] {
        let bed = busy_project();
        let (before, await_writes) = (state(&bed), start_and_stall(&bed));
        let race = bed.spawn(&mut bed.bridge_command(&RACE), "");
        await_writes();
        assert_eq!(state(&bed).0[0].replace("!! .claude/\n", ""), before.0[0]);

        bed.process("race").signal(signal);

        assert_eq!(race.wait().code, code);
        assert_salvaged(&bed, &before);
        bed.assert_nothing_left();
    }
}

#[test]
fn a_copy_whose_patch_cannot_be_saved_stays() {
    let bed = busy_project();
    let status = bed.git(&["status", "--porcelain"]);
    bed.pi_on("kimi-k2", [runs("echo precious > work.txt; rm ../*-1.index"), say("Done.")]);
    bed.pi_on("glm-5", [say("Nothing to do.")]);

    let report = bed.bridge(&RACE).success();

    bed.assert_nothing_left();
    let kept = report.split("The work stays in ").nth(1).and_then(|rest| rest.lines().next()).expect(&report);
    assert_eq!(bed.read(&format!("{kept}/work.txt")), "precious\n");
    assert_eq!(bed.git(&["status", "--porcelain"]), status);
}
