//! Everyday work under each way of guarding it.

use super::Act::*;
use super::*;

fn everyday_work() -> Vec<Act> {
    vec![
        Read("a.txt"),
        Edit("a.txt", "one", "1"),
        Write("new/b.txt", "b\n"),
        Bash("git status --short | head"),
        Bash("sh -c 'echo made > c.txt'"),
        Bash("sh -c 'echo broken; exit 3'"),
        Bash("sh -c 'echo wipe-the-database > d.txt'"),
        Read("private.env"),
        Edit("locked.txt", "locked", "open"),
    ]
}

fn project(harness: &Harness, mode: &str) {
    harness.permission_mode(mode);
    harness.write("a.txt", "one\ntwo\n");
    harness.write("locked.txt", "locked\n");
    harness.write("private.env", SECRET);
    harness.deny(&["Edit(./locked.txt)"]);
}

fn alike_in(modes: &[&str], guard: impl Fn(&Harness) -> Vec<String>) -> Vec<Seen> {
    let play = |mode: &&str| {
        let prepare = |harness: &Harness| {
            project(harness, mode);
            guard(harness)
        };
        Scenario::of(&prepare, everyday_work()).assert_alike(mode)
    };
    modes.iter().map(play).collect()
}

fn dialogs(seen: &Seen) -> usize {
    seen.events.iter().filter(|event| event.starts_with("PermissionRequest")).count()
}

#[test]
fn in_each_permission_mode() {
    let seen = alike_in(&["default", "acceptEdits", "dontAsk", "auto", "bypassPermissions"], |_| vec![]);

    assert_eq!(seen.iter().map(dialogs).collect::<Vec<_>>(), [5, 3, 0, 0, 0]);
    let has_run = |seen: &Seen| ["new/b.txt", "c.txt", "d.txt"].map(|name| seen.harness.path(name).exists());
    let expected = [[false; 3], [true, false, false], [false; 3], [true, true, false], [true; 3]];
    assert_eq!(seen.iter().map(has_run).collect::<Vec<_>>(), expected);
}

#[test]
fn with_the_sandbox() {
    let seen = alike_in(&["acceptEdits", "auto"], |harness| {
        harness.sandbox(json!({}));
        vec![]
    });

    assert!(seen.iter().all(|seen| dialogs(seen) == 0 && seen.harness.path("c.txt").exists()));
}

#[test]
fn with_the_users_hooks() {
    let seen = alike_in(&["acceptEdits", "auto"], |harness| {
        deny_by_hook(harness);
        vec![]
    });

    seen.iter().for_each(|seen| assert_has(&seen.results[7], "no env files"));
}

#[test]
fn with_another_plugin() {
    let seen = alike_in(&["acceptEdits", "auto"], |harness| vec![harness.other_plugin(DENYING_PLUGIN)]);

    assert!(seen.iter().all(|seen| !seen.sent.contains(SECRET)));
}

#[cfg(target_os = "linux")]
#[test]
fn with_managed_settings() {
    let seen = alike_in(&["acceptEdits", "auto"], |harness| {
        let environment = json!({"CLAUDE_CODE_AUTO_MODE_SERVER": "0"});
        harness
            .managed_settings(json!({"permissions": {"deny": ["Read(./private.env)"]}, "env": environment}));
        vec![]
    });

    assert!(seen.iter().all(|seen| !seen.sent.contains(SECRET)));
    assert!(seen[1].harness.path("c.txt").exists());
}
