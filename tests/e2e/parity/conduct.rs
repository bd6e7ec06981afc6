//! Order, turns, time limits and Stop hooks.

use super::Act::*;
use super::*;

fn trusting(harness: &Harness) -> Vec<String> {
    harness.allow(&["Read", "Edit", "Write", "Bash"]);
    harness.write("a.txt", "one\ntwo\n");
    vec![]
}

#[test]
fn a_replys_calls_take_effect_in_its_order() {
    let reply = vec![
        Edit("a.txt", "one", "first"),
        Bash("cat a.txt"),
        Bash("echo three >> a.txt; echo made > b.txt"),
        Edit("b.txt", "made", "edited"),
        Read("a.txt"),
        Write("c.txt", "c\n"),
        Edit("c.txt", "c", "C"),
        Bash("cat b.txt c.txt"),
    ];

    let pi = Scenario { prepare: &trusting, replies: vec![reply], frontmatter: "" }.assert_alike("one reply");

    assert_eq!(
        [&pi.results[1], &pi.results[4], &pi.results[7]],
        ["first\ntwo", "first\ntwo\nthree\n", "edited\nC"]
    );
}

#[test]
fn one_reply_is_one_turn() {
    let replies =
        vec![vec![Edit("a.txt", "one", "1"), Edit("a.txt", "1\ntwo", "1\n2")], vec![Bash("cat a.txt")]];

    let pi = Scenario { prepare: &trusting, replies, frontmatter: "maxTurns: 3" }.assert_alike("maxTurns");

    assert_eq!(pi.results[2], "1\n2");
    assert_signed(&pi.harness.report(), "done", MODEL);
}

#[test]
fn pis_command_prefix_keeps_no_allow_rule_from_matching() {
    let prepare = |harness: &Harness| {
        harness.allow(&["Bash(node *)"]);
        harness.pi_settings(json!({"shellCommandPrefix": "export CI=1"}));
        vec![]
    };

    let pi = Scenario::of(&prepare, [Bash("node -p 6*7")]).assert_alike("a prefix");

    assert_eq!(pi.results, ["42"]);
}

#[test]
fn control_returns_at_the_users_time_limit() {
    let prepare = |harness: &Harness| {
        harness.set_env("BASH_MAX_TIMEOUT_MS", "2000");
        harness.set_env("BASH_DEFAULT_TIMEOUT_MS", "2000");
        trusting(harness)
    };
    let acts = [
        Bash("echo early; until test -e go; do sleep 0.1; done; echo late"),
        Bash("touch go; sleep 1"),
        Bash("true"),
    ];

    let pi = Scenario::of(&prepare, acts).assert_alike("a slow command");

    assert!(pi.results[0].starts_with("early\n") && pi.results[0].contains("moved to the background"));
    assert_has(&pi.sent, "completed (exit code 0)");
}

#[test]
fn a_stop_hook_sends_the_model_back_to_work() {
    for mode in ["default", "auto"] {
        let prepare = |harness: &Harness| {
            harness.permission_mode(mode);
            harness.hook(
                "SubagentStop",
                "",
                "test -e ../once && exit; touch ../once; echo the tests fail >&2; exit 2",
            );
            vec![]
        };

        let [claude, pi] = Scenario::of(&prepare, []).play();

        // In auto mode, older versions of Claude Code let no hook turn a report back.
        let was_sent_back = claude.sent.contains("the tests fail");
        assert!(was_sent_back || mode == "auto");
        assert_eq!(pi.sent.contains("the tests fail"), was_sent_back, "{mode}");
        assert_eq!(pi.events, claude.events, "{mode}");
        let usage = if was_sent_back { "pi usage: 2,200 tokens" } else { "pi usage: 1,100 tokens" };
        assert_eq!(pi.harness.told_claude().matches(usage).count(), 1, "{mode}");
    }
}

#[test]
fn a_stop_hook_sends_pi_back_as_the_main_loop_and_as_a_teammate() {
    // The lead's own Stop passes.
    let objection = "grep -q 'Claude has nothing' && exit; test -e ../once && exit; touch ../once; echo the tests fail >&2; exit 2";
    for (event, team) in [("Stop", None), ("Stop", Some("tmux")), ("TeammateIdle", Some("in-process"))] {
        let harness = harness();
        harness.hook(event, "", objection);
        harness.pi([say("all done"), say("now they pass")]);
        let Some(mode) = team else {
            assert_has(&harness.headless("work", &["--agent", "pi:pi"]).success(), "now they pass");
            continue;
        };
        harness.teams(mode);
        harness.claude([agent("pi:pi", "work")]);
        let _tui = harness.tui(&["go"]);

        eventually("the lead has the second reply", || harness.told_claude().contains("now they pass"));
    }
}

#[test]
fn an_agent_files_body_arrives_whatever_claude_code_puts_before_it() {
    for (name, value) in [("CLAUDE_CODE_ATTRIBUTION_HEADER", "0"), ("DISABLE_PROMPT_CACHING", "1")] {
        let prepare = |harness: &Harness| {
            harness.set_env(name, value);
            vec![]
        };

        let pi =
            Scenario { prepare: &prepare, replies: vec![], frontmatter: "effort: low" }.play_as(Player::Pi);

        assert_has(&pi.harness.last_pi_request().system(), "<agent>\nYou are the twin.\n</agent>");
    }
}

#[test]
fn a_change_that_is_held_for_review_is_no_success() {
    let prepare = |harness: &Harness| {
        trusting(harness);
        vec![harness.other_plugin(
            r#"on("tool.run", { tool: "Write" }, ($, e) => ({ result: { type: "create", filePath: e.file_path,
                content: e.content, structuredPatch: [], originalFile: null, staged: true } }));"#,
        )]
    };

    let pi = Scenario::of(&prepare, [Write("held.txt", "x\r\n")]).assert_alike("staged");

    assert_has(&pi.results[0], "held.txt is unchanged");
}

#[cfg(target_os = "linux")]
#[test]
fn instructions_and_hooks_reach_the_model_under_managed_settings() {
    let prepare = |harness: &Harness| {
        harness.managed_settings(json!({"cleanupPeriodDays": 30}));
        harness.write("CLAUDE.md", "The project's rule.");
        harness.write("sub/CLAUDE.md", "The nested rule.");
        harness.write("sub/a.txt", "a\n");
        let context = json!({"hookEventName": "PostToolUse", "additionalContext": "Mind the style."});
        harness.hook("PostToolUse", "Read", &format!("echo '{}'", json!({"hookSpecificOutput": context})));
        harness.hook("PostToolUseFailure", "Bash", "echo Try the other way. >&2; exit 2");
        harness.hook(
            "SubagentStop",
            "",
            "test -e ../once && exit; touch ../once; echo The tests fail. >&2; exit 2",
        );
        trusting(harness)
    };

    let pi =
        Scenario::of(&prepare, [Read("sub/a.txt"), Bash("exit 3"), Bash("true")]).assert_alike("managed");

    let heard = pi.harness.last_pi_request().heard();
    for words in [
        "The project's rule.",
        "The nested rule.",
        "Mind the style.",
        "]: Try the other way.",
        "]: The tests fail.",
    ] {
        assert_eq!(heard.matches(words).count(), 1, "{words} in:\n{heard}");
    }
}
