//! `./smoke.sh`: two headless delegations, judged only by what Claude Code prints and leaves on disk.

use harness::{Exit, Harness, Reply, Value, agent, call, json, say};
use std::process::{Command, ExitCode};
use std::time::Duration;

const FILE: &str = "word.txt";
const LIMIT: Duration = Duration::from_secs(300);
const COMMAND: &str = "sh mark.sh";
const HEADLESS: [&str; 6] = [
    "--print",
    "--output-format",
    "stream-json",
    "--verbose",
    "--forward-subagent-text",
    "--permission-mode",
];

fn checks(session: &Exit, word: &str) -> [(&'static str, bool); 4] {
    let events = session.events();
    let first = |subtype: &str| events.iter().position(|event| event["subtype"] == subtype);
    let field = |subtype: &str, name: &str| first(subtype).map_or(&Value::Null, |at| &events[at][name]);
    let is_agents = |event: &Value| event["type"] == "assistant" && event["parent_tool_use_id"].is_string();
    let is_pis =
        |event: &Value| event["message"]["model"].as_str().is_some_and(|model| model.starts_with("pi/"));
    let is_read = |event: &Value| is_agents(event) && event["message"]["content"][0]["name"] == "Read";
    let while_working = &events[..first("task_notification").unwrap_or(0)];
    let report = field("task_notification", "summary").as_str().unwrap_or_default();
    let is_signed = report.lines().last().is_some_and(|line| line.starts_with("— answered by pi, "));
    [
        (
            "listing: pi:pi is among Claude Code's agents",
            field("init", "agents").as_array().is_some_and(|agents| agents.contains(&json!("pi:pi"))),
        ),
        (
            "routing: Claude chose pi:pi, and no Claude model spoke for it",
            field("task_started", "subagent_type") == "pi:pi"
                && events.iter().filter(|e| is_agents(e)).all(is_pis),
        ),
        ("streaming: pi's Read call showed while it was working", while_working.iter().any(is_read)),
        ("signature: the answer holds the file's word and is signed", report.contains(word) && is_signed),
    ]
}

fn main() -> std::io::Result<ExitCode> {
    let harness = Harness::new(std::env::current_exe()?.with_file_name("pi-bridge"));
    let word = format!("w{:08x}", fastrand::u32(..));
    let task = format!("read {FILE} with the read tool and reply with the word in it");
    harness.write(FILE, &word);
    harness.write("mark.sh", "touch marked && echo marked\n");
    let is_live = std::env::args().any(|argument| argument == "--live");
    let delegate = |mode: &str, task: &str, pis_call: Reply| {
        let mut claude = if is_live {
            let mut users = Command::new("claude");
            users.current_dir(&harness.project).arg("--plugin-dir").arg(&harness.plugin);
            users
        } else {
            harness.reset_server();
            harness.claude([agent("pi:pi", task)]);
            harness.pi([pis_call]);
            harness.rule(|request| request.tool_results().pop().filter(|_| request.is_pis()).map(say));
            harness.claude_command(&[])
        };
        harness.spawn(claude.args(HEADLESS).arg(mode), &format!("have pi {task}")).wait_up_to(LIMIT)
    };

    let reading = delegate("default", &task, say("Reading it.").call("read", json!({ "path": FILE })));
    let task = format!("run `{COMMAND}` with the bash tool and reply with what it prints");
    let running = delegate("auto", &task, call("bash", json!({ "command": COMMAND })));

    // Nobody can approve the command, so it has run only if a verdict passed it.
    let was_judged = harness.path("marked").exists() && running.stdout.contains(" for auto mode");
    let mut checks = checks(&reading, &word).to_vec();
    checks.push((
        "auto mode: Claude's classifier passed pi's command, and the request was counted",
        was_judged,
    ));
    for (what, holds) in &checks {
        println!("{} {what}", if *holds { "ok    " } else { "FAILED" });
    }
    if checks.iter().all(|(_, holds)| *holds) {
        return Ok(ExitCode::SUCCESS);
    }
    for event in [&reading, &running].into_iter().flat_map(Exit::events) {
        for (speaker, field) in [("The agent", "summary"), ("Claude Code", "result")] {
            event[field].as_str().iter().for_each(|text| eprintln!("{speaker} said: {text:?}"));
        }
    }
    eprintln!("{}{}`pi-bridge doctor` checks the set-up.", reading.stderr, running.stderr);
    Ok(ExitCode::FAILURE)
}
