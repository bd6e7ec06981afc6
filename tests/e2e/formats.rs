//! The four main wire formats, each through one of pi's own providers.

use crate::harness;
use ::harness::*;

pub const FORMATS: [(Format, &str); 4] = [
    (Format::Completions, "moonshotai/kimi-k3"),
    (Format::Responses, "openai/gpt-5.5"),
    (Format::Anthropic, "minimax/MiniMax-M3"),
    (Format::Google, "google/gemini-3.5-flash"),
];

pub fn harness_with_every_format() -> Harness {
    let harness = harness();
    harness.reset_pi();
    harness.pi_login(&FORMATS.map(|(_, model)| model.split('/').next().unwrap()));
    harness
}

#[test]
fn pi_reads_edits_runs_a_command_and_answers_in_each_format() {
    for (format, model) in FORMATS {
        let harness = harness_with_every_format();
        harness.write("greet.sh", "echo hello\n");
        harness.allow(&["Edit", "Bash(sh greet.sh)"]);
        let edit = json!({"path": "greet.sh", "edits": [{"oldText": "hello", "newText": "hi"}]});
        harness.pi([
            Reply::default().think("First a look.").call("read", json!({"path": "greet.sh"})),
            say("Editing.").call("edit", edit),
            call("bash", json!({"command": "sh greet.sh"})),
            say("It now ").say("says hi."),
        ]);

        let report = harness.delegate(&format!("pi-model: {model}\nMake it say hi."));

        assert_signed(&report, "It now says hi.", model);
        assert_has(&report, "4,400 tokens (4,000 in, 400 out), cost $0.0");
        let last = harness.last_pi_request();
        assert_eq!((last.format(), last.user_messages()), (format, vec!["Make it say hi.".into()]));
        assert_eq!(last.tool_results()[2].trim(), "hi");
        assert_eq!(harness.side_requests().len(), 0);
    }
}

#[test]
fn each_format_takes_over_from_another_with_its_tool_results() {
    let harness = harness_with_every_format();
    harness.allow(&["Bash"]);
    let models = [0, 1, 2, 3].map(|at| FORMATS[at].1).join(",") + ",moonshotai/kimi-k2.6";
    let (first, fallbacks) = models.split_once(',').unwrap();
    harness.plugin_settings(json!({"model": first, "fallback_models": fallbacks}));
    for number in 0..4 {
        let work =
            Reply::default().think("Hm.").call("bash", json!({"command": format!("echo result {number}")}));
        harness.pi([work, error(401, "expired key")]);
    }
    harness.pi([say("taken over")]);

    let report = harness.delegate("work");

    assert!(report.starts_with("taken over\n") && report.ends_with("pi, moonshotai/kimi-k2.6"), "{report}");
    let requests = harness.pi_requests();
    for (number, request) in requests.iter().step_by(2).enumerate() {
        assert_eq!(request.format(), FORMATS[number % 4].0);
        let results = Vec::from_iter(request.tool_results().iter().map(|result| result.trim().to_owned()));
        assert_eq!(results, Vec::from_iter((0..number).map(|earlier| format!("result {earlier}"))));
    }
    assert_eq!(requests.len(), 9);
}

#[test]
fn a_panel_reviews_in_each_format() {
    let harness = harness_with_every_format();
    harness.write("app.py", "print(1)\n");
    harness.rule(|request| {
        let finding = json!({"severity": "high", "title": "Wrong number", "file": "app.py", "line_start": 1});
        Some(match request.tool_results().first() {
            Some(read) if read.contains("print(1)") => Reply::default()
                .think("Weighing.")
                .say(json!({"verdict": "needs-attention", "findings": [finding]}).to_string()),
            _ => call("read", json!({"path": "app.py"})),
        })
    });
    let mut models = FORMATS.map(|(_, model)| model);

    let report = harness.bridge(&["review", "--json", "--models", &models.join(",")]).json();

    models.sort_unstable();
    assert_eq!(
        (&report["verdict"], &report["findings"][0]["found_by"]),
        (&json!("needs-attention"), &json!(models))
    );
}

#[test]
fn the_advice_follows_the_status_in_each_format() {
    let harness = harness_with_every_format();
    for (_, model) in FORMATS {
        for (status, advice) in
            [(401, "Log in again"), (400, "follow-up to try again"), (402, "account's limits")]
        {
            harness.pi([error(status, "refused, request req_401_a")]);
            assert_has(&harness.bridge(&["run", "--model", model, "work"]).stderr, advice);
        }
    }
}

#[test]
fn a_retry_waits_as_long_as_the_provider_asks_in_each_format() {
    let harness = harness_with_every_format();
    for (_, model) in FORMATS {
        harness.reset_server();
        harness.pi([error(429, "slow down").retry_after(3), say("after the wait")]);

        let run = harness.bridge(&["run", "--model", model, "--watchdog-minutes", "0.04", "work"]);

        assert_has(&run.stderr, "waiting 3.0s, as the provider asks");
        assert_eq!(run.success(), "after the wait\n");
        let requests = harness.pi_requests();
        assert!((requests[1].at - requests[0].at).as_millis() >= 2900, "{model}");
    }
}

#[test]
fn a_wait_that_is_too_long_falls_back_and_any_wait_can_be_stopped() {
    let harness = harness();
    harness.pi_on("kimi-k2", vec![error(429, "slow down").retry_after(3600); 4]);
    harness.pi_on("glm-5", [say("taken over"), error(429, "slow down").retry_after(100)]);

    let run = harness.bridge(&["run", "--fallback-models", "glm-5", "work"]);
    let waiting = harness.spawn(&mut harness.bridge_command(&["run", "--model", "glm-5", "work"]), "");
    eventually("pi waits", || harness.bridge(&["logs"]).stdout.contains("waiting 1m40s"));
    harness.bridge(&["cancel"]).success();

    assert_has(&run.stderr, "a wait of 1h00m, which is too long");
    assert_eq!(run.success(), "taken over\n");
    assert_has(&waiting.wait().stderr, "pi stopped:");
}
