//! Claude's own agent types on pi.

use crate::harness;
use ::harness::*;

fn routed(routes: &str) -> Harness {
    let harness = harness();
    harness.plugin_settings(json!({ "routes": routes }));
    harness
}

fn start(agent_type: &str, prompt: &str) -> (&'static str, Value) {
    ("Agent", json!({ "subagent_type": agent_type, "description": "a task", "prompt": prompt }))
}

fn subagent_requests(harness: &Harness) -> usize {
    harness.requests(Request::is_subagents).len()
}

#[test]
fn each_agent_keeps_its_prompt_and_tools_on_its_routes_model_and_a_failure_says_so() {
    let harness = routed(" explore = GLM 5 ,*=kimi k2 thinking, Plan=off, oops");
    harness.write("a.txt", "needle\n");
    harness.write(
        ".claude/agents/mine.md",
        "---\nname: mine\ndescription: d\ntools: Read\nmodel: opus\n---\nBe terse.",
    );
    let attempts = calls([
        ("bash", json!({"command": "grep -r needle a.txt"})),
        ("write", json!({"path": "b", "content": ""})),
    ]);
    harness.pi_for("search", [attempts, say("found")]);
    harness.pi_for("summarize", [say("short")]);
    harness.pi_for("build", [error(401, "no such key")]);
    harness.claude_subagent([say("Claude's plan")]);
    harness.claude([calls([
        start("Explore", "search"),
        start("mine", "summarize"),
        start("general-purpose", "build"),
        start("Plan", "plan"),
    ])]);

    harness.headless("go", &[]).success();

    let report =
        |start: &str| harness.reports().into_iter().find(|report| report.starts_with(start)).unwrap();
    assert_signed(&report("found"), "found", "other/glm-5");
    assert_signed(&report("short"), "short", "mock/kimi-k2-thinking");
    assert_failed(&report("pi failed"), "no such key");
    assert_eq!((report("Claude's").as_str(), subagent_requests(&harness)), ("Claude's plan", 1));
    let last = |task: &str| {
        harness.pi_requests().into_iter().rfind(|sent| sent.user_messages()[0].contains(task)).unwrap()
    };
    assert_has(&last("search").system(), "file search specialist");
    assert_has(&last("search").tool_results()[0], "needle");
    assert!(!harness.path("b").exists() && last("search").tools().contains(&"Skill"));
    assert_has(&last("summarize").system(), "Be terse.");
    assert_eq!(last("summarize").tools(), ["read"]);
}

#[test]
fn routes_wait_until_enough_of_claudes_window_is_used() {
    let harness = routed("Explore=glm");
    harness.plugin_settings(json!({ "routes_above_percent": 80 }));
    harness.subscribe();
    harness.claude_subagent([say("by Claude").window(0.5, 3600)]);
    harness.pi([say("by pi")]);
    harness.claude([
        calls([start("Explore", "early")]).window(0.5, 3600),
        say("nearly full").window(0.85, 3600).after("by Claude").call("Bash", json!({"command": "ls"})),
        calls([start("Explore", "late")]).window(0.85, 3600),
    ]);

    harness.headless("go", &[]).success();

    assert_eq!(harness.reports()[0], "by Claude");
    assert_signed(&harness.reports()[1], "by pi", "other/glm-5");
}

#[test]
fn a_fork_stays_with_claude_and_claude_does_not_answer_for_a_route_that_is_overruled() {
    let harness = routed("*=glm");
    harness.set_env("CLAUDE_CODE_FORK_SUBAGENT", "1");
    harness.claude([calls([start("fork", "carry on")])]);
    harness.headless("go", &[]).success();
    assert_eq!(harness.report(), "Claude has nothing to add.");
    assert!(harness.records().is_empty());

    harness.reset_server();
    harness.claude_settings(json!({"availableModels": ["opus", "pi/default"]}));
    harness.claude_subagent([say("Claude's findings").stall()]);
    assert_failed(&harness.delegate_to("Explore", "search", &[]), "another model");
    assert_has(&harness.bridge(&["doctor"]).stdout, "Add \"pi/glm\" to `availableModels`");
}

#[test]
fn under_data_rules_a_route_needs_one_yes() {
    let harness = routed("Explore=glm");
    let rules = harness.other_plugin(
        r#"on("session.info", async ($, e, next) => ({ value: { ...(await next(e)).value, dataRules: ["hipaa"] } }));"#,
    );
    harness.claude_subagent([say("by Claude")]);
    assert_eq!(harness.delegate_to("Explore", "search", &[&rules]), "by Claude");
    assert!(harness.pi_requests().is_empty());

    harness.pi([say("one"), say("two")]);
    harness.claude([calls([start("Explore", "a"), start("Explore", "b")])]);
    let tui = harness.tui(&[&rules]);
    tui.enter("go");
    assert_has(&tui.wait_for("data rules (hipaa)"), "other/glm-5");
    assert!(harness.pi_requests().is_empty());
    tui.answer(&["Down", "Enter"]);
    eventually("both have answered", || harness.told_claude().matches("answered by pi").count() == 2);
}

#[test]
fn under_managed_settings_explore_runs_as_the_scout() {
    let harness = routed("Explore=glm");
    harness.managed_settings(json!({"cleanupPeriodDays": 30}));
    harness.write("a.txt", "needle\n");
    harness.pi([call("grep", json!({"pattern": "needle"})), say("found")]);

    assert_signed(&harness.delegate_to("Explore", "search", &[]), "found", "other/glm-5");

    assert_has(&harness.last_pi_request().tool_results()[0], "a.txt");
}

#[test]
fn the_command_checks_both_names_and_a_saved_typo_is_reported() {
    let harness = routed("Plan=glmm");
    harness.write(".claude/agents/mine.md", "---\nname: mine\ndescription: d\n---\nWork.");
    let saved = || {
        let settings: Value = serde_json::from_str(&harness.read("~/.claude/settings.json")).unwrap();
        settings["pluginConfigs"]["pi@inline"]["options"].clone()
    };
    let headless = harness.slash("/pi:route Explore glm");
    assert_eq!(headless.code, Some(1));
    assert_has(&headless.stdout, "claude plugin configure");

    let tui = harness.tui(&[]);
    tui.wait_for("Correct the route of Plan");
    tui.enter("/pi:route Explor glm");
    assert_has(&tui.wait_for("no agent type is called \"Explor\""), ", mine.");
    tui.enter("/pi:route Explore nonesuch");
    tui.wait_for("pi has no model \"nonesuch\"");
    assert_eq!(saved()["routes"], "Plan=glmm");
    tui.enter("/pi:route MINE glm 5:high --remove plan --above 70%");
    tui.wait_for("once 70% of Claude's window");
    assert_eq!(saved(), json!({"routes": "mine=other/glm-5:high", "routes_above_percent": 70}));
    assert!(harness.requests(|request| request.is_main_loops() || request.is_pis()).is_empty());
}
