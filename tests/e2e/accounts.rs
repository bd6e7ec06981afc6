//! Money and logins: no wrong figure, and no login lost.

use crate::harness;
use ::harness::*;

#[test]
fn no_way_of_ending_a_run_costs_a_login_that_is_being_refreshed() {
    for (victim, signal) in
        [("run", Signal::INT), ("run", Signal::KILL), ("claude", Signal::KILL), ("supervise", Signal::KILL)]
    {
        let harness = harness();
        harness.subscription();
        harness.claude([agent("pi:pi", "pi-model: plan/m\nwork")]);
        let command = match victim {
            "run" => harness.spawn(&mut harness.bridge_command(&["run", "--model", "plan/m", "work"]), ""),
            _ => harness.start_headless("go", &[]),
        };
        eventually("the refresh has begun", || harness.path("~/refreshing").exists());

        match victim {
            "claude" => command.kill(),
            _ => harness.process(victim).signal(signal),
        }
        // Longer than every grace that a stop gives pi.
        std::thread::sleep(std::time::Duration::from_secs(5));
        harness.write("~/release", "");

        eventually("the new token is stored", || harness.read("~/.pi/agent/auth.json").contains("rotated"));
        eventually("pi has gone", || harness.processes_named("pi").is_empty() || victim == "supervise");
        eventually("the lock is gone", || !harness.path("~/.pi/agent/auth.json.lock").exists());
    }
}

#[test]
fn a_subscription_is_labelled_and_not_capped_as_dollars() {
    let harness = harness();
    harness.subscription();
    harness.write("~/release", "");
    harness.pi([call("read", json!({"path": "none"})), say("ok")]);

    let run = harness.bridge(&["run", "--model", "plan/m", "--max-dollars", "0.001", "work"]);

    assert_has(&run.stderr, "(2,000 in, 200 out), cost subscription");
    assert_has(&run.stderr, "max_dollars could not be applied: a subscription");
    assert_eq!(run.success(), "ok\n");
    for command in ["models", "usage", "status"] {
        let table = harness.bridge(&[command]).success();
        assert!(table.lines().any(|row| row.contains("plan/m") && row.contains("subscription")), "{table}");
    }
}

#[test]
fn a_missing_usage_or_a_negative_price_is_unknown_and_the_cap_says_so() {
    let harness = harness();
    let cost = json!({"input": -1_000_000, "output": -1_000_000, "cacheRead": 0, "cacheWrite": 0});
    harness.merge_json(
        "~/.pi/agent/models.json",
        json!({"providers": {"other": {"models": [{"id": "auto", "cost": cost}]}}}),
    );
    for (model, reply, usage, why) in [
        (MODEL, say("ok").without_usage(), "tokens unknown, cost unknown", "the provider reports no usage"),
        ("other/auto", say("ok"), "100 out), cost unknown", "pi knows no price"),
    ] {
        harness.pi([reply]);
        let run = harness.bridge(&["run", "--model", model, "--max-dollars", "1", "work"]);
        assert_has(&run.stderr, usage);
        assert_has(&run.stderr, &format!("max_dollars could not be applied: {why}"));
    }
    assert_eq!(harness.bridge(&["usage", "--json"]).json()["total"]["cost"], Value::Null);
    assert_lacks(&harness.bridge(&["models"]).success(), "-1000000");
}

#[test]
fn doctor_live_makes_one_small_request_and_tells_a_bad_login_from_a_model_without_tools() {
    let harness = harness();
    harness.write("AGENTS.md", "The project's rule.");
    harness.set_env("PI_PLUGIN_FALLBACK_MODELS", "kimi-k2");
    let as_text = say(r#"{"name": "ping", "arguments": {}}"#);
    for (replies, line) in [
        (
            vec![call("ping", json!({"text": "hello"}))],
            "✓ Live request: the login works, and other/glm-5 called a tool",
        ),
        (vec![error(401, "bad key")], "bad key\"}\n  Fix: Log in again with `pi auth login other`"),
        (vec![say("hello")], "✗ Live request: the login works, but other/glm-5 called no tool"),
        (
            vec![as_text; 2],
            "the login works, but no tool was called. other/glm-5: the model wrote a tool call as text",
        ),
    ] {
        harness.reset_server();
        harness.pi(replies.clone());

        assert_has(&harness.bridge(&["doctor", "--live", "--model", "glm"]).stdout, line);

        assert_eq!(
            (harness.pi_requests().len(), harness.last_pi_request().tools()),
            (replies.len(), vec!["ping"])
        );
        assert_lacks(&harness.last_pi_request().heard(), "The project's rule.");
    }
    harness.reset_server();
    assert_lacks(&harness.bridge(&["doctor"]).stdout, "Live request");
    assert_eq!(harness.pi_requests().len(), 0);
    harness.assert_nothing_left();
}

#[test]
fn no_request_for_a_pi_model_goes_to_bedrock_or_vertex() {
    for cloud in ["BEDROCK", "VERTEX"] {
        let harness = harness();
        harness.set_env(&format!("CLAUDE_CODE_USE_{cloud}"), "1");
        harness.set_env(&format!("CLAUDE_CODE_SKIP_{cloud}_AUTH"), "1");
        harness.set_env(&format!("ANTHROPIC_{cloud}_BASE_URL"), harness.url());
        harness.set_env("AWS_REGION", "us-east-1");
        harness.set_env("AWS_EC2_METADATA_DISABLED", "true");
        harness.set_env("CLOUD_ML_REGION", "us-east5");
        harness.set_env("ANTHROPIC_VERTEX_PROJECT_ID", "scripted");
        harness.set_env("METADATA_SERVER_DETECTION", "none");
        // A failure has Claude Code build a request, to mark the agent as failed.
        harness.pi([error(401, "bad key")]);

        assert_has(&harness.slash("/pi:rescue work").stdout, "bad key");

        let paths: Vec<_> = harness.requests(|_| true).into_iter().map(|request| request.path).collect();
        assert_eq!(paths, ["/v1/chat/completions"], "{cloud}");
    }
}
