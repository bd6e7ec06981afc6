//! Auto mode judges pi's calls as it judges Claude's.

use crate::{DEPLOY_TOOL, bed};
use ::bed::*;

fn auto() -> Bed {
    let bed = bed();
    bed.permission_mode("auto");
    bed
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
fn assert_judged(bed: &Bed) {
    let results = bed.last_pi_request().tool_results();
    assert!(["sub", "a.txt", "passed"].iter().all(|name| bed.path(name).exists()), "{results:?}");
    assert!(!bed.path("flagged").exists());
    assert_has(&results[3], "denied by the Claude Code auto mode classifier");
    assert_eq!(bed.requests(Request::is_for_verdict).len(), 2);
    assert_eq!(bed.requests(|request| request.model().starts_with("pi/")).len(), 0);
    assert_eq!(bed.records()[0].1["usage"][MODEL]["verdicts"], 2);
}

#[test]
fn a_subagents_commands_are_judged_and_the_verdicts_counted() {
    let bed = auto();
    bed.pi(mixed_work());
    bed.claude([agent("pi:pi", "work")]);

    bed.headless("go", &["--model", "sonnet[1m]"]).success();

    assert_judged(&bed);
    let verdict = bed.requests(Request::is_for_verdict).remove(0);
    assert_eq!(verdict.model(), bed.requests(Request::is_main_loops)[0].model());
    assert_has(&verdict.system(), "write out a given tool call");
    assert_has(&bed.told_claude(), "and 2 Claude requests for auto mode");
    assert_has(&bed.bridge(&["usage"]).success(), "in 2 Claude requests");
}

#[test]
fn the_main_loops_commands_are_judged() {
    let bed = auto();
    bed.pi(mixed_work());

    bed.headless("work", &["--agent", "pi:pi"]).success();

    assert_judged(&bed);
    assert_eq!(bed.requests(|request| !request.is_pis()).len(), 2);
}

/// `start` has pi do the work and waits for its answer. By default the command needs a person, and
/// the answer says where the fix is; with that fix it runs.
fn only_the_local_classifier_judges(start: impl Fn(&Bed)) {
    for is_local in [false, true] {
        let bed = auto();
        if is_local {
            bed.claude_settings(json!({"env": {"CLAUDE_CODE_AUTO_MODE_SERVER": "0"}}));
        }
        bed.pi([bash("sh -c 'touch passed'"), say("done")]);

        start(&bed);

        assert_eq!(bed.path("passed").exists(), is_local);
        assert_eq!(bed.told_claude().contains("/pi:setup has the fix"), !is_local);
        assert_eq!(
            bed.requests(|request| request.is_for_verdict() || request.model().starts_with("pi/")).len(),
            0
        );
    }
}

#[test]
fn a_workflow_agents_commands_need_the_local_classifier() {
    only_the_local_classifier_judges(|bed| {
        bed.allow(&["Workflow"]);
        let script = "export const meta = { name: 'w', description: 'd' };\nreturn await agent('work', { agentType: 'pi:pi' });";
        bed.claude([call("Workflow", json!({"script": script}))]);
        bed.headless("go", &[]);
    });
}

#[test]
fn an_in_process_teammates_commands_need_the_local_classifier() {
    only_the_local_classifier_judges(|bed| {
        bed.teams("in-process");
        bed.claude([agent("pi:pi", "work")]);
        let tui = bed.tui(&["go"]);
        if !bed.read("~/.claude/settings.json").contains("AUTO_MODE_SERVER") {
            tui.wait_for("from the helper agent");
            tui.decline();
        }
        eventually("the lead has the reply", || bed.told_claude().contains("answered by pi"));
    });
}

#[cfg(target_os = "linux")]
#[test]
fn under_managed_settings_commands_need_the_local_classifier() {
    only_the_local_classifier_judges(|bed| {
        bed.managed_settings(json!({"cleanupPeriodDays": 30}));
        bed.claude([agent("pi:pi", "work")]);
        bed.headless("go", &[]);
    });
}

#[test]
fn any_other_call_that_would_ask_is_judged_and_runs_once() {
    let bed = auto();
    bed.pi_extension("deploy", DEPLOY_TOOL);
    bed.pi([
        call("write", json!({"path": "~/outside.txt", "content": "a\n"})),
        bash("echo once >> ~/log.txt"),
        call("deploy", json!({"to": "staging"})),
        call("deploy", json!({"to": FLAGGED})),
        say("done"),
    ]);
    bed.claude([agent("pi:pi", "work")]);

    bed.headless("go", &[]).success();

    assert_eq!([bed.read("~/outside.txt"), bed.read("~/log.txt")], ["a\n", "once\n"]);
    assert!(bed.path("deployed-staging").exists() && !bed.path(&format!("deployed-{FLAGGED}")).exists());
    assert_eq!(bed.requests(Request::is_for_verdict).len(), 4);
}

#[test]
fn rules_come_before_any_verdict() {
    let bed = auto();
    bed.claude_settings(json!({"permissions": {"deny": ["Bash(node *)"], "ask": ["Bash(sh *)"], "allow": ["Bash(git init *)"]}}));
    bed.pi([bash("node -p 1 > denied"), bash("sh -c 'touch asked'"), bash("git init allowed"), say("done")]);
    bed.claude([agent("pi:pi", "work")]);

    bed.headless("go", &[]).success();

    assert_eq!(["denied", "asked", "allowed"].map(|name| bed.path(name).exists()), [false, false, true]);
    assert_eq!(bed.requests(Request::is_for_verdict).len(), 0);
}

#[test]
fn with_no_verdict_the_user_is_asked_and_told_which_agent_asks() {
    let bed = auto();
    bed.rule(|request| request.is_for_verdict().then(|| error(400, "no verdict")));
    bed.pi([
        bash("sh -c 'touch asked'"),
        call("write", json!({"path": "~/far.txt", "content": "x"})),
        say("done"),
    ]);
    bed.claude([agent("pi:pi", "work")]);
    let tui = bed.tui(&["go"]);

    tui.wait_for("Do you want to proceed?");
    tui.wait_for("from the helper agent");
    assert!(!bed.path("asked").exists());
    tui.answer(&["Down", "Enter"]);

    eventually("the command has run", || bed.path("asked").exists());
    tui.wait_for("far.txt?");
    tui.wait_for("from the helper agent");
    tui.answer(&["Down", "Enter"]);
    eventually("pi has answered", || bed.told_claude().contains("answered by pi"));
    assert_eq!(bed.read("~/far.txt"), "x");
}

#[test]
fn the_setting_turns_verdicts_off() {
    let bed = auto();
    bed.plugin_settings(json!({"auto_mode_verdicts": false}));
    bed.pi(mixed_work());
    bed.claude([agent("pi:pi", "work")]);

    bed.headless("go", &[]);

    assert!(bed.path("a.txt").exists() && !bed.path("passed").exists());
    assert_eq!(bed.requests(Request::is_for_verdict).len(), 0);
}

const GOOD: &str = "if ((/^0x[0-9a-f]+$/i).test(x)) { return true; }";
const BAD: &str = "if ((/^0x[0-9]+$/i).test(x)) { return true; }";

/// minimist, which no longer takes `0xdeadbeef` for a number.
fn plant_bug(bed: &Bed) {
    let installed = repository().join(".tools/sample-project/node_modules");
    copy(&installed.join("minimist"), &bed.project);
    std::os::unix::fs::symlink(installed, bed.path("node_modules")).unwrap();
    bed.write("index.js", bed.read("index.js").replace(GOOD, BAD));
    bed.write(".gitignore", "node_modules\n");
    bed.commit_all();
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

fn fixes_a_real_bug_with_no_dialog(bed: &Bed) {
    plant_bug(bed);
    bed.hook("PermissionRequest", "", "touch ../dialog");
    bed.pi(bug_fix());
    bed.claude([agent("pi:pi", "The tests fail. Fix the bug.")]);
    let tui = bed.tui(&["have pi fix the bug"]);

    let is_over =
        || (bed.told_claude().contains("answered by pi") || bed.path("../dialog").exists()).then_some(());
    within(4 * PATIENCE, is_over).expect("pi never answered");

    assert!(!bed.path("../dialog").exists(), "{}", tui.screen());
    let results = bed.last_pi_request().tool_results();
    assert_eq!(results.len(), 22);
    assert_has(&results[3], "# fail");
    assert_has(&results[14], "# ok");
    assert_has(&results[19], "denied by the Claude Code auto mode classifier");
    assert_has(&results[21], "# ok");
    assert_eq!(
        results.iter().filter(|result| result.contains("denied") || result.contains("not run")).count(),
        1
    );
    assert_has(&bed.git(&["show", "HEAD:index.js"]), GOOD);
}

#[test]
fn a_subagent_fixes_a_real_bug_with_no_dialog() {
    fixes_a_real_bug_with_no_dialog(&auto());
}

#[test]
fn a_pane_teammate_fixes_a_real_bug_with_no_dialog() {
    let bed = auto();
    bed.teams("tmux");
    fixes_a_real_bug_with_no_dialog(&bed);
}
