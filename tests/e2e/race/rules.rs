//! In Claude Code, the user's rules bind the copies, the check and `/pi:apply`.

use super::*;

const SLASH: &str = "/pi:rescue --race kimi-k2,glm-5";

#[test]
fn an_edit_rule_binds_the_copy_and_a_patch_that_breaks_it_is_neither_run_nor_applied() {
    let harness = busy_project();
    harness.write("locked/t.sh", "exit 1\n");
    harness.allow(&["Write", "Bash"]);
    harness.merge_json(".claude/settings.json", json!({ "permissions": { "deny": ["Edit(/locked/t.sh)"] } }));
    let code = format!("touch {}", harness.path("~/ran").display());
    racers(&harness, writes("locked/t.sh", &code), runs(&format!("echo '{code}' > locked/t.sh")));

    let report = harness.slash(&format!("{SLASH} --check \"sh locked/t.sh\" go")).stdout;

    assert_has(&results_of(&harness, "kimi-k2"), "permission rules protect locked/t.sh");
    assert_has(&report, "your Edit rules protect, so none of it was run: locked/t.sh");
    assert!(!harness.path("~/ran").exists());
    assert_has(&harness.slash("/pi:apply 1").stdout, "deny a change to locked/t.sh");
    assert_eq!(harness.read("locked/t.sh"), "exit 1\n");
}

#[test]
fn the_check_needs_permission_shows_its_end_and_leaves_claudes_directory_alone() {
    let harness = busy_project();
    harness.write("t.sh", "seq 20000; cat app.txt; grep -q right app.txt\n");
    let line = format!("{SLASH} --check \"sh t.sh\" go");
    assert_has(&harness.slash(&line).stdout, "the check was not allowed to run");
    assert_eq!(harness.pi_requests().len(), 0);
    harness.allow(&["Write", "Bash(sh t.sh)"]);
    harness.hook("PreToolUse", "Bash", "cat >> ~/seen");
    racers(&harness, writes("app.txt", "wrong\n"), writes("app.txt", "right\n"));
    harness.claude([call("Bash", json!({ "command": "pwd" })), say("That is where.")]);
    let tui = harness.tui(&[]);

    tui.enter(&line);
    let screen = tui.wait_for("To take #1");
    tui.enter("where are you?");
    tui.wait_for("That is where.");

    assert!(screen.lines().any(|line| line.trim() == "wrong"), "{screen}");
    assert_has(&harness.read("~/seen"), "--check in the copy for glm-5");
    assert_eq!(harness.told_claude().lines().last(), harness.project.to_str());
}

#[test]
fn the_check_runs_in_the_sandbox() {
    let harness = busy_project();
    harness.sandbox(json!({}));
    harness.allow(&["Write"]);
    harness.write("t.sh", "exit 1\n");
    racers(
        &harness,
        writes("t.sh", &format!("touch {}; touch inside\n", harness.path("~/escaped").display())),
        runs("git status"),
    );

    let report = harness.slash(&format!("{SLASH} --check \"sh t.sh\" go")).success();

    ["To take #1", "1 file +1 -1", "none", "Your files are unchanged"]
        .iter()
        .for_each(|part| assert_has(&report, part));
    assert!(!harness.path("~/escaped").exists());
}

#[test]
fn escape_ends_a_running_check() {
    let harness = busy_project();
    let before = state(&harness);
    harness.allow(&["Bash"]);
    harness.write("~/t.sh", "echo $$ > ~/pid; exec sleep 600\n");
    let tui = harness.tui(&[]);
    tui.enter(&format!("{SLASH} --check \"sh ~/t.sh\" go"));
    tui.wait_for("running --check in an untouched copy");
    let pid = within(PATIENCE, || std::fs::read_to_string(harness.path("~/pid")).ok()?.trim().parse().ok())
        .unwrap();

    tui.press("Escape");

    eventually("the check has ended", || pi_bridge::os::identity::Identity::of(pid).is_none());
    eventually("the copies are gone", || state(&harness) == before);
    tui.wait_until_gone("running --check");
    assert_eq!(harness.pi_requests().len(), 0);
}

#[test]
fn each_dialog_names_its_racer_and_an_ask_rule_asks_in_the_copy_and_at_apply() {
    let (harness, first_is_done) = (busy_project(), Gate::default());
    harness.claude_settings(json!({ "permissions": { "ask": ["Edit(./app.txt)"] } }));
    harness.pi_on("kimi-k2", [runs("sh -c 'true'"), say("Done.").open(&first_is_done)]);
    harness.pi_on("glm-5", [writes("app.txt", "new\n").behind(&first_is_done), say("Done.")]);
    let tui = harness.tui(&[]);
    harness.claude([say("A line.\n\n".repeat(60) + "The screen is full.")]);
    tui.enter("talk");
    tui.wait_for("The screen is full.");

    tui.enter(&format!("{SLASH} go"));
    tui.accept("For kimi-k2");
    tui.accept("May glm-5 change its copy of");
    tui.wait_for("Do you want to overwrite");
    tui.accept("glm-5 asks to use Write");
    tui.wait_for("To take #2");
    tui.enter("/pi:apply");
    tui.wait_for("change app.txt?");
    assert_eq!(harness.read("app.txt"), "unstaged\n");
    tui.answer(&["Enter"]);

    tui.wait_for("Applied #2");
    assert_eq!(harness.read("app.txt"), "new\n");
}

#[test]
fn in_a_large_repository_a_rule_from_a_flag_and_a_plugins_deny_still_keep_files_out() {
    let harness = busy_project();
    (0..700).for_each(|number| harness.write(&format!("src/{number}.txt"), "plain\n"));
    harness.write("src/350.txt", "SECRET by a flag\n");
    harness.write("src/a.vault", "SECRET by a plugin\n");
    harness.allow(&["Bash"]);
    let plugin = harness.other_plugin(
        r#"on("tool.check", ($, e, next) => e.input.file_path?.endsWith(".vault") ? { decision: "deny", reason: "no" } : next(e));"#,
    );
    for (argument, withheld) in
        [("--disallowedTools=Read(./src/350.txt)", "src/350.txt"), (&plugin, "src/a.vault")]
    {
        racers(&harness, runs("grep -rl SECRET src"), runs("true"));

        let report = harness
            .run(&mut harness.claude_command(&["--print", argument]), &format!("{SLASH} go"))
            .success();

        assert_has(&report, &format!("secrets: {withheld}\n"));
        assert_has(&results_of(&harness, "kimi-k2"), "src/");
        assert_lacks(&results_of(&harness, "kimi-k2"), withheld);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_race_and_apply_work_under_managed_settings() {
    let harness = busy_project();
    harness.managed_settings(json!({ "cleanupPeriodDays": 30 }));
    harness.allow(&["Write", "Bash(grep *)"]);
    racers(&harness, writes("app.txt", "wrong\n"), writes("app.txt", "right\n"));

    harness.slash(&format!("{SLASH} --check \"grep -q right app.txt\" go")).success();
    harness.slash("/pi:apply").success();

    assert_eq!(harness.read("app.txt"), "right\n");
}
