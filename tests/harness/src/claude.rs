//! Running programs in the harness, Claude Code above all, and reading what Claude was told.

use crate::request::Request;
use crate::script::{Reply, call};
use crate::{Harness, PATIENCE, within};
use serde_json::{Value, json};
use std::fs::File;
use std::io::{Seek, Write};
use std::process::{Child, Command};
use std::time::Duration;
use tempfile::NamedTempFile;

/// Claude's call that starts an agent.
pub fn agent(agent_type: &str, prompt: &str) -> Reply {
    call(
        "Agent",
        json!({ "subagent_type": agent_type, "description": "a task", "prompt": prompt, "name": "helper" }),
    )
}

/// The reports in notices of background agents.
pub fn results_in(notices: &str) -> Vec<String> {
    let results = notices.split("<result>").skip(1).filter_map(|rest| rest.split_once("</result>"));
    results
        .map(|(report, _)| report.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&"))
        .collect()
}

pub struct Running {
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

#[derive(Debug)]
pub struct Exit {
    /// `None` after a signal.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

fn content(file: &NamedTempFile) -> String {
    String::from_utf8_lossy(&std::fs::read(file).unwrap()).into_owned()
}

impl Running {
    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn stdout(&self) -> String {
        content(&self.stdout)
    }

    pub fn kill(mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }

    #[track_caller]
    pub fn wait(self) -> Exit {
        self.wait_up_to(2 * PATIENCE)
    }

    #[track_caller]
    pub fn wait_up_to(mut self, limit: Duration) -> Exit {
        let status = within(limit, || self.child.try_wait().unwrap());
        let (stdout, stderr) = (self.stdout(), content(&self.stderr));
        let status =
            status.unwrap_or_else(|| panic!("it did not exit.\n{}\n{stderr}", crate::excerpt(&stdout, 6000)));
        Exit { code: status.code(), stdout, stderr }
    }
}

impl Exit {
    /// The standard output of a command that must have succeeded.
    #[track_caller]
    pub fn success(self) -> String {
        let result = self.events().into_iter().rfind(|event| event["type"] == "result");
        let said =
            result.map_or(self.stdout.clone(), |last| format!("{} {}", last["result"], last["errors"]));
        assert_eq!(self.code, Some(0), "{}\n{}", crate::excerpt(&said, 6000), self.stderr);
        self.stdout
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.success()).unwrap()
    }

    /// The lines of `--output-format stream-json`.
    pub fn events(&self) -> Vec<Value> {
        self.stdout.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    /// The blocks of subagents' messages, each with its message's id.
    pub fn subagent_blocks(&self) -> Vec<(Value, Value)> {
        let events = self
            .events()
            .into_iter()
            .filter(|event| event["type"] == "assistant" && event["parent_tool_use_id"].is_string());
        let blocks = |event: Value| {
            let blocks = event["message"]["content"].as_array().cloned().unwrap_or_default();
            blocks.into_iter().map(move |block| (event["message"]["id"].clone(), block))
        };
        events.flat_map(blocks).collect()
    }

    /// The names of the tools that subagents called, in order.
    pub fn subagent_tools(&self) -> Vec<String> {
        self.subagent_blocks()
            .iter()
            .filter_map(|(_, block)| block["name"].as_str().map(String::from))
            .collect()
    }
}

impl Harness {
    #[track_caller]
    pub fn spawn(&self, command: &mut Command, stdin: &str) -> Running {
        let [stdout, stderr] = [(); 2].map(|()| NamedTempFile::new_in(self.dir.path()).unwrap());
        let mut input: File = tempfile::tempfile().unwrap();
        input.write_all(stdin.as_bytes()).and_then(|()| input.rewind()).unwrap();
        command.stdin(input).stdout(stdout.reopen().unwrap()).stderr(stderr.reopen().unwrap());
        let child = command
            .spawn()
            .unwrap_or_else(|error| panic!("cannot run {:?}: {error}. Use ./test.sh", command.get_program()));
        Running { child, stdout, stderr }
    }

    #[track_caller]
    pub fn run(&self, command: &mut Command, stdin: &str) -> Exit {
        self.spawn(command, stdin).wait()
    }

    /// The `pi-bridge` command.
    pub fn bridge_command(&self, args: &[&str]) -> Command {
        let mut command = self.command(self.plugin.join("libexec/pi-bridge"));
        command.args(args);
        command
    }

    #[track_caller]
    pub fn bridge(&self, args: &[&str]) -> Exit {
        self.run(&mut self.bridge_command(args), "")
    }

    /// Claude Code with the plugin.
    pub fn claude_command(&self, args: &[&str]) -> Command {
        let mut command = self.command("claude");
        command.arg("--plugin-dir").arg(&self.plugin).args(args);
        command
    }

    /// A headless session that prints every event.
    pub fn start_headless(&self, prompt: &str, args: &[&str]) -> Running {
        self.spawn(
            self.claude_command(&["--print", "--output-format", "stream-json", "--verbose"]).args(args),
            prompt,
        )
    }

    #[track_caller]
    pub fn headless(&self, prompt: &str, args: &[&str]) -> Exit {
        self.start_headless(prompt, args).wait()
    }

    /// A slash command in a headless session of its own.
    #[track_caller]
    pub fn slash(&self, line: &str) -> Exit {
        self.run(&mut self.claude_command(&["--print"]), line)
    }

    /// Claude hands `task` to `pi:pi`. Returns the one report that Claude got.
    #[track_caller]
    pub fn delegate(&self, task: &str) -> String {
        self.delegate_to("pi:pi", task, &[])
    }

    #[track_caller]
    pub fn delegate_to(&self, agent_type: &str, task: &str, args: &[&str]) -> String {
        self.claude([agent(agent_type, task)]);
        self.headless("delegate this", args).success();
        self.report()
    }

    /// All that Claude's main loop has been told, as of its last request.
    pub fn told_claude(&self) -> String {
        self.requests(Request::is_main_loops).last().map(Request::heard).unwrap_or_default()
    }

    /// The reports of background agents that Claude has got, in order.
    pub fn reports(&self) -> Vec<String> {
        results_in(&self.told_claude())
    }

    #[track_caller]
    pub fn report(&self) -> String {
        let mut reports = self.reports();
        assert_eq!(reports.len(), 1, "expected one report");
        reports.remove(0)
    }
}
