//! What one of pi's tools asks for, and what it is told. A path is as the model spelled it.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::PathBuf;

#[derive(Clone, Debug, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub enum Operation {
    Read(Read),
    Bash(Command),
    Write {
        path: String,
        content: String,
    },
    Edit {
        path: String,
        edits: Vec<Replacement>,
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
    pub path: String,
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

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Replacement {
    pub old_text: String,
    pub new_text: String,
}

/// The arguments of pi's `grep`, `find` and `ls`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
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
    /// pi's own `read` may show this file.
    Open { path: PathBuf },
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
