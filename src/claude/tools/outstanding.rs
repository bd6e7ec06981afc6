//! What is known of a turn's calls while Claude Code has them.

use super::draft::Draft;
use super::search::Pending;
use crate::claude::host::Host;
use crate::claude::protocol::{Prepared, Ran, Replaced};
use crate::os::sync::Shared;
use anyhow::{Context, Result};
use serde_json::Value;
use std::collections::HashMap;

#[derive(Default)]
pub struct Outstanding {
    /// The changes and the searches that are out, by call id.
    pub drafts: Shared<HashMap<String, Draft>>,
    pub searches: Shared<HashMap<String, Pending>>,
    /// The ids of pi's commands that Claude Code has moved to the background.
    pub background: Shared<Vec<String>>,
    /// Set while the call that is out would deliver the run's result and end the turn.
    pub is_delivering: Shared<bool>,
}

impl Outstanding {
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
