//! The part of a turn that other requests reach, whether or not a step is under way.

use super::host::Host;
use super::messages::Message;
use super::protocol::{Prepared, Ran, Replaced};
use super::tools::{Draft, Pending};
use crate::runner::Remote;
use crate::sync::Shared;
use anyhow::{Context, Result};
use serde_json::Value;
use std::collections::HashMap;
use tokio::sync::watch;

#[derive(Default)]
pub(super) struct Side {
    pub remote: Shared<Option<Remote>>,
    /// The teammates who wait for this run's answer.
    pub askers: Shared<Vec<String>>,
    pub pause: watch::Sender<bool>,
    /// How many steps and ends have asked for the turn. Whoever only attends to it then lets go.
    pub claims: watch::Sender<u64>,
    /// The changes and the searches that are out, by call id.
    pub drafts: Shared<HashMap<String, Draft>>,
    pub searches: Shared<HashMap<String, Pending>>,
    /// The ids of pi's commands that Claude Code has moved to the background.
    pub background: Shared<Vec<String>>,
    /// Set while the call that is out would deliver the run's result and end the turn.
    pub is_delivering: Shared<bool>,
}

impl Side {
    pub fn remote(&self) -> Option<Remote> {
        self.remote.lock().clone()
    }

    pub fn add_asker(&self, message: &Message) {
        let mut askers = self.askers.lock();
        if let Some(asker) = message.asker().filter(|asker| !askers.contains(asker)) {
            askers.push(asker.clone());
        }
    }

    /// Whether the run took the message.
    pub async fn steer(&self, message: &Message) -> Result<bool> {
        let Some(remote) = self.remote() else { return Ok(false) };
        let is_taken = remote.steer(message.task()?).await?;
        if is_taken {
            self.add_asker(message);
        }
        Ok(is_taken)
    }

    pub fn claim(&self) {
        self.claims.send_modify(|count| *count += 1);
    }

    pub async fn prepare(&self, call: String, input: Value) -> Result<Prepared> {
        let mut draft = self.drafts.lock().get(&call).cloned().context("The run was stopped.")?;
        let (prepared, draft) = tokio::task::spawn_blocking(move || (draft.prepare(input), draft)).await?;
        self.drafts.lock().insert(call, draft);
        Ok(prepared)
    }

    /// A call that auto mode has judged runs under another id, and is known by its input alone.
    pub async fn ran(&self, ran: Ran, host: &Host) -> Result<Option<Replaced>> {
        let Ran { call, tool, input, result, .. } = ran;
        let search = {
            let searches = self.searches.lock();
            searches
                .get(&call)
                .into_iter()
                .chain(searches.values())
                .find(|search| search.is(&tool, &input))
                .cloned()
        };
        if let Some(search) = search {
            return Ok(Some(search.result(host).await));
        }
        let drafts: Vec<_> = self.drafts.lock().values().cloned().collect();
        let restore = move || drafts.iter().try_for_each(|draft| draft.restore(&input, &result));
        tokio::task::spawn_blocking(restore).await?.map(|()| None)
    }
}
