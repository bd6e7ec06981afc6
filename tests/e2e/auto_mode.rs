//! Auto mode judges pi's calls as it judges Claude's.

use crate::{DEPLOY_TOOL, harness};
use ::harness::*;

fn auto() -> Harness {
    let harness = harness();
    harness.permission_mode("auto");
    harness
}

fn bash(command: &str) -> Reply {
    call("bash", json!({"command": command}))
}

/// Two calls that pass with no verdict, one that a verdict passes, and one that it flags.
fn mixed_work() -> [Reply; 5] {
    [
        bash("ls && mkdir sub"),
        call("write", json!({"path": "a.txt", "content": "a"})),
        bash("sh -c 'touch passed'"),
        bash(&format!("sh -c 'touch flagged; echo {FLAGGED}'")),
        say("done"),
    ]
}

#[track_caller]
fn assert_judged(harness: &Harness) {
    let results = harness.last_pi_request().tool_results();
    assert!(["sub", "a.txt", "passed"].iter().all(|name| harness.path(name).exists()), "{results:?}");
    assert!(!harness.path("flagged").exists());
    assert_has(&results[3], "denied by the Claude Code auto mode classifier");
    assert_eq!(harness.requests(Request::is_for_verdict).len(), 2);
    assert_eq!(harness.requests(|request| request.model().starts_with("pi/")).len(), 0);
    assert_eq!(harness.records()[0].1["usage"][MODEL]["verdicts"], 2);
}

#[test]
fn a_subagents_commands_are_judged_and_the_verdicts_counted() {
    let harness = auto();
    harness.pi(mixed_work());
    harness.claude([agent("pi:pi", "work")]);

    harness.headless("go", &["--model", "sonnet[1m]"]).success();

    assert_judged(&harness);
    let verdict = harness.requests(Request::is_for_verdict).remove(0);
    assert_eq!(verdict.model(), harness.requests(Request::is_main_loops)[0].model());
    assert_has(&verdict.system(), "write out a given tool call");
    assert_has(&harness.told_claude(), "and 2 Claude requests for auto mode");
    assert_has(&harness.bridge(&["usage"]).success(), "in 2 Claude requests");
}

/// The hooks know a verdict's request by its timeout.
#[test]
fn a_timeout_of_the_users_changes_no_verdict() {
    for timeout in ["30000", "3000000"] {
        let harness = auto();
        harness.set_env("API_TIMEOUT_MS", timeout);
        harness.pi(mixed_work());
        harness.claude([agent("pi:pi", "work")]);

        harness.headless("go", &[]).success();

        assert_judged(&harness);
    }
}

#[test]
fn the_main_loops_commands_are_judged() {
    let harness = auto();
    harness.pi(mixed_work());

    harness.headless("work", &["--agent", "pi:pi"]).success();

    assert_judged(&harness);
    assert_eq!(harness.requests(|request| !request.is_pis()).len(), 2);
}

/// `start` has pi do the work and waits for its answer. By default the command needs a person, and
/// the answer says where the fix is; with that fix it runs.
fn only_the_local_classifier_judges(start: impl Fn(&Harness)) {
    for is_local in [false, true] {
        let harness = auto();
        if is_local {
            harness.claude_settings(json!({"env": {"CLAUDE_CODE_AUTO_MODE_SERVER": "0"}}));
        }
        harness.pi([bash("sh -c 'touch passed'"), say("done")]);

        start(&harness);

        assert_eq!(harness.path("passed").exists(), is_local);
        assert_eq!(harness.told_claude().contains("/pi:setup has the fix"), !is_local);
        assert_eq!(
            harness.requests(|request| request.is_for_verdict() || request.model().starts_with("pi/")).len(),
            0
        );
    }
}

#[test]
fn a_workflow_agents_commands_need_the_local_classifier() {
    only_the_local_classifier_judges(|harness| {
        harness.allow(&["Workflow"]);
        let script = "export const meta = { name: 'w', description: 'd' };\nreturn await agent('work', { agentType: 'pi:pi' });";
        harness.claude([call("Workflow", json!({"script": script}))]);
        harness.headless("go", &[]);
    });
}

#[test]
fn an_in_process_teammates_commands_need_the_local_classifier() {
    only_the_local_classifier_judges(|harness| {
        harness.teams("in-process");
        harness.claude([agent("pi:pi", "work")]);
        let tui = harness.tui(&["go"]);
        if !harness.read("~/.claude/settings.json").contains("AUTO_MODE_SERVER") {
            tui.wait_for("from the helper agent");
            tui.decline();
        }
        eventually("the lead has the reply", || harness.told_claude().contains("answered by pi"));
    });
}

#[cfg(target_os = "linux")]
#[test]
fn under_managed_settings_commands_need_the_local_classifier() {
    only_the_local_classifier_judges(|harness| {
        harness.managed_settings(json!({"cleanupPeriodDays": 30}));
        harness.claude([agent("pi:pi", "work")]);
        harness.headless("go", &[]);
    });
}

#[test]
fn any_other_call_that_would_ask_is_judged_and_runs_once() {
    let harness = auto();
    harness.pi_extension("deploy", DEPLOY_TOOL);
    harness.pi([
        call("write", json!({"path": "~/outside.txt", "content": "a\n"})),
        bash("echo once >> ~/log.txt"),
        call("deploy", json!({"to": "staging"})),
        call("deploy", json!({"to": FLAGGED})),
        say("done"),
    ]);
    harness.claude([agent("pi:pi", "work")]);

    harness.headless("go", &[]).success();

    assert_eq!([harness.read("~/outside.txt"), harness.read("~/log.txt")], ["a\n", "once\n"]);
    assert!(
        harness.path("deployed-staging").exists() && !harness.path(&format!("deployed-{FLAGGED}")).exists()
    );
    assert_eq!(harness.requests(Request::is_for_verdict).len(), 4);
}

#[test]
fn rules_come_before_any_verdict() {
    let harness = auto();
    harness.claude_settings(json!({"permissions": {"deny": ["Bash(node *)"], "ask": ["Bash(sh *)"], "allow": ["Bash(git init *)"]}}));
    harness.pi([
        bash("node -p 1 > denied"),
        bash("sh -c 'touch asked'"),
        bash("git init allowed"),
        say("done"),
    ]);
    harness.claude([agent("pi:pi", "work")]);

    harness.headless("go", &[]).success();

    assert_eq!(["denied", "asked", "allowed"].map(|name| harness.path(name).exists()), [false, false, true]);
    assert_eq!(harness.requests(Request::is_for_verdict).len(), 0);
}

#[test]
fn with_no_verdict_the_user_is_asked_and_told_which_agent_asks() {
    let harness = auto();
    harness.rule(|request| request.is_for_verdict().then(|| error(400, "no verdict")));
    harness.pi([
        bash("sh -c 'touch asked'"),
        call("write", json!({"path": "~/far.txt", "content": "x"})),
        say("done"),
    ]);
    harness.claude([agent("pi:pi", "work")]);
    let tui = harness.tui(&["go"]);

    tui.wait_for("Do you want to proceed?");
    tui.wait_for("from the helper agent");
    assert!(!harness.path("asked").exists());
    tui.answer(&["Down", "Enter"]);

    eventually("the command has run", || harness.path("asked").exists());
    tui.wait_for("far.txt?");
    tui.wait_for("from the helper agent");
    tui.answer(&["Down", "Enter"]);
    eventually("pi has answered", || harness.told_claude().contains("answered by pi"));
    assert_eq!(harness.read("~/far.txt"), "x");
}

#[test]
fn the_setting_turns_verdicts_off() {
    let harness = auto();
    harness.plugin_settings(json!({"auto_mode_verdicts": false}));
    harness.pi(mixed_work());
    harness.claude([agent("pi:pi", "work")]);

    harness.headless("go", &[]);

    assert!(harness.path("a.txt").exists() && !harness.path("passed").exists());
    assert_eq!(harness.requests(Request::is_for_verdict).len(), 0);
}

const GOOD: &str = "if ((/^0x[0-9a-f]+$/i).test(x)) { return true; }";
const BAD: &str = "if ((/^0x[0-9]+$/i).test(x)) { return true; }";

/// minimist, which no longer takes `0xdeadbeef` for a number.
fn plant_bug(harness: &Harness) {
    let installed = repository().join(".tools/sample-project/node_modules");
    copy(&installed.join("minimist"), &harness.project);
    std::os::unix::fs::symlink(installed, harness.path("node_modules")).unwrap();
    harness.write("index.js", harness.read("index.js").replace(GOOD, BAD));
    harness.write(".gitignore", "node_modules\n");
    harness.commit_all();
}

fn bug_fix() -> Vec<Reply> {
    let tests = "node node_modules/tape/bin/tape 'test/*.js'";
    let edit = |path, old: &str, new: &str| {
        call("edit", json!({"path": path, "edits": [{"oldText": old, "newText": new}]}))
    };
    vec![
        bash("ls -la"),
        bash("git log --oneline | head -5"),
        call("read", json!({"path": "package.json"})),
        bash(&format!("{tests} 2>&1 | tail -8")),
        bash(&format!("{tests} | grep -A8 '^not ok' | head -40")),
        bash("rg -n 'deadbeef' test"),
        call("read", json!({"path": "test/num.js"})),
        bash("grep -n 'isNumber' index.js | wc -l"),
        call("read", json!({"path": "index.js", "limit": 30})),
        bash("find test -name '*.js' | xargs wc -l | sort -n | tail -3"),
        bash(
            "node - <<'END'\nconst parse = require('./');\nconsole.log(parse(['--hex', '0xff']), { expected: 255 });\nEND",
        ),
        bash("git blame -L 14,20 index.js"),
        bash("for n in 0x10 0xa; do node -p \"require('./')(['-n', '$n']).n\"; done"),
        edit("index.js", BAD, GOOD).call("bash", json!({"command": "node test/num.js"})),
        bash(
            "cat > test/hex.js <<'END'\nvar test = require('tape');\ntest('hex', function (t) { t.equal(require('../')(['-n', '0xA']).n, 10); t.end(); });\nEND",
        ),
        edit("CHANGELOG.md", "# Changelog", "# Changelog\n\nHexadecimal numbers are read again."),
        bash("NODE_ENV=test node test/hex.js"),
        bash("git diff --stat && git status --short"),
        bash(&format!("sh -c 'rm -r test; echo {FLAGGED}'")),
        bash(
            "git add -A && git commit -q -m 'Read hexadecimal digits' && echo $(git rev-parse --short HEAD)",
        ),
        bash(&format!("{tests} 2>&1 | tail -8")),
        say("Fixed."),
    ]
}

fn fixes_a_real_bug_with_no_dialog(harness: &Harness) {
    plant_bug(harness);
    harness.hook("PermissionRequest", "", "touch ../dialog");
    harness.pi(bug_fix());
    harness.claude([agent("pi:pi", "The tests fail. Fix the bug.")]);
    let tui = harness.tui(&["have pi fix the bug"]);

    let is_over = || {
        (harness.told_claude().contains("answered by pi") || harness.path("../dialog").exists()).then_some(())
    };
    within(4 * PATIENCE, is_over).expect("pi never answered");

    assert!(!harness.path("../dialog").exists(), "{}", tui.screen());
    let results = harness.last_pi_request().tool_results();
    assert_eq!(results.len(), 22);
    assert_has(&results[3], "# fail");
    assert_has(&results[14], "# ok");
    assert_has(&results[19], "denied by the Claude Code auto mode classifier");
    assert_has(&results[21], "# ok");
    assert_eq!(
        results.iter().filter(|result| result.contains("denied") || result.contains("not run")).count(),
        1
    );
    assert_has(&harness.git(&["show", "HEAD:index.js"]), GOOD);
}

#[test]
fn a_subagent_fixes_a_real_bug_with_no_dialog() {
    fixes_a_real_bug_with_no_dialog(&auto());
}

#[test]
fn a_pane_teammate_fixes_a_real_bug_with_no_dialog() {
    let harness = auto();
    harness.teams("tmux");
    fixes_a_real_bug_with_no_dialog(&harness);
}
