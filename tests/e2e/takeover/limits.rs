//! Claude fails for a limit, and pi finishes the turn.

use super::*;
use crate::{DATA_RULES, assert_provider_never_saw};

fn claude_counts(harness: &Harness) -> Reply {
    say("I will count.")
        .think("SECRET THOUGHT")
        .call("Bash", json!({"command": format!("echo once | tee -a {}", harness.path("count").display())}))
}

#[test]
fn pi_finishes_the_turn_and_keeps_it_until_the_limit_resets() {
    let harness = subscriber("auto");
    harness.plugin_settings(json!({"model": "kimi k2", "takeover_model": "glm 5"}));
    harness.write("CLAUDE.md", "House rule.");
    harness.write("notes.txt", "The attached words.");
    harness.claude([claude_counts(&harness), usage_limit(3600)]);
    harness.pi([bash("echo by pi"), say("Finished."), say("Second.")]);

    let first = ask(&harness, "count, and mind @notes.txt", &[]).success();
    let second = ask(&harness, "more", &["--continue"]).success();

    assert_signed(first.trim(), "Finished.", "other/glm-5");
    assert_signed(second.trim(), "Second.", "other/glm-5");
    assert_eq!(harness.read("count"), "once\n");
    assert_eq!(claudes_requests(&harness), 2);
    let [opening, before, last] = &harness.pi_requests()[..] else { panic!("three requests") };
    for kept in ["count, and mind", "The attached words.", "I will count.", "House rule.", "do not repeat"] {
        assert_eq!(opening.body.to_string().matches(kept).count(), 1, "{kept}");
    }
    assert_eq!(opening.tool_results(), ["once"]);
    assert_has(messages(opening)[0]["content"].as_str().unwrap(), "House rule.");
    for dropped in ["SECRET THOUGHT", "You are Claude Code", "Available agent types", "Co-Authored-By"] {
        assert_provider_never_saw(&harness, dropped);
    }
    assert!(messages(last).starts_with(messages(before)), "the provider's cache would miss");
    assert_eq!(messages(last).len(), messages(before).len() + 2);
}

#[test]
fn a_rate_limit_or_an_overload_costs_claude_one_turn_and_no_other_error_counts() {
    for (status, is_taken_over) in [(429, true), (529, true), (400, false), (401, false), (500, false)] {
        let harness = crate::harness();
        harness.set_env("CLAUDE_CODE_MAX_RETRIES", "1");
        harness.plugin_settings(json!({"takeover": "auto"}));
        harness.rule(move |request| {
            (request.is_main_loops() && !request.heard().contains("and now?")).then(|| error(status, "no"))
        });
        harness.pi([say("pi's answer")]);

        let exit = ask(&harness, "go", &[]);

        if !is_taken_over {
            assert_eq!((exit.code, harness.pi_requests().len()), (Some(1), 0), "{status}");
            continue;
        }
        assert_signed(exit.success().trim(), "pi's answer", MODEL);
        assert_eq!(claudes_requests(&harness), 2, "Claude's own retry comes first");
        assert_has(&ask(&harness, "and now?", &["--continue"]).success(), "Claude has nothing to add");
        let claudes = harness.requests(Request::is_main_loops).pop().unwrap();
        assert_has(&claudes.messages(&["assistant"]).concat(), "— answered by pi");
    }
}

#[test]
fn without_a_yes_nothing_is_sent() {
    for (takeover, has_rules) in [("ask", false), ("auto", true), ("off", false)] {
        let harness = subscriber(takeover);
        let guard = harness.other_plugin(if has_rules { DATA_RULES } else { "" });
        harness.claude([usage_limit(3600)]);

        let exit = ask(&harness, "go", &[&guard]);

        assert_eq!((exit.code, harness.pi_requests().len()), (Some(1), 0));
        assert_has(&exit.stdout, "limit");
        assert_eq!(exit.stdout.contains("run /pi:takeover"), takeover != "off", "{}", exit.stdout);
    }
}

#[test]
fn the_user_is_asked_and_told_who_answers_and_claude_returns_by_itself() {
    let harness = crate::harness();
    harness.subscribe();
    harness.permission_mode("auto");
    let resets = std::sync::Arc::new(std::sync::OnceLock::new());
    let first_seen = resets.clone();
    let mut limits = vec![25, 3600];
    harness.rule(move |request| {
        let seconds = limits.pop_if(|_| request.is_main_loops())?;
        if limits.is_empty() {
            first_seen.get_or_init(|| request.at + std::time::Duration::from_secs(seconds + 1));
        }
        Some(usage_limit(seconds))
    });
    harness.pi([bash("node -e 'console.log(6*7)'"), say("pi is done.")]);
    let tui = harness.tui(&[]);

    tui.enter("first try");
    let question = tui.accept("Let pi carry on with kimi-k2?");
    assert_has(&question, "usage limit");
    assert_has(&question, "sends this conversation to mock");
    tui.wait_for("hit your");
    assert_eq!(harness.pi_requests().len(), 0);

    tui.enter("second try");
    tui.wait_for("Let pi carry on");
    tui.answer(&["Down", "Enter"]);
    let screen = tui.wait_for("Do you want to proceed?");
    tui.answer(&["Down", "Enter"]);
    assert_has(&screen, "classifier shares Claude's limit");
    tui.wait_for("— answered by pi, mock/kimi-k2");
    tui.wait_for("mock/kimi-k2 is answering for Claude until");
    assert_eq!(harness.requests(Request::is_for_verdict).len(), 0);

    eventually("the limit has reset", || resets.get().is_some_and(|at| *at < std::time::Instant::now()));
    tui.enter("third");
    tui.wait_for("Claude has nothing to add");
    tui.wait_until_gone("is answering for Claude");
    assert_has(&harness.told_claude(), "were made by pi, on mock/kimi-k2");
    assert_has(&harness.told_claude(), "42");
}

#[test]
fn pi_finishes_the_task_of_claudes_subagent() {
    for mode in ["default", "auto"] {
        let harness = subscriber("auto");
        harness.permission_mode(mode);
        harness.allow(&["Bash(echo *)", "Bash(tee *)"]);
        harness.write(
            ".claude/agents/counter.md",
            "---\nname: counter\ndescription: Counts\ntools: Bash\n---\nCount with care.",
        );
        harness.claude_subagent([claude_counts(&harness), usage_limit(3600)]);
        harness.pi([bash("echo by pi"), say("Counted.")]);
        harness.claude([agent("counter", "count sheep")]);

        harness.headless("THE MAIN CONVERSATION", &[]).success();

        assert_has(&harness.told_claude(), "Counted.");
        assert_has(&harness.told_claude(), "— answered by pi");
        assert_eq!(harness.read("count"), "once\n");
        let request = harness.last_pi_request();
        assert_has(&request.system(), "Count with care.");
        assert_has(&request.heard(), "count sheep");
        assert_eq!((request.tools(), request.tool_results().len()), (vec!["bash"], 2));
        assert_provider_never_saw(&harness, "THE MAIN CONVERSATION");
    }
}

#[test]
fn when_pi_cannot_help_the_turn_fails_and_names_both_causes() {
    for (model, cause) in [("kimi k2", "out of credit"), ("no such thing", "pi cannot carry on")] {
        let harness = subscriber("auto");
        harness.plugin_settings(json!({"takeover_model": model}));
        harness.rule(|request| request.is_main_loops().then(|| usage_limit(3600)));
        harness.pi([bash("true"), error(402, "out of credit")]);

        let exit = ask(&harness, "go", &[]);

        assert_eq!(exit.code, Some(1), "{}", exit.stdout);
        assert_has(&exit.stdout, "limit");
        assert_has(&exit.stdout, cause);
        assert!(harness.requests(|request| request.model().starts_with("pi/")).is_empty());
    }
}

#[test]
fn a_takeover_works_under_managed_settings() {
    let harness = subscriber("auto");
    harness.managed_settings(json!({"permissions": {"deny": ["Bash(rm *)"]}}));
    harness.write("CLAUDE.md", "House rule.");
    harness.write("kept", "");
    harness.claude([usage_limit(3600)]);
    harness.pi([bash("rm kept"), say("Refused.")]);

    assert_signed(ask(&harness, "see .claude/settings.json", &[]).success().trim(), "Refused.", MODEL);

    assert!(harness.path("kept").exists());
    assert_has(&harness.last_pi_request().system(), "House rule.");
}

#[test]
fn a_nearly_full_window_warms_pi_and_a_reply_that_breaks_off_is_finished() {
    let harness = subscriber("auto");
    harness.set_env("CLAUDE_CODE_MAX_RETRIES", "0");
    let overloaded = "event: error\ndata: {\"type\":\"error\",\"error\":{\"type\":\"overloaded_error\",\"message\":\"Overloaded\"}}\n\n";
    harness.claude([
        say("Early.").window(0.5, 3600),
        say("Late.").window(0.95, 3600),
        say("Half a ").raw(overloaded),
    ]);
    harness.rule(|request| request.is_main_loops().then(|| error(529, "Overloaded")));
    harness.pi([say("The whole answer.")]);
    let tui = harness.tui(&[]);

    tui.enter("one");
    tui.wait_for("Early.");
    assert_eq!(harness.processes_named("pi").len(), 0);
    tui.enter("two");
    eventually("a pi is warm", || !harness.processes_named("pi").is_empty());
    tui.enter("three");

    tui.wait_for("The whole answer.");
}

#[test]
fn in_claudes_loop_pi_is_offered_no_extensions_tool_since_none_could_be_approved() {
    let harness = subscriber("auto");
    harness.allow(&["mcp__pi__pi_tool"]);
    harness.pi_extension("deploy", crate::DEPLOY_TOOL);
    harness.claude([agent("general-purpose", "help"), usage_limit(3600).after("the agent's")]);
    harness.claude_subagent([usage_limit(3600)]);
    harness.pi([
        say("the agent's"),
        say("the main loop's"),
        call("deploy", json!({"to": "staging"})),
        say("Deployed."),
    ]);

    ask(&harness, "go", &[]).success();
    ask(&harness, "deploy it", &["--continue", "--model", "pi/default"]).success();

    let offers: Vec<_> =
        harness.pi_requests().iter().map(|request| request.tools().contains(&"deploy")).collect();
    assert_eq!(offers, [false, false, true, true]);
    assert_eq!(harness.last_pi_request().tool_results().pop().unwrap(), "deployed to staging");
}

#[test]
fn agents_that_fail_together_are_each_judged_by_their_own_error() {
    let harness = subscriber("auto");
    harness.set_env("CLAUDE_CODE_MAX_RETRIES", "0");
    let all_wait = Gate::default();
    let tasks: Vec<_> = (0..12).map(|number| ["is limited", "is malformed"][number % 2]).collect();
    let start =
        |prompt| ("Agent", json!({"subagent_type": "general-purpose", "description": "d", "prompt": prompt}));
    harness.claude([calls(tasks.iter().map(start))]);
    let gate = all_wait.clone();
    harness.rule(move |request| match request {
        _ if request.is_pis() => Some(say("Finished.")),
        _ if !request.is_subagents() => None,
        _ if request.messages(&["assistant"]).is_empty() => {
            Some(call("Bash", json!({"command": "true"})).behind(&gate))
        }
        _ if request.heard().contains("is limited") => Some(error(429, "slow down")),
        _ => Some(error(400, "malformed")),
    });

    let session = harness.start_headless("go", &[]);
    eventually("all wait", || harness.requests(Request::is_subagents).len() == tasks.len());
    all_wait.open();
    session.wait().success();

    let were_limited: Vec<_> =
        harness.pi_requests().iter().map(|request| request.heard().contains("is limited")).collect();
    assert_eq!(were_limited, [true; 6]);
}

#[test]
fn claudes_retry_and_its_words_show_as_they_come_and_esc_ends_its_request() {
    let harness = subscriber("ask");
    harness.claude([error(529, "Overloaded").retry_after(30), say("A first line.\n").stall()]);
    let tui = harness.tui(&["go"]);

    tui.wait_for("retrying in");
    tui.press("Escape");
    tui.wait_until_gone("retrying in");
    tui.enter("again");
    tui.wait_for("A first line.");
    tui.press("Escape");

    let last = harness.requests(Request::is_main_loops).pop().unwrap();
    eventually("the request is closed", || last.closed_at().is_some());
    harness.assert_nothing_left();
}
