//! The end of a turn's run, whether it comes in a step, between two, or with the turn's own end.

use super::{Stage, Turn};
use crate::claude::handback::Handback;
use crate::claude::host::Host;
use crate::claude::protocol::action;
use crate::engine::{Finished, Update};
use std::time::Duration;

/// How long a run whose step has gone waits to hear why.
const EXPLANATION_WAIT: Duration = Duration::from_secs(1);

impl Turn {
    pub(super) async fn finish(&mut self, mut finished: Finished, host: &Host) {
        *self.handle.run.lock() = None;
        self.calls.discard();
        if let Some(record) = &finished.record {
            self.display(record, host).await;
        }
        self.end_background_commands(host).await;
        for (model, usage) in self.finished.take().map(|earlier| earlier.outcome.usage).unwrap_or_default() {
            *finished.outcome.usage.entry(model).or_default() += usage;
        }
        self.answered = std::mem::take(&mut *self.handle.askers.lock());
        self.stage = Stage::HandingBack(match self.commission {
            Some(_) => Handback::of_taken(&finished),
            None => Handback::new(&finished, self.answered.clone()),
        });
        self.finished = Some(finished);
    }

    /// An agent with a command in the background would never end, and its parent would wait.
    async fn end_background_commands(&self, host: &Host) {
        if host.is_gone() {
            return;
        }
        let tasks = std::mem::take(&mut *self.handle.outstanding.background.lock());
        for id in tasks {
            // It fails for a command that has ended by itself.
            let _ = host.act(action::StopTask { id }).await;
        }
    }

    /// Listens between two steps, until `claimed`. Returns whether the run has ended.
    pub async fn attend(&mut self, claimed: impl Future<Output = ()>, host: &Host) -> bool {
        let mut claimed = std::pin::pin!(claimed);
        while let Stage::Running(running) = &mut self.stage {
            let update = tokio::select! {
                () = &mut claimed => return false,
                () = host.gone() => return false,
                update = running.updates.next() => update,
            };
            match update {
                Update::Snapshot(record) => self.display(&record, host).await,
                Update::Finished(finished) => self.finish(*finished, host).await,
                update => running.held.push_back(update),
            }
        }
        self.was_left_running
    }

    /// The step has gone. The hook says next whether it was stopped or killed, unless Claude Code is exiting.
    pub(super) async fn abandon(&mut self, host: &Host) {
        let Some(run) = self.handle.run() else { return };
        let unexplained = tokio::spawn(async move {
            tokio::time::sleep(EXPLANATION_WAIT).await;
            run.cancel("it was stopped in Claude Code.");
        });
        self.drain(host).await;
        unexplained.abort();
    }

    /// Waits for a run that has been told to stop.
    pub(super) async fn drain(&mut self, host: &Host) {
        while let Stage::Running(running) = &mut self.stage {
            if let Update::Finished(finished) = running.updates.next().await {
                self.finish(*finished, host).await;
            }
        }
    }

    /// Returns the turn's last run, unless a slash command takes it.
    pub async fn end(&mut self, host: &Host) -> Option<Finished> {
        self.drain(host).await;
        self.end_background_commands(host).await;
        let finished = self.finished.take()?;
        match self.commission.take() {
            Some(commission) => commission.finished.send(finished).err(),
            None => Some(finished),
        }
    }
}
