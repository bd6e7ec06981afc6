//! `/pi:plan` and `/pi:exec`, under the user's permissions.

use super::*;
use crate::slash_json;

const GIT_RULES: [&str; 3] = ["Bash(git add *)", "Bash(git commit *)", "Bash(git switch *)"];

fn slash_exec(harness: &Harness, flags: &str) -> Exit {
    harness.slash(&format!("/pi:exec {PLAN} --tasks-only {flags}"))
}

#[test]
fn the_planner_only_reads_and_its_plan_is_saved_beside_the_others() {
    let harness = planned(TWO_TASKS);
    harness.plugin_settings(json!({ "planner_model": "glm-5" }));
    let wrapped = format!("Here it is:\n\n```markdown\n{TWO_TASKS}```");
    harness.pi_on("glm-5", [writes("app.txt", "no"), say("Which letters?"), say(wrapped)]);
    harness.pi_on("glm-5", [say(TWO_TASKS), error(401, "bad key")]);

    let first = slash_json(&harness, "/pi:plan Write the letters, ../a & b! --json");
    let second = harness.bridge(&["plan", "Write the letters, ../a & b!"]).success();

    let path = first["plan"].as_str().unwrap();
    assert!(path.ends_with("-write-the-letters-a-b.md") && path.contains("/project/docs/plans/2"), "{path}");
    assert_eq!(harness.read(path), TWO_TASKS);
    assert_eq!(first["tasks"], json!(["Task 1: Write a", "Task 2: Write b"]));
    assert_has_all(&second, &["-a-b-2.md, with 2 tasks", "answered by pi"]);
    assert_has_all(
        &harness.last_pi_request().heard(),
        &["You are a planner", "## Decisions", "## Assumptions"],
    );
    assert_eq!(harness.read("app.txt"), "app\n");
    assert_failed(&failure(harness.bridge(&["plan", "more"])), "bad key");
    harness.deny(&["Edit(./docs/**)"]);
    assert_has(&failure(harness.slash("/pi:plan more")), "deny a change to docs/plans/");
    assert_eq!(harness.pi_requests().len(), 5);
    assert_eq!(std::fs::read_dir(harness.path("docs/plans")).unwrap().count(), 3);
}

#[test]
fn what_the_permissions_forbid_is_refused_before_a_model_is_asked() {
    let harness = planned(TWO_TASKS);
    assert_has(&failure(harness.slash("/pi:exec")), &format!("Unfinished: {PLAN}"));
    // Nobody is there to approve it.
    assert_has(&failure(slash_exec(&harness, "")), "the plan may not commit");
    harness.allow(&["Bash"]);
    let planning =
        harness.run(&mut harness.claude_command(&["--print", "--permission-mode", "plan"]), "/pi:exec");
    assert_has(&failure(planning), "in plan mode");
    for (rule, cause) in [
        ("Bash(git commit *)", "the plan may not commit"),
        ("Bash(git switch *)", "plan-letters was not made"),
        ("Bash(make *)", "the check was not allowed"),
        ("Edit(./docs/**)", "deny a change to docs/plans"),
        ("Read(./docs/**)", "a Read rule keeps"),
    ] {
        harness.deny(&[rule]);
        let check = if rule.contains("make") { "--check 'make test'" } else { "" };
        assert_has(&failure(slash_exec(&harness, check)), cause);
    }
    assert_eq!(harness.pi_requests().len(), 0);
    assert_eq!(harness.git(&["branch"]), "* main\n");
}

#[test]
fn a_headless_session_needs_only_rules_for_git_and_the_check() {
    let harness = planned(&format!("{TWO_TASKS}\n## Validation Commands\n\n- `sh check.sh`\n"));
    harness.write("check.sh", "true");
    harness.commit_all();
    harness.allow(&[&GIT_RULES[..], &["Write", "Bash(sh check.sh)"]].concat());
    harness.hook("PreToolUse", "Bash", "cat >> ~/seen");
    script_both_tasks(&harness);
    on_review(&harness, [approves()]);

    let report = slash_json(&harness, &format!("/pi:exec --json @{PLAN}"));

    assert_eq!(report["tasks"][1]["check"], "passed");
    assert_eq!(report["review"]["verdict"], "approve");
    assert_eq!(subjects(&harness).len(), 2);
    assert_eq!(harness.read("~/seen").matches("git commit --quiet").count(), 2);
    assert_eq!(harness.requests(|request| !request.is_pis()).len(), 0);
}

#[test]
#[cfg(target_os = "linux")]
fn a_plan_is_written_and_carried_out_under_managed_settings() {
    let harness = crate::harness();
    harness.commit_all();
    harness.managed_settings(json!({"permissions": {"allow": ["Bash", "Write"]}}));
    harness.pi_for("Write the letters", [say(TWO_TASKS)]);
    script_both_tasks(&harness);
    on_review(&harness, [approves()]);

    let plan = slash_json(&harness, "/pi:plan Write the letters --json");
    let report = slash_json(&harness, &format!("/pi:exec --json --check true {}", plan["plan"]));

    assert_eq!(report["review"]["verdict"], "approve");
    assert_eq!(subjects(&harness).len(), 2);
    assert_clean(&harness);
    assert_eq!(harness.requests(|request| !request.is_pis()).len(), 0);
}

#[test]
fn with_context_the_planner_needs_no_goal() {
    let harness = planned(TWO_TASKS);
    harness.claude([say("Then we write the letters in ink.")]);
    harness.pi([say(TWO_TASKS)]);
    assert_has(&failure(harness.slash("/pi:plan")), "there is no goal");
    harness.headless("what about letters?", &[]).success();

    let report =
        harness.run(&mut harness.claude_command(&["--print", "--continue"]), "/pi:plan --context").success();

    assert_has(&report, "with 2 tasks");
    assert_has(&harness.last_pi_request().body.to_string(), "letters in ink");
}

#[test]
fn it_commits_inside_the_sandbox() {
    let harness = planned(TWO_TASKS);
    harness.sandbox(json!({}));
    harness.allow(&["Write"]);
    git_hook(&harness, "pre-commit", "touch ~/escaped; true");
    script_both_tasks(&harness);

    let report = slash_exec(&harness, "--check 'test -e app.txt'").success();

    assert_lacks(&report, "In no commit");
    assert_eq!(harness.git(&["diff", "--name-only", "main"]), format!("a.txt\nb.txt\n{PLAN}\n"));
    assert!(!harness.path("~/escaped").exists());
}

#[test]
fn a_plan_is_chosen_and_escape_says_how_to_resume() {
    let harness = planned(TWO_TASKS);
    harness.permission_mode("auto");
    let second = Gate::default();
    on_task(&harness, 2, [writes("b.txt", "b"), say("Hm").behind(&second), say("Done.")]);
    on_task(&harness, 1, [writes("a.txt", "a"), say("Done.")]);
    let tui = harness.tui(&[]);

    tui.enter("/pi:exec --tasks-only");
    tui.accept("Which plan");
    second.await_arrival();
    tui.press("Escape");

    let resume = format!("/pi:exec --tasks-only {PLAN}");
    tui.wait_for(&format!("goes on with: {resume}"));
    tui.enter(&format!("{resume} --background"));
    tui.wait_for("2 of 2 tasks done");
    assert_clean(&harness);
}

#[test]
fn with_no_argument_it_takes_the_plan_approved_in_plan_mode() {
    for keys in [&["Enter"][..], &["Down", "Enter"]] {
        let harness = crate::harness();
        harness.commit_all();
        // The dialog's first choice then clears the conversation.
        harness.claude_settings(json!({ "showClearContextOnPlanAccept": true }));
        let mut has_written = false;
        harness.rule(move |request| {
            let heard = request.heard();
            let file = heard.split([' ', '\n', '`']).find(|word| word.contains("/.claude/plans/"))?;
            let input = json!({ "file_path": file.trim_end_matches('.'), "content": "# Greet\n\nWrite hello.txt.\n" });
            (request.is_main_loops() && !std::mem::replace(&mut has_written, true)).then(|| call("Write", input))
        });
        harness.claude([call("ExitPlanMode", json!({})), say("Over to you.")]);
        harness.pi_for("Write hello.txt.", [writes("hello.txt", "hello"), say("Done.")]);
        let tui = harness.tui(&["--permission-mode", "plan"]);
        tui.enter("plan a greeting");
        tui.wait_for("Would you like to proceed?");
        tui.answer(keys);
        tui.wait_for("Over to you.");

        tui.enter("/pi:exec --tasks-only");

        assert_has(&tui.wait_for("1 of 1 task done"), "-greet.md, on the branch plan-greet");
        assert_clean(&harness);
        tui.enter("/pi:exec");
        tui.wait_for("holds no unfinished plan");
    }
}
