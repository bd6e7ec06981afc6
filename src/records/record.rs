//! One run's record.

use crate::os::identity::Identity;
use crate::run::outcome::Ending;
use crate::run::settings::RunSettings;
use crate::run::usage::{Ledger, Usage};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// The agent type in the record of a command that has several runs.
pub const SUMMARY: &str = "summary";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub version: u32,
    pub id: String,
    pub project: PathBuf,
    pub cwd: PathBuf,
    /// The agent type.
    pub agent: String,
    /// The task's first words.
    pub task: String,
    /// The key of the conversation that the run belongs to.
    pub conversation: String,
    /// The id of the race or review that the run is a member of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
    /// Which member it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    pub owner: Identity,
    pub started: Timestamp,
    pub ended: Option<Timestamp>,
    /// When the record may be pruned; never, if absent.
    pub expires: Option<Timestamp>,
    /// Absent while the run goes on.
    pub ending: Option<Ending>,
    pub model: Option<String>,
    pub activity: String,
    pub usage: Ledger,
}

impl Record {
    /// Of work that starts now, in this process.
    pub fn begin(id: String, agent: &str, project: &Path, cwd: &Path, settings: &RunSettings) -> Self {
        Self {
            version: super::FORMAT_VERSION,
            id,
            project: project.into(),
            cwd: cwd.into(),
            agent: agent.into(),
            task: String::new(),
            conversation: String::new(),
            group: None,
            label: None,
            owner: Identity::own(),
            started: Timestamp::now(),
            ended: None,
            expires: settings.expiry(),
            ending: None,
            model: None,
            activity: String::new(),
            usage: Ledger::new(),
        }
    }

    pub fn is_summary(&self) -> bool {
        self.agent == SUMMARY
    }

    pub fn is_running(&self) -> bool {
        self.ending.is_none()
    }

    pub fn state(&self) -> &'static str {
        match self.ending {
            None => "running",
            Some(Ending::Answered) => "answered",
            Some(Ending::Failed { .. }) => "failed",
            Some(Ending::Cancelled { .. }) => "cancelled",
        }
    }

    pub fn elapsed(&self) -> Duration {
        self.ended.unwrap_or_else(Timestamp::now).duration_since(self.started).unsigned_abs()
    }

    pub fn total(&self) -> Usage {
        Usage::total(self.usage.values())
    }
}
