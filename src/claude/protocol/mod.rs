//! What the hooks send to `pi-bridge step` and what it prints back, one JSON object a line.
//! `hooks/wire.ts` is generated from these types.

pub mod action;
mod limits;
mod out;
mod transcript;

pub use limits::*;
pub use out::*;
pub use transcript::*;

use crate::run::settings::Settings;
use crate::workflows::review::gate::Watch;
use serde::Deserialize;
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
    Pause {
        key: String,
    },
    TurnEnd {
        key: String,
        turn: String,
        is_aborted: bool,
    },
    /// The main loop or the agent `from` sends a message, while some pi agent works.
    Send {
        to: String,
        from: Option<String>,
        text: String,
        agents: Vec<Addressee>,
    },
    /// A message has come for an agent that is working.
    Message {
        key: String,
        teammate: Option<String>,
        text: String,
    },
    /// An Edit, Write or NotebookEdit is about to be checked.
    Prepare {
        key: String,
        call: String,
        input: Value,
    },
    /// A call of a followed tool has run, and no PostToolUse hook has yet.
    Ran(Ran),
    /// The last step's calls are taking a while. There is a reply only if the run ends meanwhile.
    Attend {
        key: String,
    },
    Recover(CutOff),
    /// One of our agents has ended on this text, and the hooks saw no step of it.
    Vouch {
        text: String,
    },
    ClaudeFailed(Failure),
    /// The main conversation, which pi holds, is to be summed up.
    Compact {
        key: String,
        model: String,
        instructions: Option<String>,
    },
    /// A delegation looks likely.
    Warm {
        /// The slash command that is being typed.
        draft: Option<String>,
        /// How many agents Claude has called in a reply that it is still writing.
        calls: Option<usize>,
    },
    /// A slash command. The first reply is its output; a background command goes on after it.
    Command {
        name: String,
        args: String,
        /// The width of the terminal that will draw the output.
        pane: Option<usize>,
    },
    /// An agent that may have a route is about to start.
    Route(Spawning),
    /// A setting that names a model has changed.
    CheckModels,
    /// With the review gate on, a turn of the main loop begins.
    GateBegin,
    /// And would end.
    GateEnd {
        watch: Watch,
    },
    /// The result of an action.
    Done {
        id: u64,
        value: Option<Value>,
        error: Option<String>,
    },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct Step {
    pub key: String,
    pub turn: String,
    /// Sent with the first step of a turn that pi answers.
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
    #[cfg_attr(test, ts(as = "Option<Vec<Value>>"))]
    pub last_message: Option<Vec<Block>>,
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

#[derive(Deserialize)]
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
    /// The agent that started this one.
    pub parent: Option<String>,
    /// A person is at the session's prompt.
    pub is_interactive: bool,
    /// The turn's earlier steps were Claude's.
    pub is_mid_turn: bool,
    pub takeover: Option<Takeover>,
    /// The loop's own, for the main loop and for one that pi stands in for.
    #[serde(default)]
    pub conversation: Vec<Message>,
    /// For a main loop that runs as no agent.
    pub abilities: Option<Lendable>,
}

impl Opening {
    /// Whether the loop is Claude's, and pi only answers for it.
    pub fn stands_in(&self) -> bool {
        self.is_mid_turn || self.takeover.is_some()
    }
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Lendable {
    pub tools: Vec<String>,
    /// Each name and description.
    pub skills: Vec<(String, String)>,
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

/// A step that ended before its response did.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct CutOff {
    pub key: String,
    /// When its turn began, in milliseconds.
    pub since: Option<i64>,
    pub agent_kind: AgentKind,
    pub error: Option<String>,
}

/// One of the session's agents, as a message may name it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct Addressee {
    pub id: String,
    pub name: Option<String>,
    pub teammate_id: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Spawning {
    pub agent_type: String,
    pub standing: Standing,
}
