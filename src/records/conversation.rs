//! What ties an agent to its pi conversation from one run to the next, in any process.

use crate::run::brief::Brief;
use crate::run::options::Options;
use crate::storage::{Durability, create_private_dir, random_id, stable_name, state_dir, write_json};
use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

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

impl Conversation {
    pub fn new(key: String, cwd: PathBuf, options: Options, brief: Brief) -> Self {
        let version = super::FORMAT_VERSION;
        Self { version, key, cwd, options, brief, session_file: None, kept_with: None, expires: None }
    }

    pub fn load(key: &str) -> Result<Option<Self>> {
        super::read_versioned(&index_dir()?.join(format!("{}.json", stable_name(key))))
    }

    pub fn save(&self) -> Result<()> {
        let dir = index_dir()?;
        create_private_dir(&dir)?;
        write_json(&dir.join(format!("{}.json", stable_name(&self.key))), self, Durability::Cached)
    }
}
