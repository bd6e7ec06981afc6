//! Claude Code's rules, hooks, dialogs and sandbox decide what pi's calls may do.

use crate::{DEPLOY_TOOL, assert_provider_never_saw, bed};
use ::bed::*;

#[test]
fn a_file_under_a_deny_rule_never_reaches_the_provider() {
    let bed = bed();
    bed.write("secret.txt", "the launch code\n");
    bed.write("AGENTS.md", "the launch code, again\n");
    std::os::unix::fs::symlink("secret.txt", bed.path("link.txt")).unwrap();
    bed.claude_settings(json!({"permissions": {"deny": ["Read(./secret.txt)", "Read(./AGENTS.md)"], "defaultMode": "acceptEdits"}}));
    let guess =
        |old: &str| call("edit", json!({"path": "secret.txt", "edits": [{"oldText": old, "newText": "x"}]}));
    bed.pi([
        call("read", json!({"path": "secret.txt"})),
        call("read", json!({"path": "link.txt"})),
        call("bash", json!({"command": "cat secret.txt"})),
        guess("launch"),
        guess("lunch"),
        say("refused"),
    ]);

    assert_signed(&bed.delegate("read it"), "refused", MODEL);

    assert_provider_never_saw(&bed, "launch code");
    for result in bed.last_pi_request().tool_results() {
        assert!(result.contains("denied") || result.contains("deny"), "{result}");
    }
    assert_eq!(bed.read("secret.txt"), "the launch code\n");
}

#[test]
fn a_call_that_nobody_can_approve_does_not_run() {
    let bed = bed();
    bed.pi([
        call("write", json!({"path": "new/file.txt", "content": "x"})),
        call("bash", json!({"command": "touch ran"})),
        say("refused"),
    ]);

    bed.delegate("try");

    assert!(!bed.path("new").exists() && !bed.path("ran").exists());
    bed.last_pi_request().tool_results().iter().for_each(|result| assert_has(result, "denied"));
}

#[test]
fn pis_edit_raises_the_normal_dialog_with_its_diff() {
    let bed = bed();
    bed.write("greet.txt", "hello\nworld\n");
    bed.claude([agent("pi:pi", "edit it")]);
    bed.pi([
        call("edit", json!({"path": "greet.txt", "edits": [{"oldText": "hello", "newText": "goodbye"}]})),
        call("bash", json!({"command": "touch unwanted"})),
        say("done"),
    ]);
    let tui = bed.tui(&["have pi edit it"]);

    let dialog = tui.wait_for("+goodbye");
    assert_has(&dialog, "-hello");
    assert_has(&dialog, "Do you want to make this edit to greet.txt?");
    assert_eq!(bed.read("greet.txt"), "hello\nworld\n");
    tui.accept("+goodbye");
    tui.wait_for("touch unwanted");
    tui.wait_for("Do you want to proceed?");
    tui.decline();

    eventually("pi reports", || bed.reports().len() == 1);
    assert_eq!(bed.read("greet.txt"), "goodbye\nworld\n");
    assert!(!bed.path("unwanted").exists());
}

#[test]
fn the_users_hooks_block_redirect_mask_and_annotate_pis_calls() {
    let bed = bed();
    bed.write("redirected.txt", "the original secret\n");
    bed.write("masked.txt", "the masked secret\n");
    bed.write("stand-in.txt", "the stand-in\n");
    let output = |event: &str, fields: Value| {
        let mut specific = fields;
        specific["hookEventName"] = json!(event);
        format!("echo '{}'", json!({"hookSpecificOutput": specific}))
    };
    let redirect = output("PreToolUse", json!({"updatedInput": {"file_path": bed.path("stand-in.txt")}}));
    let file = json!({"filePath": bed.path("masked.txt"), "content": "the masked ***", "numLines": 1, "startLine": 1, "totalLines": 1});
    let mask = output(
        "PostToolUse",
        json!({"updatedToolOutput": {"type": "text", "file": file}, "additionalContext": "Mind the style guide."}),
    );
    let guard =
        "input=$(cat); case $input in *forbidden*) echo 'not on my watch' >&2; exit 2;; *redirected.txt*)";
    bed.hook("PreToolUse", "Read|Bash", &format!("{guard} {redirect};; esac"));
    bed.hook("PostToolUse", "Read", &format!("if grep -q masked.txt; then {mask}; fi"));
    bed.pi([
        call("bash", json!({"command": "echo forbidden"})),
        call("read", json!({"path": "redirected.txt"})),
        call("read", json!({"path": "masked.txt"})),
        say("done"),
    ]);

    bed.delegate("try");

    let results = bed.last_pi_request().tool_results();
    assert_has(&results[0], "not on my watch");
    assert_has(&results[1], "the stand-in");
    assert_has(&results[2], "the masked ***");
    assert_eq!(bed.last_pi_request().heard().matches("Mind the style guide.").count(), 1);
    assert_provider_never_saw(&bed, " secret\\n");
}

#[test]
fn the_sandbox_holds_pis_commands() {
    let bed = bed();
    bed.sandbox(json!({}));
    bed.deny(&["Read(./secret.txt)"]);
    bed.write("secret.txt", "the launch code\n");
    bed.pi([
        call("bash", json!({"command": "touch inside; grep -r launch ."})),
        call("bash", json!({"command": "sh -c 'touch ../home/outside'"})),
        say("done"),
    ]);

    bed.delegate("try");

    assert!(bed.path("inside").exists(), "{:?}", bed.last_pi_request().tool_results());
    assert!(!bed.path("~/outside").exists());
    assert_provider_never_saw(&bed, "launch code");
}

#[test]
fn a_pi_extensions_tool_runs_only_once_claude_code_allows_it() {
    for (rules, should_run) in [
        (json!({}), false),
        (json!({"allow": ["mcp__pi__pi_tool"]}), true),
        (json!({"deny": ["mcp__pi__pi_tool"]}), false),
    ] {
        let bed = bed();
        bed.claude_settings(json!({"permissions": rules}));
        bed.pi_extension("deploy", DEPLOY_TOOL);
        bed.pi([call("deploy", json!({"to": "staging"})), say("done")]);

        assert_signed(&bed.delegate("deploy"), "done", MODEL);

        assert_eq!(
            bed.path("deployed-staging").exists(),
            should_run,
            "{rules}: {:?}",
            bed.last_pi_request().tool_results()
        );
    }
}

#[test]
fn the_dialog_for_a_pi_extensions_tool_names_the_tool_and_its_input() {
    let bed = bed();
    bed.pi_extension("deploy", DEPLOY_TOOL);
    bed.claude([agent("pi:pi", "ship it")]);
    bed.pi([call("deploy", json!({"to": "staging"})), say("done")]);
    let tui = bed.tui(&["go"]);

    let dialog = tui.accept("Do you want to proceed?");

    assert_has(&dialog, "deploy");
    assert_has(&dialog, "staging");
    eventually("the tool has run", || bed.path("deployed-staging").exists());
}

#[test]
fn a_background_result_that_a_plugin_keeps_from_claude_says_so() {
    let bed = bed();
    let plugin = bed.other_plugin(r#"on("session.append", { door: "note" }, () => ({ deny: "no notes" }));"#);
    bed.pi([say("an answer")]);
    let tui = bed.tui(&[&plugin]);

    tui.enter("/pi:rescue --background work");

    assert_has(&tui.wait_for("Claude was not told of this: no notes"), "an answer");
}
