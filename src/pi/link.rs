//! What our pi extension asks over its socket, and what it is told. `extension/wire.ts` is
//! generated from these types.

use super::models::Catalog;
use super::operation::Operation;
use crate::run::brief::{ContextFile, LentTool};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

#[derive(Debug, Deserialize)]
pub struct Asked {
    pub id: u64,
    pub ask: Ask,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum Ask {
    /// pi has started. Answered with whether it is a spare, which has time to prepare.
    Ready { catalog: Catalog },
    /// A prompt has arrived. Answered with a [`Setup`]; a refusal drops the prompt.
    Prompt { catalog: Catalog, tools: Vec<String>, session_file: Option<PathBuf> },
    /// The system prompt is being built. Answered with [`Instructions`](crate::run::brief::Instructions).
    Instructions { files: Vec<ContextFile> },
    /// These tools are about to be offered. Answered with an [`Offer`].
    Offer { tools: Vec<String> },
    /// A request follows one that the provider turned away. Answered with milliseconds to wait.
    Retry { retry_after: Option<String> },
    /// A tool wants to run. Answered with a [`Ruling`](super::operation::Ruling).
    Tool { call: String, operation: Operation },
    /// A model's reply and its tool calls are done. Answered with a [`Delivery`].
    TurnEnd { tools: Vec<String> },
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Setup {
    pub provider: String,
    pub model: String,
    pub thinking: Option<crate::run::options::Thinking>,
    pub tools: Vec<String>,
    pub lent: Vec<LentTool>,
    /// The time limit of a command that pi runs itself, unless the model gives one.
    pub command_seconds: Option<f64>,
    /// Messages for pi's session, to stand before the prompt.
    pub history: Vec<serde_json::Value>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Offer {
    /// The tools to offer instead, if one of them could not work.
    pub tools: Option<Vec<String>>,
    pub allows_foreign: bool,
}

#[derive(Debug, Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Delivery {
    pub messages: Vec<String>,
    /// Whether the messages call for another model request.
    pub resume: bool,
    pub setup: Option<Setup>,
    /// As in an [`Offer`].
    pub tools: Option<Vec<String>>,
}
