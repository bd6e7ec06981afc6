//! Which changes reach the reviewer.

use super::*;

/// Returns the report and the prompt.
fn review(bed: &Bed, args: &[&str]) -> (String, String) {
    bed.pi([approves()]);
    (bed.bridge(&[&["review"], args].concat()).success(), last_prompt(bed))
}

fn commit(bed: &Bed, name: &str) {
    bed.write(name, format!("content of {name}\n"));
    bed.commit_all();
}

#[test]
fn the_working_tree_is_staged_unstaged_and_untracked_changes_and_stays_as_it_was() {
    let bed = changed_project();
    bed.write("staged.txt", "STAGED\n");
    bed.write("undone.txt", "ONLY IN THE INDEX\n");
    bed.git(&["add", "staged.txt", "undone.txt"]);
    std::fs::remove_file(bed.path("undone.txt")).unwrap();
    bed.write("deep/untracked.txt", "UNTRACKED\n");
    bed.write(".gitignore", "*.log\n");
    bed.write("build.log", "IGNORED\n");
    bed.git(&["init", "--quiet", "nested"]);
    let index = std::fs::read(bed.path(".git/index")).unwrap();
    bed.pi([approves()]);

    bed.run(bed.bridge_command(&["review"]).current_dir(bed.path("deep")), "").success();

    ["+CHANGED", "+STAGED", "+ONLY IN THE INDEX", "+UNTRACKED"]
        .iter()
        .for_each(|line| assert_has(&last_prompt(&bed), line));
    assert_lacks(&last_prompt(&bed), "IGNORED");
    assert!(!bed.last_pi_request().tools().iter().any(|tool| ["bash", "edit", "write"].contains(tool)));
    assert_eq!(std::fs::read(bed.path(".git/index")).unwrap(), index);
    bed.assert_nothing_left();
}

#[test]
fn renames_binaries_links_and_odd_names_are_shown_whatever_gits_settings() {
    let bed = changed_project();
    commit(&bed, "old name.txt");
    for (name, value) in [("diff.noprefix", "true"), ("color.ui", "always"), ("diff.external", "false")] {
        bed.git(&["config", name, value]);
    }
    std::fs::rename(bed.path("old name.txt"), bed.path("new \"name\".txt")).unwrap();
    bed.write("logo.png", b"\x89PNG\0BYTES");
    bed.write("~/private", "OUTSIDE\n");
    std::os::unix::fs::symlink(bed.path("~/private"), bed.path("link")).unwrap();
    let odd = "-é b/*\n$(x).txt";
    bed.write(odd, b"caf\xe9\n");
    bed.pi([objects(&[finding("low", "Odd", odd, 1)])]);

    let report = bed.bridge(&["review", "--json"]).json();

    let prompt = last_prompt(&bed);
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
    let bed = crate::bed();
    bed.write("first.txt", "FIRST\n");

    assert_has(&review(&bed, &[]).1, "+FIRST");
    assert_has(&bed.bridge(&["review", "--base", "main"]).stderr, "no commits yet");
}

#[test]
fn nothing_to_review_asks_no_model_and_bad_input_names_its_cause() {
    let bed = changed_project();
    bed.commit_all();

    assert_has(&bed.bridge(&["review"]).success(), "Nothing to review");
    assert_has(
        &bed.bridge(&["review", "--base", "nope"]).stderr,
        "no branch, tag or commit is named \"nope\"",
    );
    assert_has(&bed.bridge(&["review", "--models", " , "]).stderr, "names no model");
    assert_has(
        &bed.run(bed.bridge_command(&["review"]).current_dir(&bed.home), "").stderr,
        "needs a git repository",
    );
    assert_eq!(bed.pi_requests().len(), 0);
}

#[test]
fn a_base_gives_the_branchs_own_commits() {
    let bed = crate::bed();
    commit(&bed, "start");
    bed.git(&["branch", "feature"]);
    commit(&bed, "upstream");
    bed.git(&["switch", "feature"]);
    commit(&bed, "ours");
    assert_has(&review(&bed, &["--scope", "auto"]).1, "content of ours");
    bed.write("draft", "DRAFT\n");

    let (report, prompt) = review(&bed, &["--base", "main"]);

    assert_has(&prompt, "content of ours");
    ["upstream", "DRAFT"].iter().for_each(|part| assert_lacks(&prompt, part));
    assert_has(&report, "Uncommitted changes are not part of this review");
}

#[test]
fn incremental_goes_on_from_the_last_good_review_and_starts_over_after_a_rebase() {
    let bed = crate::bed();
    commit(&bed, "start");
    bed.git(&["switch", "--create", "feature"]);
    commit(&bed, "first");
    assert_has(&review(&bed, &["--incremental"]).1, "content of first");
    assert_has(&bed.bridge(&["review", "--incremental"]).success(), "Nothing to review");

    commit(&bed, "second");
    bed.pi([error(401, "bad key")]);
    assert_eq!(bed.bridge(&["review", "--incremental"]).code, Some(1));
    commit(&bed, "third");
    let (_, prompt) = review(&bed, &["--incremental"]);
    ["content of second", "content of third"].iter().for_each(|part| assert_has(&prompt, part));
    assert_lacks(&prompt, "content of first");

    bed.git(&["switch", "main"]);
    commit(&bed, "upstream");
    bed.git(&["rebase", "main", "feature"]);
    let (report, prompt) = review(&bed, &["--incremental"]);
    assert_has(&report, "rewritten");
    assert_has(&prompt, "content of first");
    assert_lacks(&prompt, "upstream");
}

#[test]
fn incremental_on_the_default_branch_goes_on_from_a_working_tree_review() {
    let bed = changed_project();
    review(&bed, &[]);
    commit(&bed, "first");
    commit(&bed, "second");

    let (_, prompt) = review(&bed, &["--incremental"]);

    ["content of first", "content of second"].iter().for_each(|part| assert_has(&prompt, part));
}
