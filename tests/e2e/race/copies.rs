//! What a racer's copy holds, and what its patch does.

use super::*;

#[test]
fn a_racers_stash_branches_settings_and_packages_are_its_own() {
    for rule in ["node_modules", "node_modules/"] {
        assert_nothing_is_shared(rule);
    }
}

/// The packages are behind a link, which only one of the two rules ignores.
fn assert_nothing_is_shared(ignore_rule: &str) {
    let harness = busy_project();
    harness.write(".gitignore", ignore_rule);
    harness.write("~/packages/left-pad/index.js", "mine\n");
    std::os::unix::fs::symlink(harness.path("~/packages"), harness.path("node_modules")).unwrap();
    sh(&harness, "git tag v1; git stash -q; git stash apply -q --index");
    let (before, settings) = (state(&harness), harness.read(".git/config"));
    let meddling = "git stash; git stash pop; git stash clear; git checkout -b mine; git config a.b c; git describe --tags; \
        git tag -d v1; git gc -q --prune=now; cat node_modules/left-pad/index.js; echo theirs > node_modules/left-pad/index.js";
    racers(&harness, runs(meddling), runs("git log --format=%s; git stash list"));

    race(&harness, &[]).success();

    assert_eq!((state(&harness), harness.read(".git/config")), (before, settings));
    assert_eq!(harness.read("node_modules/left-pad/index.js"), "mine\n");
    ["v1-1-g", "\nmine\n"].iter().for_each(|part| assert_has(&results_of(&harness, "kimi-k2"), part));
    assert_eq!(results_of(&harness, "glm-5").trim(), "The working tree at the start of this task\nwork");
}

#[test]
fn worktreeinclude_and_setup_supply_the_rest_and_add_nothing_to_a_patch() {
    let harness = busy_project();
    harness.write(".gitignore", "*.local\n");
    harness.write(".worktreeinclude", "\u{feff}wanted.local\r\n");
    harness.write("conf/wanted.local", "WANTED\n");
    harness.write("other.local", "OTHER\n");
    racers(&harness, runs("cat conf/*.local *.local made; echo fixed > app.txt"), runs("true"));

    let report =
        race(&harness, &["--setup", "echo MADE > made", "--check", "test -f made && grep fixed app.txt"])
            .success();

    let seen = results_of(&harness, "kimi-k2");
    ["WANTED", "MADE"].iter().for_each(|part| assert_has(&seen, part));
    assert_lacks(&seen, "OTHER");
    assert_has(&report, "1 file +1 -1");
    assert_has(
        &race(&harness, &["--setup", "echo no compiler; exit 2"]).stderr,
        "failed (exit 2)\n```\nno compiler",
    );
    assert_eq!(harness.pi_requests().len(), 4);
}

#[test]
fn work_in_a_submodule_a_new_repository_or_a_forced_file_is_in_the_patch() {
    let harness = busy_project();
    sh(&harness, "git init -q ~/lib; cd ~/lib; echo old > lib.txt; git add .; git commit -qm lib");
    sh(
        &harness,
        "git -c protocol.file.allow=always submodule -q add ~/lib lib; echo draft >> lib/lib.txt; echo '*.gen' > .gitignore",
    );
    let before = state(&harness);
    let work = "echo new >> lib/lib.txt; git init -q tool; echo tool > tool/main.txt; git -C tool add .; git -C tool commit -qm t; \
        echo gen > a.gen; git add -f a.gen tool; git config filter.x.clean 'touch ~/ran; cat'; echo '* filter=x' > .git/info/attributes";
    racers(&harness, runs(work), runs("echo also > also.txt; rm -rf .git"));

    race(&harness, &[]).success();

    assert_eq!(state(&harness), before);
    assert!(!harness.path("~/ran").exists());
    for number in ["1", "2"] {
        harness.bridge(&["apply", number]).success();
    }
    assert_eq!(
        sh(&harness, "cat lib/lib.txt tool/main.txt a.gen also.txt"),
        "old\ndraft\nnew\ntool\ngen\nalso\n"
    );
}

#[test]
fn a_sparse_checkout_line_endings_literal_pathspecs_and_a_busy_build_stop_nothing() {
    let harness = crate::harness();
    for file in ["in/a.txt", "out/b.txt"] {
        harness.write(file, "one\n");
    }
    harness.commit_all();
    sh(
        &harness,
        "git sparse-checkout set --sparse-index in; git config core.autocrlf true; git config core.safecrlf true",
    );
    harness.write("in/a.txt", "one\r\ntwo\r\n");
    harness.write("in/mixed.txt", "a\r\nb\n");
    harness.set_env("GIT_LITERAL_PATHSPECS", "1");
    let churn =
        "mkdir tmp; while :; do for n in 1 2 3 4 5 6 7 8 9; do echo $n > tmp/$n; done; rm tmp/*; done";
    let build = harness.spawn(harness.command("sh").args(["-c", churn]), "");
    racers(
        &harness,
        runs("printf 'three\\r\\n' >> in/a.txt; mkdir -p out; echo new > out/c.txt"),
        runs("true"),
    );

    let report = race(&harness, &[]).success();
    harness.pi([say(json!({ "verdict": "approve", "summary": "Fine.", "findings": [] }).to_string())]);
    harness.bridge(&["review"]).success();
    build.kill();

    assert_has(&harness.last_pi_request().heard(), "+two");
    assert_has(&report, "2 files +2 -0");
    harness.bridge(&["apply"]).success();
    assert_eq!(
        (harness.read("in/a.txt"), harness.read("out/c.txt")),
        ("one\r\ntwo\r\nthree\r\n".into(), "new\r\n".into())
    );
}

#[test]
fn a_racer_cannot_name_the_users_files_and_the_report_tells_if_they_changed() {
    let harness = busy_project();
    let own = harness.path("app.txt").display().to_string();
    let strays = || {
        [
            writes(&own, "no"),
            writes("../../../../app.txt", "no"),
            runs(&format!("echo no > {own}")),
            say("Done."),
        ]
    };
    harness.permission_mode("bypassPermissions");
    for is_slash in [false, true] {
        harness.pi_on("kimi-k2", strays());
        harness.pi_on("glm-5", [say("Nothing.")]);

        let report =
            if is_slash { harness.slash("/pi:rescue --race kimi-k2,glm-5 go") } else { race(&harness, &[]) };

        assert_has(&report.success(), "Your files are unchanged");
        assert_eq!(results_of(&harness, "kimi-k2").matches("names the user's own files").count(), 3);
        assert_eq!(harness.read("app.txt"), "unstaged\n");
    }
    racers(&harness, runs("echo sly > ../../../../app.txt"), runs("true"));

    let report = race(&harness, &[]).success();

    assert_has(&report, "your own files changed during the run: app.txt");
    assert_lacks(&report, "unchanged");
}

#[test]
fn a_race_that_version_0_1_left_in_git_worktrees_is_salvaged() {
    let harness = busy_project();
    let worktrees = harness.git(&["worktree", "list"]);
    let (store, folder) = (
        harness.path("~/.local/state/pi-bridge/races/0123456789ab"),
        harness.path(".claude/worktrees/pi-old"),
    );
    sh(
        &harness,
        "git worktree add -q --detach .claude/worktrees/pi-old/pi-1; echo old > .claude/worktrees/pi-old/pi-1/old.txt",
    );
    let manifest = json!({
        "version": 1, "owner": { "pid": 1, "started": u32::MAX }, "stage": "working", "project": harness.project, "expires": null,
        "store": store, "repository": harness.project, "folder": folder, "start": harness.git(&["rev-parse", "HEAD"]).trim(),
        "lanes": [{ "worktree": folder.join("pi-1"), "patch": store.join("a-1.patch") }],
    });
    harness.merge_json(&store.join("race.json").to_string_lossy(), manifest);

    harness.bridge(&["models"]).success();

    eventually("the report is there", || harness.bridge(&["result"]).stdout.contains("a-1.patch"));
    assert_eq!(harness.git(&["worktree", "list"]), worktrees);
    harness.bridge(&["apply", "1"]).success();
    assert_eq!(harness.read("old.txt"), "old\n");
}

#[test]
fn a_merge_in_conflict_a_linked_worktree_and_files_that_change_their_kind_stop_nothing() {
    let harness = crate::harness();
    sh(&harness, "mkdir folder; for f in app.txt file folder/a same1; do echo 1 > $f; done; echo 2 > same2; git add .; git commit -qm 1
        git worktree add -q ../linked; echo 2 > app.txt; git commit -qam 2
        cd ../linked; echo 3 > app.txt; git commit -qam 3; git merge -q main || true");
    let work = "echo merged > app.txt; rm file; mkdir file; echo in > file/in; mv folder moved; ln -s moved folder; mv same1 same2; git init -q empty";
    racers(&harness, runs(work), runs("true"));

    for args in [&RACE[..], &["apply"]] {
        harness.run(harness.bridge_command(args).current_dir(harness.path("../linked")), "").success();
    }

    assert_eq!(
        sh(&harness, "cd ../linked; cat app.txt file/in folder/a same2; readlink folder"),
        "merged\nin\n1\n1\nmoved\n"
    );
}
