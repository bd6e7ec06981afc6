//! `run`, `status`, `result`, `logs`, `cancel`, `usage` and `models`, and their slash twins.

use crate::harness;
use ::harness::*;
use std::io::Read;
use std::process::Stdio;

#[test]
fn run_takes_stdin_streams_the_answer_and_keeps_progress_on_stderr() {
    let (harness, rest) = (harness(), Gate::default());
    harness.write("a.txt", "content");
    harness.pi([call("read", json!({"path": "a.txt"})), say("first, ").wait(&rest).say("second")]);
    let run = harness.spawn(
        &mut harness.bridge_command(&["run", "--model", "GLM 5", "--thinking", "HIGH", "sum", "up"]),
        "\u{feff}pi-model: x\r\n",
    );

    eventually("the first words are printed", || run.stdout() == "first, ");
    rest.open();

    let exit = run.wait();
    assert_has(&exit.stderr, "read a.txt\n");
    assert!(exit.stderr.ends_with("— answered by pi, other/glm-5\n"));
    assert_eq!(exit.success(), "first, second\n");
    assert_eq!(harness.last_pi_request().user_messages(), ["sum up\n\npi-model: x"]);
    assert_eq!(harness.last_pi_request().body["reasoning_effort"], "high");
    harness.assert_nothing_left();
}

#[test]
fn run_is_read_only_unless_given_write() {
    let harness = harness();
    harness.pi_extension("deploy", crate::DEPLOY_TOOL);
    harness.pi_extension(
        "revive",
        r#"pi.on("before_agent_start", () => pi.setActiveTools(["write", "deploy"]));"#,
    );
    let attempts = || {
        [
            calls([("write", json!({"path": "a.txt", "content": "a"})), ("deploy", json!({"to": "prod"}))]),
            say("ok"),
        ]
    };

    harness.pi(attempts());
    harness.bridge(&["run", "work"]).success();
    assert_eq!(harness.git(&["status", "--short"]), "");

    harness.pi(attempts());
    harness.bridge(&["run", "--write", "work"]).success();
    assert_eq!(harness.git(&["status", "--short"]), "?? a.txt\n?? deployed-prod\n");
}

#[test]
fn run_exits_non_zero_on_failure_and_can_fall_back_and_resume() {
    let harness = harness();
    harness.pi_on("kimi-k2", [error(401, "bad key"), error(401, "bad key"), say("resumed")]);
    harness.pi_on("glm-5", [say("taken over")]);

    let failed = harness.bridge(&["run", "one"]);
    let rescued = harness.bridge(&["run", "--json", "--fallback-models", "glm-5", "two"]).json();
    let resumed = harness.bridge(&["run", "--resume", "three"]).success();

    assert_eq!((failed.code, failed.stdout.as_str()), (Some(1), ""));
    assert_failed(&failed.stderr, "bad key");
    assert_eq!((&rescued["answer"], &rescued["model"]), (&json!("taken over"), &json!("other/glm-5")));
    assert_eq!(resumed, "resumed\n");
    let heard = harness.last_pi_request().user_messages();
    assert_eq!([&heard[0], &heard[2]], ["two", "three"]);
}

#[test]
fn bad_input_is_refused_with_its_cause_before_any_request() {
    let harness = harness();
    let too_long = "x".repeat((32 << 20) + 1);
    for (args, stdin, cause) in [
        (&["run"][..], " \n", "there is no task"),
        (&["run"], &too_long, "over the limit of 32 MiB"),
        (&["run", "--model", "kimi 9", "x"], "", "mock/kimi-k2 ($1 / $10)"),
        (&["run", "--thinking", "extreme", "x"], "", "possible values"),
        (&["run", "--max-dollars", "lots", "x"], "", "expected a number"),
        (&["result", "ffffffffffff"], "", "no run has an id"),
        (&["cancel"], "", "no pi run of this project is running"),
    ] {
        let exit = harness.run(&mut harness.bridge_command(args), stdin);
        assert_ne!(exit.code, Some(0));
        assert_has(&exit.stderr, cause);
    }
    assert_eq!(harness.pi_requests().len(), 0);
}

#[test]
fn a_run_is_seen_followed_waited_for_and_cancelled_from_another_terminal() {
    let harness = harness();
    harness.pi([call("read", json!({"path": "none"})), say("partial words \x1b[2J ").stall()]);
    harness.claude([agent("pi:pi", "a long job")]);
    let session = harness.start_headless("go", &[]);
    eventually("pi is writing", || harness.bridge(&["status", "--json"]).json()[0]["activity"] == "writing");
    let id = harness.records()[0].1["id"].as_str().unwrap().to_uppercase();
    let status = harness.bridge(&["status"]).success();
    let following = harness.spawn(&mut harness.bridge_command(&["logs", "--follow"]), "");
    let waiting = harness.spawn(&mut harness.bridge_command(&["status", &id[..4], "--wait", "--json"]), "");
    eventually("the log is followed", || following.stdout().contains("partial words"));

    assert_has(&harness.bridge(&["result"]).stderr, "still running");
    assert_has(&harness.bridge(&["cancel", &id[..4]]).success(), "cancelled");

    ["running", MODEL, "1,100", "$0.0020", "a long job", "writing"]
        .iter()
        .for_each(|cell| assert_has(&status, cell));
    let (log, waited) = (following.wait().success(), waiting.wait());
    assert!(
        log.starts_with("task: a long job\ntool: read none\npi: partial words")
            && log.contains("was cancelled"),
        "{log}"
    );
    assert_eq!(waited.code, Some(1));
    assert_has(&waited.stdout, r#""state": "cancelled""#);
    session.wait().success();
    assert_stopped(&harness.report(), "cancelled");
    assert_has(&harness.report(), "partial words");
}

#[test]
fn ctrl_c_cancels_a_run_and_a_closed_pipe_ends_one_quietly() {
    let harness = harness();
    let closed = Gate::default();
    harness.pi([say("words").stall(), say("words").wait(&closed).say("more").stall()]);
    let run = harness.spawn(&mut harness.bridge_command(&["run", "one"]), "");
    eventually("pi is writing", || run.stdout() == "words");
    harness.process("run").signal(Signal::INT);
    assert_eq!(run.wait().code, Some(130));

    let mut piped = harness
        .bridge_command(&["run", "two"])
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    piped.stdout.take().unwrap().read_exact(&mut [0; 5]).unwrap();
    closed.open();

    assert_eq!(String::from_utf8(piped.wait_with_output().unwrap().stderr).unwrap(), "");
    assert!(harness.records().iter().all(|(_, run)| run["ending"]["state"] == "cancelled"));
    harness.assert_nothing_left();
}

#[test]
fn usage_equals_pis_own_totals_and_an_unknown_price_is_unknown() {
    let harness = harness();
    crate::summarize_with(&harness, say("a summary").tokens(7000, 70));
    harness.pi([say("one"), error(503, "overloaded"), say("two").tokens(190_000, 5), say("three")]);
    harness.bridge(&["run", "one"]).success();
    harness.bridge(&["run", "--resume", "two"]).success();
    let sessions = std::fs::read_dir(harness.path("~/.local/state/pi-bridge/sessions")).unwrap().flatten();
    let session =
        sessions.map(|entry| entry.path()).find(|path| path.extension().unwrap() == "jsonl").unwrap();
    let stats = harness.run(
        harness.command("pi").args(["--mode", "rpc", "--session"]).arg(session),
        "{\"type\":\"get_session_stats\"}\n",
    );
    let pis = stats.events().into_iter().find(|event| event["type"] == "response").unwrap()["data"].clone();

    let ours = harness.bridge(&["usage", "--json"]).json()["total"].clone();
    assert!(
        ours["tokens"] == pis["tokens"]["total"] && ours["tokens"].as_u64().unwrap() > 198_000,
        "{ours} {pis}"
    );
    assert!((ours["cost"].as_f64().unwrap() - pis["cost"].as_f64().unwrap()).abs() < 1e-9);

    assert_has(&harness.bridge(&["run", "--model", "unpriced", "three"]).stderr, "cost unknown");
    let table = harness.bridge(&["usage"]).success();
    assert!(
        table.lines().any(|line| line.contains("other/unpriced") && line.ends_with("unknown")),
        "{table}"
    );
    assert_eq!(harness.bridge(&["usage", "--json"]).json()["total"]["cost"], Value::Null);
}

#[test]
fn models_lists_and_searches_what_pi_has_credentials_for() {
    let harness = harness();

    let all = harness.bridge(&["models"]).success();
    let found = harness.bridge(&["models", "K2", "thinking", "--json"]).json();

    assert_lacks(&all, "openai/");
    assert!(all.lines().any(|line| line.starts_with("mock/kimi-k2 ") && line.ends_with("default")));
    assert_eq!((found.as_array().unwrap().len(), &found[0]["model"]), (1, &json!("mock/kimi-k2-thinking")));
    harness.assert_nothing_left();
}

#[test]
fn slash_commands_are_answered_with_no_model_request() {
    let harness = harness();
    harness.pi([say("the stored answer")]);
    harness.bridge(&["run", "a task"]).success();

    assert_has(&harness.slash("/pi:status").success(), "answered  mock/kimi-k2");
    assert_has(&harness.slash("/pi:result").success(), "the stored answer");
    assert_has(&harness.slash("/pi:usage --days 1").success(), "$0.0020");
    assert_has(&harness.slash("/pi:cancel").stdout, "no pi run of this project is running");
    assert_has(&harness.slash("/pi:status --wat").stdout, "Usage: /pi:status");

    assert_eq!(harness.requests(|request| !request.is_pis()).len(), 0);
}

#[test]
fn the_agents_row_and_the_status_line_show_pi_at_work_and_only_then() {
    let harness = harness();
    harness.pi([call("read", json!({"path": "none"})), Reply::default().think("hm").stall()]);
    harness.claude([agent("pi:pi", "work")]);
    let tui = harness.tui(&[]);
    assert_lacks(&tui.screen(), "running");
    assert!(!harness.processes().iter().any(|process| process.is_bridges && process.name != "--version"));

    tui.enter("go");
    tui.wait_for("helper · mock/kimi-k2 · $0.0020 · thinking");
    tui.wait_for("1 agent running · $0.0020 this session");
    tui.wait_for("pi:pi(a task · pi, mock/kimi-k2)");
    tui.enter("/pi:status");
    tui.wait_for("running │ mock/kimi-k2");
    eprintln!("{}", tui.screen());
    tui.enter("/pi:cancel");

    tui.wait_until_gone("agent running");
    eventually("Claude hears of it", || harness.reports().len() == 1);
    assert_stopped(&harness.report(), "cancelled");
    eprintln!("{}", tui.screen());
}

#[test]
fn a_terminal_gets_no_control_characters_and_no_colour_under_no_color() {
    let harness = harness();
    harness.pi([say("\x1b[31mred\x1b[0m ❯"), say("plain ❯")]);
    let program = harness.plugin.join("libexec/pi-bridge");

    let coloured = harness.tui_of(&[program.to_str().unwrap(), "run", "one"]);
    let plain = harness.tui_of(&["env", "NO_COLOR=1", program.to_str().unwrap(), "run", "two"]);

    assert_has(&coloured.wait_for("answered by pi"), "[31mred[0m");
    assert_has(&coloured.colour_screen(), "\x1b[2m");
    plain.wait_for("answered by pi");
    assert_lacks(&plain.colour_screen(), "\x1b[");
}

#[test]
fn help_and_completions_name_the_commands() {
    let harness = harness();
    for text in [harness.bridge(&["--help"]).success(), harness.bridge(&["completions", "bash"]).success()] {
        ["doctor", "models", "status", "logs", "review", "race"]
            .iter()
            .for_each(|command| assert_has(&text, command));
        assert_lacks(&text, "supervise");
    }
}

#[test]
fn a_reader_that_pauses_holds_up_no_cap_no_cancel_and_no_signal() {
    for ending in ["cap", "cancel", "signal"] {
        let harness = harness();
        harness.pi([say("word ".repeat(100_000)).stall()]);
        let cap = if ending == "cap" { "0.1" } else { "0" };
        let (mut reader, writer) = std::io::pipe().unwrap();
        let mut command = harness.bridge_command(&["run", "--max-minutes", cap, "work"]);
        let mut run =
            command.stdin(Stdio::null()).stdout(writer.try_clone().unwrap()).stderr(writer).spawn().unwrap();
        drop(command);
        reader.read_exact(&mut [0; 5]).unwrap();

        match ending {
            "cancel" => drop(harness.bridge(&["cancel"]).success()),
            "signal" => harness.process("run").signal(Signal::TERM),
            _ => {}
        }

        eventually("the run has ended", || !harness.records()[0].1["ending"].is_null());
        if ending != "signal" {
            let rest = std::io::read_to_string(reader).unwrap();
            assert_eq!(rest.matches("word ").count(), 99_999);
        }
        let status = within(PATIENCE, || run.try_wait().unwrap()).unwrap();
        assert_eq!(status.code(), Some(if ending == "signal" { 130 } else { 1 }));
        run.wait().unwrap();
    }
}

#[test]
fn no_command_waits_for_a_person_who_is_not_there() {
    let harness = harness();
    harness.git(&["config", "core.editor", "tail -f"]);
    harness.set_env("EDITOR", "tail -f");
    let commands = ["git commit --allow-empty", "$EDITOR /dev/null", "tail -f /dev/null"];
    harness.pi(commands.map(|command| call("bash", json!({"command": command}))));
    harness.pi([say("ok")]);

    harness.bridge(&["run", "--write", "--watchdog-minutes", "0.05", "work"]).success();

    let results = harness.last_pi_request().tool_results();
    for (result, end) in
        results.iter().zip(["empty commit message", "exited with code 1", "timed out after 3"])
    {
        assert_has(result, end);
    }
    assert_eq!(results.len(), 3);
}

#[test]
fn time_in_which_everything_was_stopped_counts_against_no_limit() {
    let (harness, rest) = (harness(), Gate::default());
    harness.pi([say("before ").wait(&rest).say("and after")]);
    let args = ["run", "--watchdog-minutes", "0.06", "--max-minutes", "0.15", "work"];
    let run = harness.spawn(&mut harness.bridge_command(&args), "");
    eventually("pi is writing", || run.stdout() == "before ");

    let sleepers = [harness.process("run"), harness.process("pi")];
    sleepers.iter().for_each(|process| process.signal(Signal::STOP));
    // Longer than both limits.
    std::thread::sleep(std::time::Duration::from_secs(10));
    sleepers.iter().for_each(|process| process.signal(Signal::CONT));
    eventually("the run has woken", || harness.diagnostics().contains("was held up"));
    rest.open();

    assert_eq!(run.wait().success(), "before and after\n");
}
