//! Attempts, checks, commits and the review, in the terminal.

use super::*;

#[test]
fn a_task_goes_back_twice_and_the_last_time_to_the_stronger_model() {
    let plan = format!("\u{feff}{TWO_TASKS}\n## Validation Commands\n\n- `true`\n- `sh check.sh`\n")
        .replace('\n', "\r\n");
    let harness = planned(&plan);
    harness.write("check.sh", "touch coverage.out; seq 100; ! grep wrong *.txt\n");
    harness.commit_all();
    on_task(
        &harness,
        1,
        [writes("a.txt", "wrong 1"), say("All tests pass."), writes("a.txt", "wrong 2"), say("Now they do.")],
    );
    harness.pi_on("glm-5", [writes("a.txt", "a"), say("Done.\n\n**COMMIT:** Add `a`; it's $(short)")]);
    on_task(&harness, 2, [runs("echo b > b.txt; git rm -q app.txt; echo x > .env"), say("Done.")]);

    let exit = exec(&harness, &["--escalate", "glm-5", "--tasks-only", "--json"]);

    assert_has_all(&exit.stderr, &["task 1 of 2, attempt 3", "task 2 of 2: committed as"]);
    let report = exit.json();
    assert_eq!(subjects(&harness), ["Add `a`; it's $(short)", "Task 2: Write b"]);
    assert_eq!(harness.git(&["branch", "--show-current"]), "plan-letters\n");
    assert_eq!(harness.git(&["show", &format!("HEAD~:{PLAN}")]), plan.replacen("[ ]", "[x]", 1));
    assert_eq!(harness.read(PLAN), plan.replace("[ ]", "[x]"));
    assert_eq!(harness.git(&["show", "--format=", "--name-only"]), format!("app.txt\nb.txt\n{PLAN}\n"));
    assert_eq!(report["notes"], json!(["In no commit: .env, coverage.out"]));
    let first = &report["tasks"][0];
    assert_eq!(first["model"], "other/glm-5");
    assert_eq!(first["attempts"], 3);
    assert_eq!(first["check"], "passed");
    assert_eq!(first["usage"]["tokens"], 6600);
    assert_eq!(first["commit"], harness.git(&["rev-parse", "HEAD~"]).trim());
    let asked = harness.pi_requests();
    assert_has_all(&asked[2].user_messages()[1], &["`sh check.sh`: failed (exit 1)", "\n2\n3\n", "wrong 1"]);
    assert_has_all(&asked[4].user_messages()[0], &["An earlier attempt", "wrong 2"]);
    assert_eq!(asked[6].user_messages().len(), 1);
    assert_has_all(&asked[6].heard(), &["Keep it short.", "(done) Task 1", "- [ ] b.txt"]);
    assert_has(&exec(&harness, &[]).success(), "done already");
}

#[test]
fn a_models_word_ticks_no_box_and_a_failed_plan_resumes_with_its_work() {
    let harness = planned(TWO_TASKS);
    let cheat = format!("echo wrong > a.txt; sed -i.bak 's/\\[ \\]/[x]/' {PLAN}; rm {PLAN}.bak");
    let boast = || say("Done, and all checks pass.");
    on_task(&harness, 1, [runs(&cheat), boast(), boast(), writes(PLAN, "# Nothing left\n"), boast()]);
    let flags = ["--check", "! grep -s wrong a.txt", "--tasks-only"];

    let report = failure(exec(&harness, &flags));

    assert_failed(&report, "\"Task 1: Write a\" is not done after 3 attempts");
    assert_has(
        &report,
        &format!("pi-bridge exec {PLAN} --write --check '! grep -s wrong a.txt' --tasks-only\n```"),
    );
    assert_eq!(harness.read(PLAN), TWO_TASKS);
    assert!(subjects(&harness).is_empty());
    let kept = report.split_whitespace().find(|word| word.contains("/edited-")).unwrap();
    assert_eq!(harness.read(kept), "# Nothing left\n");

    harness.write("mine.txt", "mine");
    assert_has(&failure(exec(&harness, &flags)), "plan's commits: mine.txt. Commit");
    std::fs::remove_file(harness.path("mine.txt")).unwrap();
    script_both_tasks(&harness);
    let report = exec(&harness, &flags).success();

    assert_has_all(&report, &["2 of 2 tasks done", "done   mock/kimi-k2  4  "]);
    assert_clean(&harness);
}

#[test]
fn a_task_that_changes_nothing_is_reported_and_ends() {
    let harness = planned(TWO_TASKS);
    on_task(&harness, 1, [say("NO CHANGE: it was there already")]);
    on_task(&harness, 2, [say("Done."), say("Done."), say("Done."), say("BLOCKED: there is no database")]);

    let report = failure(exec(&harness, &[]));

    assert_failed(&report, "\"Task 2: Write b\" is not done after 3 attempts: no file was changed");
    assert_has_all(&report, &["no change", "it was there already", "Nothing was checked"]);
    assert_failed(
        &failure(exec(&harness, &[])),
        "could not finish \"Task 2: Write b\": there is no database",
    );
    assert_eq!(harness.pi_requests().len(), 5);
    assert_eq!(subjects(&harness), ["Task 1: Write a"]);
}

#[test]
fn tasks_without_boxes_are_done_once_and_the_users_hooks_judge_each_commit() {
    let plan = TWO_TASKS.replace("- [ ] ", "");
    let harness = planned(&plan);
    harness.git(&["switch", "--quiet", "--create", "mine"]);
    git_hook(&harness, "commit-msg", "grep -q ^feat: \"$1\" || { echo use a prefix; exit 1; }");
    on_task(&harness, 1, [writes("a.txt", "a"), say("Done."), say("COMMIT: feat: a")]);
    on_task(
        &harness,
        2,
        [
            say("BLOCKED: not now"),
            runs("echo b > b.txt; git add .; git commit -m 'feat: b'"),
            say("COMMIT: feat: end"),
        ],
    );

    failure(exec(&harness, &["--tasks-only"]));
    let report = exec(&harness, &["--tasks-only"]).success();

    assert_has(&harness.pi_requests()[2].heard(), "use a prefix");
    assert_has_all(&report, &["on the branch mine", "Commits other than the bridge's"]);
    assert_eq!(subjects(&harness), ["feat: a", "feat: b", "feat: end"]);
    assert_eq!(harness.read(PLAN), plan);
    assert_has(&failure(harness.bridge(&["exec"])), "no unfinished plan");
}

#[test]
fn the_review_sees_the_whole_change_and_gets_three_rounds_of_fixes() {
    let harness = planned(TWO_TASKS);
    script_both_tasks(&harness);
    let finding = json!({ "severity": "high", "title": "Too short", "file": "a.txt", "line_start": 1 });
    let objects = say(json!({ "verdict": "needs-attention", "findings": [finding] }).to_string());
    harness.pi_on("glm-5", [error(401, "bad key")]);
    harness.pi_on("glm-5", vec![objects; 4]);
    for round in ["1", "2", "3"] {
        harness.pi_for("[high] Too short", [writes("a.txt", round), say("1. fixed")]);
    }
    let flags = ["--review-models", "glm-5", "--check", "true"];

    assert_failed(&failure(exec(&harness, &flags)), "the tasks are done, but no model finished the review");
    let report = exec(&harness, &flags).success();

    assert_has_all(&report, &["The review's last findings stand.", "## The review", "[high] Too short"]);
    assert_has_all(&harness.last_pi_request().heard(), &["+++ b/a.txt", "+++ b/b.txt"]);
    assert_eq!(subjects(&harness).len(), 5);
    assert_eq!(subjects(&harness)[4], "Fix the findings of review 3");
    assert_eq!(harness.bridge(&["result"]).success(), report);
    assert_eq!(harness.bridge(&["status", "--json"]).json().as_array().unwrap().len(), 2);
}

#[test]
fn findings_that_pi_leaves_end_the_review() {
    let harness = planned("Write a.txt.");
    harness.pi_for("Carry out", [writes("a.txt", "a"), say("Done.")]);
    on_review(&harness, [say(r#"{"verdict": "needs-attention", "findings": [{"title": "Imagined"}]}"#)]);
    harness.pi_for("Imagined", [say("1. left\nNO CHANGE: the finding is wrong")]);

    let report = exec(&harness, &[]).success();

    assert_has_all(&report, &["findings stand", "the finding is wrong"]);
    assert_eq!(subjects(&harness), ["The plan"]);
}
