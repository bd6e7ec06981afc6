//! What the hooks send to `pi-bridge step` and what it prints back, one JSON object a line.
//! `hooks/wire.ts` is generated from these types.

use crate::run::settings::Settings;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::PathBuf;

#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Request {
    /// The directory of the loop that the event happened in.
    pub cwd: PathBuf,
    /// The session's project root.
    pub root: PathBuf,
    #[cfg_attr(test, ts(type = "Readonly<Record<string, unknown>>"))]
    pub settings: Settings,
    pub event: Event,
}

/// A loop is named by its key: the agent's id or, for the main loop, the session's.
#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub enum Event {
    /// Claude Code wants the agent's next response.
    Step(Box<Step>),
    /// The step is running out of its hook budget.
    Pause { key: String },
    /// The reply is the run's [`Report`], if this stopped it.
    TurnEnd { key: String, turn: String, is_aborted: bool },
    /// A message for an agent that is working. The reply is a [`Receipt`].
    Message { key: String, teammate: Option<String>, text: String },
    /// An Edit, Write or NotebookEdit is about to be checked. The reply is [`Prepared`].
    Prepare { key: String, call: String, input: Value },
    /// A call of a followed tool has run, and no PostToolUse hook has yet. The reply, if any, is [`Replaced`].
    Ran(Ran),
    /// The last step's calls are taking a while. There is a reply only if the run ends meanwhile.
    Attend { key: String },
    /// A step was cut off. The reply is the stored [`Report`] of the run that began `since`, if any did.
    Recover { key: String, since: i64 },
    /// A delegation looks likely.
    Warm,
    /// A slash command. The first reply is its output; a background command goes on after it.
    Command { name: String, args: String },
    /// The result of an [`Action`].
    Done { id: u64, value: Option<Value>, error: Option<String> },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct Step {
    pub key: String,
    pub turn: String,
    /// Sent with a turn's first step.
    pub opening: Option<Opening>,
    /// What joined the loop's transcript since the last step.
    pub rows: Vec<Row>,
    /// The structured results of the last step's calls, by call id.
    pub results: BTreeMap<String, Value>,
    /// How many requests to Claude auto mode made to judge those calls.
    pub verdicts: u64,
    /// Auto mode had no way to judge one of them.
    pub was_unjudged: bool,
    /// Only where the plugin is shielded: the blocks of the request's last message.
    pub last_message: Option<Vec<Value>>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Ran {
    pub key: String,
    pub call: String,
    pub tool: String,
    /// As it was allowed.
    pub input: Value,
    pub result: Value,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct Opening {
    pub text: String,
    pub model: String,
    pub agent_kind: AgentKind,
    /// The agent has had a turn before.
    pub is_resumed: bool,
    /// Its parent's call waits for it.
    pub is_foreground: bool,
    /// The user typed the text, as against a model writing it.
    pub is_typed: bool,
    /// An organization's policy keeps Claude Code's requests, reminders and hook events from the plugin.
    pub is_shielded: bool,
    pub agent_type: Option<String>,
    /// What the agent's row calls it.
    pub label: Option<String>,
    pub effort: Option<String>,
    pub permission_mode: Option<String>,
    pub transcript: PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum AgentKind {
    Subagent,
    Workflow,
    /// A teammate inside the lead's process.
    Teammate,
    /// `claude --agent`, which is also how a teammate runs in a pane.
    Main,
}

#[derive(Clone, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct Row {
    pub door: String,
    pub origin: String,
    pub name: Option<String>,
    /// Blocks of the Messages API.
    pub content: Vec<Value>,
}

#[derive(Debug, Serialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum Out {
    Chunk {
        chunk: Chunk,
    },
    /// Something only a hook can do. It answers with [`Event::Done`].
    Action {
        id: u64,
        action: Action,
    },
    /// The text of each pi agent's row, by key, and the status line.
    Display {
        rows: BTreeMap<String, String>,
        status: Option<String>,
    },
    /// Ends the step in place of a stop chunk: the agent has failed, and this is its report.
    Failed {
        report: String,
    },
    /// Comes before the agent is ended as a stopped one, and is its report.
    Stopped {
        report: String,
    },
    /// Asks for [`Event::Ran`] after each call of this tool, until the next step.
    Follow {
        tool: String,
    },
    /// A teammate's reply, to stand in for the idle notice that would carry only its start.
    ForLead {
        from: String,
        report: String,
    },
    /// The turn's report is of no use to the agent's parent.
    Unreported,
    Reply {
        value: Value,
    },
    Error {
        message: String,
    },
}

#[derive(Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum Chunk {
    Text { index: usize, text: String },
    Thinking { index: usize, text: String },
    Tool { index: usize, id: String, name: String },
    Input { index: usize, json: String },
    Stop { stop_reason: StopReason, usage: ContextUsage },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum StopReason {
    EndTurn,
    ToolUse,
}

#[derive(Debug, Default, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ContextUsage {
    pub model: String,
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cache_read_input_tokens: u64,
    pub cache_creation_input_tokens: u64,
}

#[derive(Debug, Serialize)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum Action {
    /// The body of the request that Claude Code would send for this step. It is never sent.
    Capture,
    /// The user's answer.
    Ask {
        question: String,
        options: Vec<String>,
    },
    /// Claude Code's permission verdict on each input. Nothing runs.
    Check {
        tool: String,
        inputs: Vec<Value>,
    },
    /// Each text as the user's hooks leave it when it is the result of a Read of its file, or null
    /// if they refuse that Read. No file is opened.
    Vet {
        files: Vec<(PathBuf, String)>,
    },
    /// What the program prints inside the user's sandbox, or null where there is none.
    Sandboxed {
        argv: Vec<String>,
    },
    /// Runs one of our slash commands, and shows its output in the main conversation. The result is that output.
    Command {
        name: String,
        args: String,
    },
    /// A message from this session's main loop.
    Send {
        to: String,
        text: String,
    },
    ApproveShutdown {
        to: String,
        request_id: String,
    },
    /// Ends a background command or a teammate.
    StopTask {
        id: String,
    },
    Spawn {
        agent_type: String,
        description: String,
        prompt: String,
        cwd: Option<PathBuf>,
    },
    /// Shows a background command's result, and leaves it for Claude to read.
    Tell {
        text: String,
    },
    /// Runs the user's own command as a Bash call of the main conversation. The result is the call's.
    Shell {
        /// Names the call for [`Action::StopShell`].
        call: String,
        input: Value,
    },
    StopShell {
        call: String,
    },
    /// Adds what a command is doing to the status line, until the next one or the command's end.
    Stage {
        text: Option<String>,
    },
    /// The main conversation's directory as it is now.
    Directory,
    /// The deny and ask rules in force, from every source, or null where they cannot be known.
    Restrictions,
    /// Claude Code's merged settings.
    Settings,
    /// Whether the plugin is shielded, as in [`Opening`].
    IsShielded,
    /// The version of the Claude Code that is running.
    Version,
    /// Changes one of the plugin's own settings.
    Configure {
        name: String,
        value: bool,
    },
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum Receipt {
    Taken,
    /// No run is there to take it: Claude Code delivers it as usual.
    Passed,
    Refused {
        reason: String,
    },
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Report {
    pub text: String,
    pub is_answer: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Prepared {
    pub input: Value,
    /// As [`Out::Follow`].
    pub is_followed: bool,
}

/// What takes the place of a tool's own result.
#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum Replaced {
    Result { result: Value },
    Error { message: String },
}

impl Row {
    pub fn text(&self) -> String {
        texts(&self.content)
    }
}

/// The text blocks among `blocks`.
pub fn texts(blocks: &[Value]) -> String {
    blocks.iter().filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n")
}
