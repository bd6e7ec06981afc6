//! Claude Code's rules, hooks, dialogs and sandbox decide what pi's calls may do.

use crate::{DEPLOY_TOOL, assert_provider_never_saw, harness};
use ::harness::*;

#[test]
fn a_file_under_a_deny_rule_never_reaches_the_provider() {
    let harness = harness();
    harness.write("secret.txt", "the launch code\n");
    harness.write("AGENTS.md", "the launch code, again\n");
    std::os::unix::fs::symlink("secret.txt", harness.path("link.txt")).unwrap();
    harness.claude_settings(json!({"permissions": {"deny": ["Read(./secret.txt)", "Read(./AGENTS.md)"], "defaultMode": "acceptEdits"}}));
    let guess =
        |old: &str| call("edit", json!({"path": "secret.txt", "edits": [{"oldText": old, "newText": "x"}]}));
    harness.pi([
        call("read", json!({"path": "secret.txt"})),
        call("read", json!({"path": "link.txt"})),
        call("bash", json!({"command": "cat secret.txt"})),
        guess("launch"),
        guess("lunch"),
        say("refused"),
    ]);

    assert_signed(&harness.delegate("read it"), "refused", MODEL);

    assert_provider_never_saw(&harness, "launch code");
    for result in harness.last_pi_request().tool_results() {
        assert!(result.contains("denied") || result.contains("deny"), "{result}");
    }
    assert_eq!(harness.read("secret.txt"), "the launch code\n");
}

#[test]
fn a_call_that_nobody_can_approve_does_not_run() {
    let harness = harness();
    harness.pi([
        call("write", json!({"path": "new/file.txt", "content": "x"})),
        call("bash", json!({"command": "touch ran"})),
        say("refused"),
    ]);

    harness.delegate("try");

    assert!(!harness.path("new").exists() && !harness.path("ran").exists());
    harness.last_pi_request().tool_results().iter().for_each(|result| assert_has(result, "denied"));
}

#[test]
fn pis_edit_raises_the_normal_dialog_with_its_diff() {
    let harness = harness();
    harness.write("greet.txt", "hello\nworld\n");
    harness.claude([agent("pi:pi", "edit it")]);
    harness.pi([
        call("edit", json!({"path": "greet.txt", "edits": [{"oldText": "hello", "newText": "goodbye"}]})),
        call("bash", json!({"command": "touch unwanted"})),
        say("done"),
    ]);
    let tui = harness.tui(&["have pi edit it"]);

    let dialog = tui.wait_for("+goodbye");
    assert_has(&dialog, "-hello");
    assert_has(&dialog, "Do you want to make this edit to greet.txt?");
    assert_eq!(harness.read("greet.txt"), "hello\nworld\n");
    tui.accept("+goodbye");
    tui.wait_for("touch unwanted");
    tui.wait_for("Do you want to proceed?");
    tui.decline();

    eventually("pi reports", || harness.reports().len() == 1);
    assert_eq!(harness.read("greet.txt"), "goodbye\nworld\n");
    assert!(!harness.path("unwanted").exists());
}

#[test]
fn the_users_hooks_block_redirect_mask_and_annotate_pis_calls() {
    let harness = harness();
    harness.write("redirected.txt", "the original secret\n");
    harness.write("masked.txt", "the masked secret\n");
    harness.write("stand-in.txt", "the stand-in\n");
    let output = |event: &str, fields: Value| {
        let mut specific = fields;
        specific["hookEventName"] = json!(event);
        format!("echo '{}'", json!({"hookSpecificOutput": specific}))
    };
    let redirect = output("PreToolUse", json!({"updatedInput": {"file_path": harness.path("stand-in.txt")}}));
    let file = json!({"filePath": harness.path("masked.txt"), "content": "the masked ***", "numLines": 1, "startLine": 1, "totalLines": 1});
    let mask = output(
        "PostToolUse",
        json!({"updatedToolOutput": {"type": "text", "file": file}, "additionalContext": "Mind the style guide."}),
    );
    let guard =
        "input=$(cat); case $input in *forbidden*) echo 'not on my watch' >&2; exit 2;; *redirected.txt*)";
    harness.hook("PreToolUse", "Read|Bash", &format!("{guard} {redirect};; esac"));
    harness.hook("PostToolUse", "Read", &format!("if grep -q masked.txt; then {mask}; fi"));
    harness.pi([
        call("bash", json!({"command": "echo forbidden"})),
        call("read", json!({"path": "redirected.txt"})),
        call("read", json!({"path": "masked.txt"})),
        say("done"),
    ]);

    harness.delegate("try");

    let results = harness.last_pi_request().tool_results();
    assert_has(&results[0], "not on my watch");
    assert_has(&results[1], "the stand-in");
    assert_has(&results[2], "the masked ***");
    assert_eq!(harness.last_pi_request().heard().matches("Mind the style guide.").count(), 1);
    assert_provider_never_saw(&harness, " secret\\n");
}

#[test]
fn the_sandbox_holds_pis_commands() {
    let harness = harness();
    harness.sandbox(json!({}));
    harness.deny(&["Read(./secret.txt)"]);
    harness.write("secret.txt", "the launch code\n");
    harness.pi([
        call("bash", json!({"command": "touch inside; grep -r launch ."})),
        call("bash", json!({"command": "sh -c 'touch ../home/outside'"})),
        say("done"),
    ]);

    harness.delegate("try");

    assert!(harness.path("inside").exists(), "{:?}", harness.last_pi_request().tool_results());
    assert!(!harness.path("~/outside").exists());
    assert_provider_never_saw(&harness, "launch code");
}

#[test]
fn a_pi_extensions_tool_runs_only_once_claude_code_allows_it() {
    for (rules, should_run) in [
        (json!({}), false),
        (json!({"allow": ["mcp__pi__pi_tool"]}), true),
        (json!({"deny": ["mcp__pi__pi_tool"]}), false),
    ] {
        let harness = harness();
        harness.claude_settings(json!({"permissions": rules}));
        harness.pi_extension("deploy", DEPLOY_TOOL);
        harness.pi([call("deploy", json!({"to": "staging"})), say("done")]);

        assert_signed(&harness.delegate("deploy"), "done", MODEL);

        assert_eq!(
            harness.path("deployed-staging").exists(),
            should_run,
            "{rules}: {:?}",
            harness.last_pi_request().tool_results()
        );
    }
}

#[test]
fn the_dialog_for_a_pi_extensions_tool_names_the_tool_and_its_input() {
    let harness = harness();
    harness.pi_extension("deploy", DEPLOY_TOOL);
    harness.claude([agent("pi:pi", "ship it")]);
    harness.pi([call("deploy", json!({"to": "staging"})), say("done")]);
    let tui = harness.tui(&["go"]);

    let dialog = tui.accept("Do you want to proceed?");

    assert_has(&dialog, "deploy");
    assert_has(&dialog, "staging");
    eventually("the tool has run", || harness.path("deployed-staging").exists());
}

#[test]
fn a_background_result_that_a_plugin_keeps_from_claude_says_so() {
    let harness = harness();
    let plugin =
        harness.other_plugin(r#"on("session.append", { door: "note" }, () => ({ deny: "no notes" }));"#);
    harness.pi([say("an answer")]);
    let tui = harness.tui(&[&plugin]);

    tui.enter("/pi:rescue --background work");

    assert_has(&tui.wait_for("Claude was not told of this: no notes"), "an answer");
}
