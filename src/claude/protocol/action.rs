//! What only a hook can do, and what it answers.

use super::{Message, Standing, Takeover};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::path::PathBuf;

pub trait Act: Into<Action> {
    type Outcome: DeserializeOwned;
}

/// Gives each action a type of its own, a variant of `Action` and a field of `Outcomes`.
macro_rules! actions {
    ($($(#[$doc:meta])* $name:ident { $($field:ident: $type:ty),* } -> $outcome:ty;)*) => {
        #[derive(Serialize)]
        #[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
        #[cfg_attr(test, derive(ts_rs::TS))]
        pub enum Action {
            $($name { $($field: $type),* },)*
        }

        #[cfg(test)]
        #[derive(ts_rs::TS)]
        #[allow(non_snake_case, reason = "it exists to be written as TypeScript")]
        pub struct Outcomes {
            $(pub $name: $outcome,)*
        }

        $(
            $(#[$doc])*
            pub struct $name { $(pub $field: $type),* }

            impl From<$name> for Action {
                fn from($name { $($field),* }: $name) -> Self {
                    Self::$name { $($field),* }
                }
            }

            impl Act for $name {
                type Outcome = $outcome;
            }
        )*
    };
}

actions! {
    /// The body of the request that Claude Code would send for this step. It is never sent.
    Capture {} -> String;
    /// The main conversation's tools as a request to Claude defines them.
    Definitions {} -> Value;
    /// The user's answer.
    Ask { question: String, options: Vec<String> } -> String;
    /// Claude Code's permission verdict on each input. Nothing runs.
    Check { tool: String, inputs: Vec<Value> } -> Vec<Verdict>;
    /// Each text as the user's hooks leave it when it is the result of a Read of its file, or none
    /// if they refuse that Read. No file is opened.
    Vet { files: Vec<(PathBuf, String)> } -> Vec<Option<String>>;
    /// What the program prints inside the user's sandbox, where there is one.
    Sandboxed { argv: Vec<String> } -> Option<String>;
    /// Runs one of our slash commands, and shows its output in the main conversation.
    Command { name: String, args: String } -> String;
    /// A message from this session's main loop.
    Send { to: String, text: String } -> ();
    ApproveShutdown { to: String, request_id: String } -> ();
    /// Ends a background command or a teammate.
    StopTask { id: String } -> ();
    Spawn { agent_type: String, description: String, prompt: String, cwd: Option<PathBuf> } -> ();
    /// Shows a background command's result, and leaves it for Claude to read.
    Tell { text: String } -> ();
    /// Runs the user's own command as a Bash call of the main conversation. `call` names it for `StopShell`.
    Shell { call: String, input: Value } -> Called;
    StopShell { call: String } -> ();
    /// Words to show if the command ends before the next of these.
    Parting { text: Option<String> } -> ();
    /// The plan that the user last approved in plan mode.
    ApprovedPlan {} -> Option<Approval>;
    /// The main conversation's directory as it is now.
    Directory {} -> String;
    /// The deny and ask rules in force, from every source, where they can be known.
    Restrictions {} -> Option<Vec<String>>;
    /// Claude Code's merged settings.
    Settings {} -> Value;
    /// Whether an organization's policy keeps Claude Code's requests and hook events from the plugin.
    IsShielded {} -> bool;
    Stand {} -> Standing;
    /// That of an agent, or the main one.
    Conversation { agent: Option<String> } -> Vec<Message>;
    /// Gives the main loop to pi, or back to Claude. The outcome is the takeover that this ends.
    Hold { takeover: Option<Takeover> } -> Option<Takeover>;
    /// The version of the Claude Code that is running.
    Version {} -> String;
    /// The main loop's model.
    Model {} -> String;
    /// The agent types that files define.
    AgentTypes {} -> Vec<String>;
    /// Changes the plugin's own settings.
    Configure { values: Value } -> ();
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct Verdict {
    pub decision: Decision,
    pub rule: Option<String>,
    pub plugin: Option<String>,
    pub setting: Option<String>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Approval {
    pub file: PathBuf,
    /// Holds the plan as it was approved. The file may have changed since.
    pub approved: String,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum Decision {
    Allow,
    Ask,
    Deny,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct Called {
    pub deny: Option<String>,
    pub is_error: bool,
    pub text: String,
    /// The command outlasted its time, and is in the background.
    pub task: Option<String>,
}
