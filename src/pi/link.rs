//! What our pi extension asks over its socket, and what it is told. `extension/wire.ts` is
//! generated from these types.

use super::models::Catalog;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeMap;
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
    /// The system prompt is being built. Answered with [`Instructions`].
    Instructions { files: Vec<ContextFile> },
    /// A tool wants to run. Answered with a [`Ruling`].
    Tool { call: String, operation: Operation },
    /// A model's reply and its tool calls are done. Answered with a [`Delivery`].
    TurnEnd { tools: Vec<String> },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ContextFile {
    pub path: PathBuf,
    pub content: String,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub enum Operation {
    Read(Read),
    Bash(Command),
    Write {
        path: PathBuf,
        content: String,
    },
    Edit {
        path: PathBuf,
        before: String,
        after: String,
    },
    Grep(Search),
    Find(Search),
    Ls(Search),
    /// A tool that the host lends to pi.
    Lent {
        name: String,
        input: Value,
    },
    /// A tool of a pi extension or of pi's MCP, which pi runs itself once it is approved.
    Foreign {
        name: String,
        input: Value,
    },
}

#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct Read {
    pub path: PathBuf,
    pub offset: Option<f64>,
    pub limit: Option<f64>,
}

#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct Command {
    pub command: String,
    /// Seconds.
    pub timeout: Option<f64>,
    /// The `PI_*` variables that pi promises its model.
    pub variables: BTreeMap<String, String>,
}

/// The arguments of pi's `grep`, `find` and `ls`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct Search {
    pub pattern: Option<String>,
    pub path: Option<String>,
    pub glob: Option<String>,
    pub ignore_case: Option<bool>,
    pub literal: Option<bool>,
    pub context: Option<f64>,
    pub limit: Option<f64>,
}

#[derive(Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum Ruling {
    /// Approved: pi's own code goes on.
    Proceed,
    /// The tool's whole result.
    Result { text: String, images: Vec<Image> },
    /// A command's output. No exit code means that it timed out.
    Ran { output: String, exit_code: Option<i32> },
}

#[derive(Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Image {
    pub data: String,
    pub mime_type: String,
}

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Setup {
    pub provider: String,
    pub model: String,
    pub thinking: Option<crate::run::options::Thinking>,
    pub tools: Vec<String>,
    pub lent: Vec<LentTool>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct LentTool {
    pub name: String,
    pub description: String,
    pub schema: Value,
}

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Instructions {
    pub files: Vec<ContextFile>,
    pub sections: BTreeMap<String, String>,
    /// The host's instruction files within `sections`.
    pub quoted: Vec<QuotedFile>,
}

#[derive(Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct QuotedFile {
    pub heading: String,
    pub content: String,
}

#[derive(Debug, Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Delivery {
    pub messages: Vec<String>,
    /// Whether the messages call for another model request.
    pub resume: bool,
    pub setup: Option<Setup>,
}

impl Ruling {
    pub fn text(text: impl Into<String>) -> Self {
        Self::Result { text: text.into(), images: vec![] }
    }
}

impl Operation {
    /// The tool's name as pi's model knows it.
    pub fn tool(&self) -> &str {
        match self {
            Self::Read(_) => "read",
            Self::Bash(_) => "bash",
            Self::Write { .. } => "write",
            Self::Edit { .. } => "edit",
            Self::Grep(_) => "grep",
            Self::Find(_) => "find",
            Self::Ls(_) => "ls",
            Self::Lent { name, .. } | Self::Foreign { name, .. } => name,
        }
    }
}
