//! `/pi:rescue` and `/pi:parallel-rescue`.

use super::*;

#[test]
fn a_rescue_goes_straight_to_pi_under_the_users_rules_and_can_be_resumed() {
    let harness = busy_project();
    harness.allow(&["Write"]);
    harness.deny(&["Edit(./locked.txt)"]);
    harness.pi([
        writes("locked.txt", "no"),
        writes("app.txt", "fixed\n"),
        say("Fixed."),
        say("Tested.\nIn detail."),
    ]);
    let task = "it's \"broken\" with --force;\nfix `it`";

    let report = harness.slash(&format!("/pi:rescue --model glm-5 --effort high {task}")).success();
    let summary = harness.slash("/pi:rescue --resume now test it --out-file out.md").success();

    assert_has(&report, "Fixed.\n\npi usage");
    assert_eq!((harness.read("app.txt").as_str(), harness.path("locked.txt").exists()), ("fixed\n", false));
    let request = harness.last_pi_request();
    assert_eq!(request.user_messages(), [task, "now test it"]);
    assert_eq!((request.model(), &request.body["reasoning_effort"]), ("glm-5", &json!("high")));
    assert_lacks(&summary, "In detail.");
    assert_signed(harness.read("out.md").trim_end(), "Tested.\nIn detail.", "other/glm-5");
    assert_eq!(harness.requests(|request| !request.is_pis()).len(), 0);
}

#[test]
fn a_headless_session_waits_for_a_background_rescue() {
    let harness = crate::harness();
    harness.pi([say("Later.")]);

    assert_has(&harness.slash("/pi:rescue --background look").success(), "Later.");
}

#[test]
fn a_wrong_line_is_refused_with_its_cause() {
    let harness = crate::harness();
    for (line, cause) in [
        ("/pi:rescue", "there is no task"),
        ("/pi:rescue --modle x go", "--model"),
        ("/pi:rescue --resume go", "no pi task to resume"),
        ("/pi:rescue --race a,b --model c go", "cannot be used with"),
        ("/pi:parallel-rescue one two", "put each task in quotes"),
    ] {
        let refusal = harness.slash(line);
        assert_has(&refusal.stdout, cause);
        assert_ne!(refusal.code, Some(0), "{line}");
    }
}

#[test]
fn racers_edit_their_copies_with_no_extra_prompt() {
    for mode in ["acceptEdits", "auto"] {
        let harness = busy_project();
        let before = state(&harness);
        harness.pi_on("kimi-k2", [writes("app.txt", "wrong\n"), say("Done.")]);
        harness.pi_on("glm-5", [writes("app.txt", "right\n"), say("Done.")]);
        let tui = harness.tui(&["--permission-mode", mode]);

        tui.enter("/pi:rescue --race kimi-k2,glm-5 --check \"grep -q right app.txt\" fix it");

        let screen = tui.wait_for("best first");
        assert_eq!(state(&harness), before);
        apply(&harness, &patches(&screen)[0]);
        assert_eq!(harness.read("app.txt"), "right\n");
        // Auto mode has its classifier look over any subagent that has written.
        let is_classifiers = |request: &Request| {
            mode == "auto" && (request.is_for_verdict() || request.heard().contains("<severity>"))
        };
        assert_eq!(
            harness.requests(|request| !request.is_pis() && !is_classifiers(request)).len(),
            0,
            "{mode}"
        );
    }
}

#[test]
fn a_file_under_a_read_rule_is_in_no_copy() {
    let harness = busy_project();
    harness.write("secrets/key", "SECRET key\n");
    harness.write("secrets/old", "SECRET that moves\n");
    harness.commit_all();
    harness.git(&["mv", "secrets/old", "moved"]);
    harness.write(".env", "SECRET=1\n");
    harness.allow(&["Bash", "Write"]);
    harness.deny(&["Read(./.env)", "Read(./secrets/**)"]);
    harness.pi_on("kimi-k2", [call("bash", json!({ "command": "grep -r '' .; git log -p" })), say("Done.")]);
    harness.pi_on("glm-5", [writes("app.txt", "fixed\n"), say("Done.")]);

    let report = harness.slash("/pi:rescue --race kimi-k2,glm-5 fix it").success();

    let heard: String = harness.pi_requests().iter().map(Request::heard).collect();
    assert_has(&heard, "untracked.txt:untracked");
    assert_lacks(&heard, "SECRET");
    assert_has(&report, "as likely to hold secrets: .env, secrets/key, moved");
    apply(&harness, &patches(&report)[0]);
    assert_eq!(harness.read("secrets/key"), "SECRET key\n");
}

#[test]
fn parallel_tasks_run_at_once_each_in_its_own_copy() {
    let (harness, both_began) = (busy_project(), Gate::default());
    let before = state(&harness);
    harness.allow(&["Write"]);
    harness.pi_for("it's a", [writes("a.txt", "a\n").behind(&both_began), say("Wrote a.")]);
    harness.pi_for("say \"b\"", [writes("b.txt", "b\n").open(&both_began), say("Wrote b.")]);

    let report = harness.slash(r#"/pi:parallel-rescue "it's a" "say \"b\"""#).success();

    assert_eq!(state(&harness), before);
    assert_eq!(report.matches("1 file +1 -0").count(), 2, "{report}");
    assert_has(&report, "## #1 it's a\n\nWrote a.");
    patches(&report).iter().for_each(|patch| apply(&harness, patch));
    assert_eq!(harness.read("a.txt") + &harness.read("b.txt"), "a\nb\n");
}

#[test]
fn escape_and_the_death_of_claude_code_save_the_patches_and_remove_the_copies() {
    for is_killed in [true, false] {
        let harness = busy_project();
        harness.allow(&["Write"]);
        let (before, await_writes) = (state(&harness), start_and_stall(&harness));
        let line = "/pi:rescue --race kimi-k2,glm-5 fix it";

        if is_killed {
            let session = harness.start_headless(line, &[]);
            await_writes();
            session.kill();
        } else {
            let tui = harness.tui(&[]);
            tui.enter(line);
            await_writes();
            tui.press("Escape");
        }

        assert_salvaged(&harness, &before);
    }
}

#[test]
fn a_background_rescue_asks_the_user_before_it_writes() {
    let harness = busy_project();
    harness.pi([writes("new.txt", "new\n"), say("Wrote it.")]);
    let tui = harness.tui(&[]);

    tui.enter("/pi:rescue --background write it");
    tui.wait_for("Do you want");
    assert!(!harness.path("new.txt").exists());
    tui.accept("Do you want");

    tui.wait_for("Wrote it.");
    assert_eq!(harness.read("new.txt"), "new\n");
}
