//! Five tasks in a real project, through a failing check, a provider's failure and a SIGKILL.

use super::*;
use crate::race::projects::{SLOW, sound_minimist};

const HELPERS: [&str; 5] = ["one", "two", "three", "four", "five"];

fn helper(name: &str, value: &str) -> Reply {
    let test = format!(
        "require('tape')('{name}', function (t) {{ t.equal(require('../lib/{name}'), '{name}'); t.end(); }});\n"
    );
    let source = format!("module.exports = require('../')(['--word', '{value}']).word;\n");
    calls([
        ("write", json!({ "path": format!("lib/{name}.js"), "content": source })),
        ("write", json!({ "path": format!("test/{name}.js"), "content": test })),
    ])
}

/// pi is at work on the fourth task once the gate is reached, and has ticked it unasked.
fn scripted_project() -> (Harness, Gate) {
    let harness = sound_minimist();
    harness.commit_all();
    let mut plan = "# Helpers\n\n## Validation Commands\n\n- `npm test`\n".to_owned();
    for (name, number) in HELPERS.iter().zip(1..) {
        plan += &format!("\n### Task {number}: Add {name}\n\n- [ ] Write lib/{name}.js\n  - [ ] Test it\n");
    }
    harness.write(PLAN, &plan);
    let fourth = Gate::default();
    let done = || say("Done.");
    on_task(&harness, 1, [helper("one", "one"), done()]);
    on_task(&harness, 2, [helper("two", "wrong"), done(), helper("two", "two"), done()]);
    on_task(&harness, 3, [helper("three", "three"), error(402, "out of credit"), done()]);
    let tick = writes(PLAN, &plan.replacen("[ ]", "[x]", 8));
    on_task(&harness, 4, [helper("four", "four"), tick, done().behind(&fourth), done()]);
    on_task(&harness, 5, [helper("five", "five"), done()]);
    on_review(&harness, [approves()]);
    (harness, fourth)
}

fn await_fourth_task(harness: &Harness, fourth: &Gate) {
    within(SLOW, || harness.path("lib/four.js").exists().then_some(()));
    fourth.await_arrival();
}

#[track_caller]
fn assert_five_commits(harness: &Harness, report: &str) {
    let wanted: Vec<_> =
        HELPERS.iter().zip(1..).map(|(name, number)| format!("Task {number}: Add {name}")).collect();
    assert_eq!(subjects(harness), wanted);
    for (title, attempts) in wanted.iter().zip(["1", "2", "2", "2", "1"]) {
        let commit = harness.git(&["log", "--format=%h", "--grep", title]);
        let row = report.lines().rfind(|line| line.contains(title)).unwrap();
        assert_has_all(row, &["done", MODEL, &format!("  {attempts}  "), "passed", "$0.0", commit.trim()]);
    }
    assert_eq!(
        harness.git(&["show", "--format=", "--name-only", "HEAD~"]),
        format!("{PLAN}\nlib/four.js\ntest/four.js\n")
    );
    assert_lacks(&harness.read(PLAN), "[ ]");
    assert_has(report, "Verdict: approve");
    assert!(harness.pi_requests().iter().any(|request| request.heard().contains("# fail  1")));
    assert_clean(harness);
}

#[test]
fn in_the_terminal() {
    let (harness, fourth) = scripted_project();
    let start = || harness.spawn(&mut harness.bridge_command(&["exec", PLAN, "--write"]), "");
    let running = start();
    await_fourth_task(&harness, &fourth);

    running.kill();

    let resume = format!("pi-bridge exec {PLAN} --write");
    eventually("the record says how to resume", || harness.bridge(&["result"]).stdout.contains(&resume));
    assert_five_commits(&harness, &start().wait_up_to(SLOW).success());
    harness.assert_nothing_left();
}

#[test]
fn in_the_terminal_ui_in_auto_mode_with_no_dialog() {
    let (harness, fourth) = scripted_project();
    harness.permission_mode("auto");
    let tui = harness.tui(&[]);
    tui.enter(&format!("/pi:exec {PLAN}"));
    await_fourth_task(&harness, &fourth);

    harness.process("supervise").kill();

    tui.wait_for(&format!("goes on with: /pi:exec {PLAN}"));
    tui.enter(&format!("/pi:exec {PLAN}"));
    let screen = within(SLOW, || Some(tui.screen()).filter(|screen| screen.contains("Verdict:")));
    assert_five_commits(&harness, &screen.unwrap());
}
