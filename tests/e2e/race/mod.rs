//! Races, rescues and parallel tasks.

mod apply;
mod checks;
mod copies;
mod groups;
mod projects;
mod rules;
mod slash;
mod terminal;

use ::bed::*;
use std::path::PathBuf;

const RACE: [&str; 5] = ["race", "--models", "kimi-k2,glm-5", "--write", "fix it"];

/// A commit, then a staged, an unstaged and an untracked change.
fn busy_project() -> Bed {
    let bed = crate::bed();
    bed.write("app.txt", "committed\n");
    bed.commit_all();
    bed.write("staged.txt", "staged\n");
    bed.git(&["add", "staged.txt"]);
    bed.write("app.txt", "unstaged\n");
    bed.write("untracked.txt", "untracked\n");
    bed
}

/// All that a race must leave as it was.
fn state(bed: &Bed) -> (Vec<String>, bool) {
    let views = [
        &["status", "--porcelain", "--ignored"][..],
        &["diff"],
        &["diff", "--cached"],
        &["worktree", "list"],
        &["for-each-ref"],
        &["stash", "list"],
        &["count-objects"],
    ];
    (views.map(|args| bed.git(args)).into(), bed.path(".claude/worktrees").exists())
}

fn writes(path: &str, content: &str) -> Reply {
    call("write", json!({ "path": path, "content": content }))
}

fn runs(command: &str) -> Reply {
    call("bash", json!({ "command": command }))
}

/// Each model makes one call, and is done.
fn racers(bed: &Bed, kimi: Reply, glm: Reply) {
    bed.pi_on("kimi-k2", [kimi, say("Done.")]);
    bed.pi_on("glm-5", [glm, say("Done.")]);
}

fn race(bed: &Bed, flags: &[&str]) -> Exit {
    bed.bridge(&[&RACE[..], flags].concat())
}

/// What the model's calls returned.
fn results_of(bed: &Bed, model: &str) -> String {
    let last = bed.requests(|request| request.is_pis() && request.model() == model).pop();
    last.expect("the model was asked").tool_results().join("\n")
}

#[track_caller]
fn sh(bed: &Bed, script: &str) -> String {
    bed.run(bed.command("sh").args(["-ec", script]), "").success()
}

fn patches(report: &str) -> Vec<PathBuf> {
    report.split_whitespace().filter(|word| word.ends_with(".patch")).map(PathBuf::from).collect()
}

fn apply(bed: &Bed, patch: &std::path::Path) {
    bed.git(&["apply", patch.to_str().unwrap()]);
}

/// Each model writes a file, and is then still at work.
fn start_and_stall(bed: &Bed) -> impl Fn() {
    for model in ["kimi-k2", "glm-5"] {
        bed.pi_on(model, [writes("half.txt", model), say("Hm").stall()]);
    }
    || eventually("both models have written", || bed.pi_requests().len() == 4)
}

/// Waits for the stored report of a race that [`start_and_stall`] began.
fn assert_salvaged(bed: &Bed, before: &(Vec<String>, bool)) {
    eventually("the report names both patches", || patches(&bed.bridge(&["result"]).stdout).len() == 2);
    assert_eq!(&state(bed), before);
    apply(bed, &patches(&bed.bridge(&["result"]).stdout)[1]);
    assert_eq!(bed.read("half.txt"), "glm-5");
}
