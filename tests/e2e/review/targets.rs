//! Which changes reach the reviewer.

use super::*;

/// Returns the report and the prompt.
fn review(harness: &Harness, args: &[&str]) -> (String, String) {
    harness.pi([approves()]);
    (harness.bridge(&[&["review"], args].concat()).success(), last_prompt(harness))
}

fn commit(harness: &Harness, name: &str) {
    harness.write(name, format!("content of {name}\n"));
    harness.commit_all();
}

#[test]
fn the_working_tree_is_staged_unstaged_and_untracked_changes_and_stays_as_it_was() {
    let harness = changed_project();
    harness.write("staged.txt", "STAGED\n");
    harness.write("undone.txt", "ONLY IN THE INDEX\n");
    harness.git(&["add", "staged.txt", "undone.txt"]);
    std::fs::remove_file(harness.path("undone.txt")).unwrap();
    harness.write("deep/untracked.txt", "UNTRACKED\n");
    harness.write(".gitignore", "*.log\n");
    harness.write("build.log", "IGNORED\n");
    harness.git(&["init", "--quiet", "nested"]);
    let index = std::fs::read(harness.path(".git/index")).unwrap();
    harness.pi([approves()]);

    harness.run(harness.bridge_command(&["review"]).current_dir(harness.path("deep")), "").success();

    ["+CHANGED", "+STAGED", "+ONLY IN THE INDEX", "+UNTRACKED"]
        .iter()
        .for_each(|line| assert_has(&last_prompt(&harness), line));
    assert_lacks(&last_prompt(&harness), "IGNORED");
    assert!(!harness.last_pi_request().tools().iter().any(|tool| ["bash", "edit", "write"].contains(tool)));
    assert_eq!(std::fs::read(harness.path(".git/index")).unwrap(), index);
    harness.assert_nothing_left();
}

#[test]
fn renames_binaries_links_and_odd_names_are_shown_whatever_gits_settings() {
    let harness = changed_project();
    commit(&harness, "old name.txt");
    for (name, value) in [("diff.noprefix", "true"), ("color.ui", "always"), ("diff.external", "false")] {
        harness.git(&["config", name, value]);
    }
    std::fs::rename(harness.path("old name.txt"), harness.path("new \"name\".txt")).unwrap();
    harness.write("logo.png", b"\x89PNG\0BYTES");
    harness.write("~/private", "OUTSIDE\n");
    std::os::unix::fs::symlink(harness.path("~/private"), harness.path("link")).unwrap();
    let odd = "-é b/*\n$(x).txt";
    harness.write(odd, b"caf\xe9\n");
    harness.pi([objects(&[finding("low", "Odd", odd, 1)])]);

    let report = harness.bridge(&["review", "--json"]).json();

    let prompt = last_prompt(&harness);
    ["rename from old name.txt", "Binary files", "+caf"].iter().for_each(|part| assert_has(&prompt, part));
    ["BYTES", "OUTSIDE"].iter().for_each(|part| assert_lacks(&prompt, part));
    assert_eq!(report["subject"], "the working tree (4 files)");
    assert_eq!(
        (&report["findings"][0]["file"], &report["findings"][0]["location_problem"]),
        (&json!(odd), &Value::Null)
    );
}

#[test]
fn a_repository_with_no_commits_is_reviewed_whole() {
    let harness = crate::harness();
    harness.write("first.txt", "FIRST\n");

    assert_has(&review(&harness, &[]).1, "+FIRST");
    assert_has(&harness.bridge(&["review", "--base", "main"]).stderr, "no commits yet");
}

#[test]
fn nothing_to_review_asks_no_model_and_bad_input_names_its_cause() {
    let harness = changed_project();
    harness.commit_all();

    assert_has(&harness.bridge(&["review"]).success(), "Nothing to review");
    assert_has(
        &harness.bridge(&["review", "--base", "nope"]).stderr,
        "no branch, tag or commit is named \"nope\"",
    );
    assert_has(&harness.bridge(&["review", "--models", " , "]).stderr, "names no model");
    assert_has(
        &harness.run(harness.bridge_command(&["review"]).current_dir(&harness.home), "").stderr,
        "needs a git repository",
    );
    assert_eq!(harness.pi_requests().len(), 0);
}

#[test]
fn a_base_gives_the_branchs_own_commits() {
    let harness = crate::harness();
    commit(&harness, "start");
    harness.git(&["branch", "feature"]);
    commit(&harness, "upstream");
    harness.git(&["switch", "feature"]);
    commit(&harness, "ours");
    assert_has(&review(&harness, &["--scope", "auto"]).1, "content of ours");
    harness.write("draft", "DRAFT\n");

    let (report, prompt) = review(&harness, &["--base", "main"]);

    assert_has(&prompt, "content of ours");
    ["upstream", "DRAFT"].iter().for_each(|part| assert_lacks(&prompt, part));
    assert_has(&report, "Uncommitted changes are not part of this review");
}

#[test]
fn incremental_goes_on_from_the_last_good_review_and_starts_over_after_a_rebase() {
    let harness = crate::harness();
    commit(&harness, "start");
    harness.git(&["switch", "--create", "feature"]);
    commit(&harness, "first");
    assert_has(&review(&harness, &["--incremental"]).1, "content of first");
    assert_has(&harness.bridge(&["review", "--incremental"]).success(), "Nothing to review");

    commit(&harness, "second");
    harness.pi([error(401, "bad key")]);
    assert_eq!(harness.bridge(&["review", "--incremental"]).code, Some(1));
    commit(&harness, "third");
    let (_, prompt) = review(&harness, &["--incremental"]);
    ["content of second", "content of third"].iter().for_each(|part| assert_has(&prompt, part));
    assert_lacks(&prompt, "content of first");

    harness.git(&["switch", "main"]);
    commit(&harness, "upstream");
    harness.git(&["rebase", "main", "feature"]);
    let (report, prompt) = review(&harness, &["--incremental"]);
    assert_has(&report, "rewritten");
    assert_has(&prompt, "content of first");
    assert_lacks(&prompt, "upstream");
}

#[test]
fn incremental_on_the_default_branch_goes_on_from_a_working_tree_review() {
    let harness = changed_project();
    review(&harness, &[]);
    commit(&harness, "first");
    commit(&harness, "second");

    let (_, prompt) = review(&harness, &["--incremental"]);

    ["content of first", "content of second"].iter().for_each(|part| assert_has(&prompt, part));
}
