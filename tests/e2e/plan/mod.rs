//! Plans: writing one, and carrying one out.

mod project;
mod safety;
mod slash;
mod tasks;

use ::harness::*;

const PLAN: &str = "docs/plans/2027-01-02-letters.md";
const TWO_TASKS: &str = "# Letters\n\nKeep it short.\n\n### Task 1: Write a\n\n- [ ] a.txt\n\n### Task 2: Write b\n\n- [ ] b.txt\n";

/// One commit on the default branch, and a plan that is in none.
fn planned(plan: &str) -> Harness {
    let harness = crate::harness();
    harness.write("app.txt", "app\n");
    harness.commit_all();
    harness.write(PLAN, plan);
    harness
}

fn exec(harness: &Harness, flags: &[&str]) -> Exit {
    harness.bridge(&[&["exec", PLAN, "--write"], flags].concat())
}

fn writes(path: &str, content: &str) -> Reply {
    call("write", json!({ "path": path, "content": content }))
}

fn runs(command: &str) -> Reply {
    call("bash", json!({ "command": command }))
}

/// What pi's model replies in the conversations about this task.
fn on_task(harness: &Harness, number: usize, replies: impl IntoIterator<Item = Reply>) {
    harness.pi_for(&format!("(yours) Task {number}:"), replies);
}

fn script_both_tasks(harness: &Harness) {
    on_task(harness, 1, [writes("a.txt", "a\n"), say("Done.")]);
    on_task(harness, 2, [writes("b.txt", "b\n"), say("Done.")]);
}

fn approves() -> Reply {
    say(json!({ "verdict": "approve", "summary": "Looks right.", "findings": [] }).to_string())
}

fn on_review(harness: &Harness, replies: impl IntoIterator<Item = Reply>) {
    harness.pi_for("Review the commits since", replies);
}

/// Of the commits that the default branch lacks, oldest first.
fn subjects(harness: &Harness) -> Vec<String> {
    harness.git(&["log", "--reverse", "--format=%s", "main..HEAD"]).lines().map(String::from).collect()
}

fn git_hook(harness: &Harness, name: &str, script: &str) {
    let path = format!(".git/hooks/{name}");
    harness.write(&path, format!("#!/bin/sh\n{script}\n"));
    harness.run(harness.command("chmod").args(["+x", &path]), "").success();
}

#[track_caller]
fn assert_has_all(text: &str, parts: &[&str]) {
    for part in parts {
        assert_has(text, part);
    }
}

#[track_caller]
fn assert_clean(harness: &Harness) {
    assert_eq!(harness.git(&["status", "--porcelain"]), "");
}

/// The report of a plan that has failed.
#[track_caller]
fn failure(exit: Exit) -> String {
    assert_eq!(exit.code, Some(1), "{}\n{}", exit.stdout, exit.stderr);
    exit.stdout + &exit.stderr
}
