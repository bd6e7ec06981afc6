//! The part of a turn that other requests reach, whether or not a step is under way.

use crate::claude::messages::Message;
use crate::claude::tools::Outstanding;
use crate::engine::RunHandle;
use crate::os::sync::Shared;
use anyhow::{Result, ensure};
use std::sync::Arc;
use tokio::sync::watch;

#[derive(Default)]
pub struct TurnHandle {
    pub run: Shared<Option<RunHandle>>,
    /// The teammates who wait for this run's answer.
    pub askers: Shared<Vec<String>>,
    pub pause: watch::Sender<bool>,
    /// How many steps and ends have asked for the turn. Whoever only attends to it then lets go.
    pub claims: watch::Sender<u64>,
    pub outstanding: Arc<Outstanding>,
}

impl TurnHandle {
    pub fn run(&self) -> Option<RunHandle> {
        self.run.lock().clone()
    }

    pub fn inform(&self, news: String) {
        if let Some(run) = self.run() {
            run.inform(news);
        }
    }

    pub fn lend(&self, loans: Vec<crate::run::brief::Loan>) {
        if let Some(run) = self.run() {
            run.lend(loans);
        }
    }

    pub fn add_asker(&self, message: &Message) {
        let mut askers = self.askers.lock();
        if let Some(asker) = message.asker().filter(|asker| !askers.contains(asker)) {
            askers.push(asker.clone());
        }
    }

    /// Whether the run took the message.
    pub async fn steer(&self, message: &Message) -> Result<bool> {
        let Some(run) = self.run() else { return Ok(false) };
        let task = message.task()?;
        ensure!(
            !task.with_conversation,
            "pi-context works only at the start of a run. Send it once pi has answered."
        );
        let is_taken = run.steer(task).await?;
        if is_taken {
            self.add_asker(message);
        }
        Ok(is_taken)
    }

    pub fn claim(&self) {
        self.claims.send_modify(|count| *count += 1);
    }
}
