//! What the pi agents and the slash commands of one Claude Code process share.

use super::status_line::StatusLine;
use super::takeover::Takeovers;
use crate::engine::pool::Pool;
use crate::engine::{Finished, RunHandle};
use crate::os::sync::Shared;
use crate::workflows::executor::Assignment;
use std::collections::HashMap;
use std::sync::Arc;
use tokio::sync::oneshot;

pub struct Session {
    pub pool: Arc<Pool>,
    pub status_line: Shared<StatusLine>,
    pub takeovers: Takeovers,
    pub tickets: Shared<HashMap<String, Ticket>>,
    /// The user's answer to each question about a route under data rules.
    pub consents: tokio::sync::Mutex<HashMap<String, bool>>,
}

/// Waits, under the id in its agent's prompt, for that agent's first step.
pub struct Ticket {
    pub assignment: Assignment,
    pub run: Shared<Option<RunHandle>>,
    /// Used when the agent's turn has ended.
    pub finished: oneshot::Sender<Finished>,
}

impl Session {
    pub fn new(pool: Arc<Pool>) -> Self {
        Self {
            takeovers: Takeovers::new(pool.clone()),
            pool,
            status_line: Shared::default(),
            tickets: Shared::default(),
            consents: Default::default(),
        }
    }
}
