//! What `pi-bridge step` prints.

use super::Relief;
use super::action::Action;
use crate::commands::Output;
use crate::workflows::review::gate::Ruling;
use serde::Serialize;
use serde_json::Value;
use std::collections::BTreeMap;

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum Out {
    Chunk {
        chunk: Chunk,
    },
    /// Something only a hook can do. It answers with a `done` event.
    Action {
        id: u64,
        action: Action,
    },
    /// The text of each pi agent's row, by key, and the status line.
    Display {
        rows: BTreeMap<String, String>,
        models: BTreeMap<String, String>,
        status: Option<String>,
    },
    /// Adds what a command is doing to the status line, until the next one or the command's end.
    Stage {
        text: Option<String>,
    },
    /// Ends the step in place of a stop chunk: the agent has failed, and this is its report.
    Failed {
        report: Report,
    },
    /// Comes before the agent is ended as a stopped one, and is its report.
    Stopped {
        report: String,
    },
    /// Asks for a `ran` event after each call of this tool, until the next step.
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
    /// What to do about this step's calls in auto mode.
    Judging {
        judging: Judging,
    },
    Reply {
        reply: Reply,
    },
    Error {
        message: String,
    },
}

/// Each is named for the event that it answers.
#[derive(Serialize)]
#[serde(tag = "to", content = "value", rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum Reply {
    /// The run's report, if the turn's end has stopped it.
    TurnEnd(Option<String>),
    Send(Receipt),
    Message(Receipt),
    Prepare(Prepared),
    Ran(Option<Replaced>),
    Attend(()),
    Recover(Report),
    /// What the agent's parent is told.
    Vouch(String),
    ClaudeFailed(Relief),
    /// What takes the conversation's place.
    Compact(String),
    Command(Output),
    Route(Routing),
    /// What is wrong.
    CheckModels(Option<String>),
    GateBegin(Ruling),
    GateEnd(Ruling),
}

/// Auto mode's server judges only the calls that Claude wrote, unless a hook makes one again as the agent's own.
#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum Judging {
    Unwanted,
    /// The next step is to say whether a call went without a verdict.
    Impossible,
    Wanted {
        /// Allowed unasked in every mode, except where the server judges.
        harmless_command: &'static str,
        /// Words in Claude Code's reason for asking about a command that only a verdict can pass.
        sure_reasons: &'static [&'static str],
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
    /// The error that marks the agent as failed.
    pub error: Option<String>,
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

#[derive(Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Routing {
    /// Without one, the agent starts as it was asked for.
    pub model: Option<String>,
    pub notice: Option<String>,
}
