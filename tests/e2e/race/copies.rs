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
    let bed = busy_project();
    bed.write(".gitignore", ignore_rule);
    bed.write("~/packages/left-pad/index.js", "mine\n");
    std::os::unix::fs::symlink(bed.path("~/packages"), bed.path("node_modules")).unwrap();
    sh(&bed, "git tag v1; git stash -q; git stash apply -q --index");
    let (before, settings) = (state(&bed), bed.read(".git/config"));
    let meddling = "git stash; git stash pop; git stash clear; git checkout -b mine; git config a.b c; git describe --tags; \
        git tag -d v1; git gc -q --prune=now; cat node_modules/left-pad/index.js; echo theirs > node_modules/left-pad/index.js";
    racers(&bed, runs(meddling), runs("git log --format=%s; git stash list"));

    race(&bed, &[]).success();

    assert_eq!((state(&bed), bed.read(".git/config")), (before, settings));
    assert_eq!(bed.read("node_modules/left-pad/index.js"), "mine\n");
    ["v1-1-g", "\nmine\n"].iter().for_each(|part| assert_has(&results_of(&bed, "kimi-k2"), part));
    assert_eq!(results_of(&bed, "glm-5").trim(), "The working tree at the start of this task\nwork");
}

#[test]
fn worktreeinclude_and_setup_supply_the_rest_and_add_nothing_to_a_patch() {
    let bed = busy_project();
    bed.write(".gitignore", "*.local\n");
    bed.write(".worktreeinclude", "\u{feff}wanted.local\r\n");
    bed.write("conf/wanted.local", "WANTED\n");
    bed.write("other.local", "OTHER\n");
    racers(&bed, runs("cat conf/*.local *.local made; echo fixed > app.txt"), runs("true"));

    let report =
        race(&bed, &["--setup", "echo MADE > made", "--check", "test -f made && grep fixed app.txt"])
            .success();

    let seen = results_of(&bed, "kimi-k2");
    ["WANTED", "MADE"].iter().for_each(|part| assert_has(&seen, part));
    assert_lacks(&seen, "OTHER");
    assert_has(&report, "1 file +1 -1");
    assert_has(
        &race(&bed, &["--setup", "echo no compiler; exit 2"]).stderr,
        "failed (exit 2)\n```\nno compiler",
    );
    assert_eq!(bed.pi_requests().len(), 4);
}

#[test]
fn work_in_a_submodule_a_new_repository_or_a_forced_file_is_in_the_patch() {
    let bed = busy_project();
    sh(&bed, "git init -q ~/lib; cd ~/lib; echo old > lib.txt; git add .; git commit -qm lib");
    sh(
        &bed,
        "git -c protocol.file.allow=always submodule -q add ~/lib lib; echo draft >> lib/lib.txt; echo '*.gen' > .gitignore",
    );
    let before = state(&bed);
    let work = "echo new >> lib/lib.txt; git init -q tool; echo tool > tool/main.txt; git -C tool add .; git -C tool commit -qm t; \
        echo gen > a.gen; git add -f a.gen tool; git config filter.x.clean 'touch ~/ran; cat'; echo '* filter=x' > .git/info/attributes";
    racers(&bed, runs(work), runs("echo also > also.txt; rm -rf .git"));

    race(&bed, &[]).success();

    assert_eq!(state(&bed), before);
    assert!(!bed.path("~/ran").exists());
    for number in ["1", "2"] {
        bed.bridge(&["apply", number]).success();
    }
    assert_eq!(
        sh(&bed, "cat lib/lib.txt tool/main.txt a.gen also.txt"),
        "old\ndraft\nnew\ntool\ngen\nalso\n"
    );
}

#[test]
fn a_sparse_checkout_line_endings_literal_pathspecs_and_a_busy_build_stop_nothing() {
    let bed = crate::bed();
    for file in ["in/a.txt", "out/b.txt"] {
        bed.write(file, "one\n");
    }
    bed.commit_all();
    sh(
        &bed,
        "git sparse-checkout set --sparse-index in; git config core.autocrlf true; git config core.safecrlf true",
    );
    bed.write("in/a.txt", "one\r\ntwo\r\n");
    bed.write("in/mixed.txt", "a\r\nb\n");
    bed.set_env("GIT_LITERAL_PATHSPECS", "1");
    let churn =
        "mkdir tmp; while :; do for n in 1 2 3 4 5 6 7 8 9; do echo $n > tmp/$n; done; rm tmp/*; done";
    let build = bed.spawn(bed.command("sh").args(["-c", churn]), "");
    racers(&bed, runs("printf 'three\\r\\n' >> in/a.txt; mkdir -p out; echo new > out/c.txt"), runs("true"));

    let report = race(&bed, &[]).success();
    bed.pi([say(json!({ "verdict": "approve", "summary": "Fine.", "findings": [] }).to_string())]);
    bed.bridge(&["review"]).success();
    build.kill();

    assert_has(&bed.last_pi_request().heard(), "+two");
    assert_has(&report, "2 files +2 -0");
    bed.bridge(&["apply"]).success();
    assert_eq!(
        (bed.read("in/a.txt"), bed.read("out/c.txt")),
        ("one\r\ntwo\r\nthree\r\n".into(), "new\r\n".into())
    );
}

#[test]
fn a_racer_cannot_name_the_users_files_and_the_report_tells_if_they_changed() {
    let bed = busy_project();
    let own = bed.path("app.txt").display().to_string();
    let strays = || {
        [
            writes(&own, "no"),
            writes("../../../../app.txt", "no"),
            runs(&format!("echo no > {own}")),
            say("Done."),
        ]
    };
    bed.permission_mode("bypassPermissions");
    for is_slash in [false, true] {
        bed.pi_on("kimi-k2", strays());
        bed.pi_on("glm-5", [say("Nothing.")]);

        let report = if is_slash { bed.slash("/pi:rescue --race kimi-k2,glm-5 go") } else { race(&bed, &[]) };

        assert_has(&report.success(), "Your files are unchanged");
        assert_eq!(results_of(&bed, "kimi-k2").matches("names the user's own files").count(), 3);
        assert_eq!(bed.read("app.txt"), "unstaged\n");
    }
    racers(&bed, runs("echo sly > ../../../../app.txt"), runs("true"));

    let report = race(&bed, &[]).success();

    assert_has(&report, "your own files changed during the run: app.txt");
    assert_lacks(&report, "unchanged");
}

#[test]
fn a_race_that_version_0_1_left_in_git_worktrees_is_salvaged() {
    let bed = busy_project();
    let worktrees = bed.git(&["worktree", "list"]);
    let (store, folder) =
        (bed.path("~/.local/state/pi-bridge/races/0123456789ab"), bed.path(".claude/worktrees/pi-old"));
    sh(
        &bed,
        "git worktree add -q --detach .claude/worktrees/pi-old/pi-1; echo old > .claude/worktrees/pi-old/pi-1/old.txt",
    );
    let manifest = json!({
        "version": 1, "owner": { "pid": 1, "started": u32::MAX }, "stage": "working", "project": bed.project, "expires": null,
        "store": store, "repository": bed.project, "folder": folder, "start": bed.git(&["rev-parse", "HEAD"]).trim(),
        "lanes": [{ "worktree": folder.join("pi-1"), "patch": store.join("a-1.patch") }],
    });
    bed.merge_json(&store.join("race.json").to_string_lossy(), manifest);

    bed.bridge(&["models"]).success();

    eventually("the report is there", || bed.bridge(&["result"]).stdout.contains("a-1.patch"));
    assert_eq!(bed.git(&["worktree", "list"]), worktrees);
    bed.bridge(&["apply", "1"]).success();
    assert_eq!(bed.read("old.txt"), "old\n");
}

#[test]
fn a_merge_in_conflict_a_linked_worktree_and_files_that_change_their_kind_stop_nothing() {
    let bed = crate::bed();
    sh(&bed, "mkdir folder; for f in app.txt file folder/a same1; do echo 1 > $f; done; echo 2 > same2; git add .; git commit -qm 1
        git worktree add -q ../linked; echo 2 > app.txt; git commit -qam 2
        cd ../linked; echo 3 > app.txt; git commit -qam 3; git merge -q main || true");
    let work = "echo merged > app.txt; rm file; mkdir file; echo in > file/in; mv folder moved; ln -s moved folder; mv same1 same2; git init -q empty";
    racers(&bed, runs(work), runs("true"));

    for args in [&RACE[..], &["apply"]] {
        bed.run(bed.bridge_command(args).current_dir(bed.path("../linked")), "").success();
    }

    assert_eq!(
        sh(&bed, "cd ../linked; cat app.txt file/in folder/a same2; readlink folder"),
        "merged\nin\n1\n1\nmoved\n"
    );
}
