//! What ties an agent to its pi conversation from one run to the next, in any process.

use crate::os::storage::{Durability, create_private_dir, random_id, stable_name, state_dir, write_json};
use crate::run::brief::Brief;
use crate::run::history::Mark;
use crate::run::options::Options;
use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Conversation {
    version: u32,
    /// The agent's id in its host, or an id of our own.
    pub key: String,
    pub cwd: PathBuf,
    pub options: Options,
    pub brief: Brief,
    /// pi's session file, once there is one.
    pub session_file: Option<PathBuf>,
    /// The host's own transcript: the conversation is kept at least as long as this file.
    pub kept_with: Option<PathBuf>,
    pub expires: Option<Timestamp>,
    /// How much of the host's conversation pi's session holds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub told: Option<Mark>,
    /// The model that the host named for the last turn of its main loop.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host_model: Option<String>,
}

pub(super) fn index_dir() -> Result<PathBuf> {
    state_dir("conversations")
}

pub(super) fn session_dir() -> Result<PathBuf> {
    state_dir("sessions")
}

/// A place for pi to keep a new conversation.
pub fn new_session_file() -> Result<PathBuf> {
    let dir = session_dir()?;
    create_private_dir(&dir)?;
    Ok(dir.join(format!("{}.jsonl", random_id())))
}

/// pi starts afresh, and says nothing, on a session file that has lost its header or all but that.
pub fn holds_conversation(session_file: &Path) -> bool {
    let Ok(file) = File::open(session_file) else { return false };
    let mut lines = BufReader::new(file).split(b'\n').map_while(Result::ok);
    let header = lines.next().and_then(|line| serde_json::from_slice::<serde_json::Value>(&line).ok());
    header.is_some_and(|header| header["type"] == "session") && lines.next().is_some()
}

impl Conversation {
    pub fn new(key: String, cwd: PathBuf, options: Options, brief: Brief) -> Self {
        let version = super::FORMAT_VERSION;
        Self {
            version,
            key,
            cwd,
            options,
            brief,
            session_file: None,
            kept_with: None,
            expires: None,
            told: None,
            host_model: None,
        }
    }

    pub fn load(key: &str) -> Result<Option<Self>> {
        let stored = super::read_versioned(&index_dir()?.join(format!("{}.json", stable_name(key))));
        stored.context("this conversation cannot be continued, so start a new one")
    }

    /// The conversation that a command was told to continue, if any.
    pub fn continued(key: Option<&str>) -> Result<Option<Self>> {
        let load = |key| Self::load(key)?.context("that run's conversation is no longer stored");
        key.map(load).transpose()
    }

    pub fn save(&self) -> Result<()> {
        let dir = index_dir()?;
        create_private_dir(&dir)?;
        write_json(&dir.join(format!("{}.json", stable_name(&self.key))), self, Durability::Cached)
    }
}
