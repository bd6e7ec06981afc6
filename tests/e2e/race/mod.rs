//! Races, rescues and parallel tasks.

mod apply;
mod checks;
mod copies;
mod groups;
mod json;
pub mod projects;
mod rules;
mod slash;
mod terminal;

use ::harness::*;
use std::path::PathBuf;

const RACE: [&str; 5] = ["race", "--models", "kimi-k2,glm-5", "--write", "fix it"];

/// A commit, then a staged, an unstaged and an untracked change.
fn busy_project() -> Harness {
    let harness = crate::harness();
    harness.write("app.txt", "committed\n");
    harness.commit_all();
    harness.write("staged.txt", "staged\n");
    harness.git(&["add", "staged.txt"]);
    harness.write("app.txt", "unstaged\n");
    harness.write("untracked.txt", "untracked\n");
    harness
}

/// All that a race must leave as it was.
fn state(harness: &Harness) -> (Vec<String>, bool) {
    let views = [
        &["status", "--porcelain", "--ignored"][..],
        &["diff"],
        &["diff", "--cached"],
        &["worktree", "list"],
        &["for-each-ref"],
        &["stash", "list"],
        &["count-objects"],
    ];
    (views.map(|args| harness.git(args)).into(), harness.path(".claude/worktrees").exists())
}

fn writes(path: &str, content: &str) -> Reply {
    call("write", json!({ "path": path, "content": content }))
}

fn runs(command: &str) -> Reply {
    call("bash", json!({ "command": command }))
}

/// Each model makes one call, and is done.
fn racers(harness: &Harness, kimi: Reply, glm: Reply) {
    harness.pi_on("kimi-k2", [kimi, say("Done.")]);
    harness.pi_on("glm-5", [glm, say("Done.")]);
}

fn race(harness: &Harness, flags: &[&str]) -> Exit {
    harness.bridge(&[&RACE[..], flags].concat())
}

/// What the model's calls returned.
fn results_of(harness: &Harness, model: &str) -> String {
    let last = harness.requests(|request| request.is_pis() && request.model() == model).pop();
    last.expect("the model was asked").tool_results().join("\n")
}

#[track_caller]
fn sh(harness: &Harness, script: &str) -> String {
    harness.run(harness.command("sh").args(["-ec", script]), "").success()
}

fn patches(report: &str) -> Vec<PathBuf> {
    report.split_whitespace().filter(|word| word.ends_with(".patch")).map(PathBuf::from).collect()
}

fn apply(harness: &Harness, patch: &std::path::Path) {
    harness.git(&["apply", patch.to_str().unwrap()]);
}

/// Each model writes a file, and is then still at work.
fn start_and_stall(harness: &Harness) -> impl Fn() {
    for model in ["kimi-k2", "glm-5"] {
        harness.pi_on(model, [writes("half.txt", model), say("Hm").stall()]);
    }
    || eventually("both models have written", || harness.pi_requests().len() == 4)
}

/// Waits for the stored report of a race that [`start_and_stall`] began.
fn assert_salvaged(harness: &Harness, before: &(Vec<String>, bool)) {
    eventually("the report names both patches", || patches(&harness.bridge(&["result"]).stdout).len() == 2);
    assert_eq!(&state(harness), before);
    apply(harness, &patches(&harness.bridge(&["result"]).stdout)[1]);
    assert_eq!(harness.read("half.txt"), "glm-5");
}
