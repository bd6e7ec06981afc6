//! One turn of a pi agent: a run of pi, cut into steps at its tool calls, then the hand-back.

mod ending;
mod handle;
mod history;
mod intake;
mod start;
#[cfg(test)]
mod tests;

pub use handle::TurnHandle;

use super::calls::{Call, Calls};
use super::dialog;
use super::handback::{self, Handback};
use super::host::Host;
use super::messages::Message;
use super::protocol::{Opening, Out, Step, StopReason};
use super::reminders;
use super::response::Response;
use super::session::Session;
use super::tools::{Errand, PROGRESS_TOOL, Toolbox};
use super::verdicts::judging;
use crate::engine::{Finished, Update, Updates};
use crate::os::threads::apart;
use crate::records::record::Record;
use crate::run::machine::{Check, Progress};
use serde_json::json;
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until};

pub struct Turn {
    key: String,
    opening: Opening,
    handle: Arc<TurnHandle>,
    session: Arc<Session>,
    stage: Stage,
    calls: Calls,
    /// Messages that no run has taken yet.
    backlog: Vec<Message>,
    needs_handback_tool: bool,
    context_tokens: u64,
    has_noted_unjudged: bool,
    /// The last step ended on calls of the run's, as against those of its hand-back.
    was_left_running: bool,
    /// The slash command that waits for this turn.
    commission: Option<Commission>,
    /// The turn's latest run to have ended. A Stop hook can send pi back for another.
    finished: Option<Finished>,
    /// The teammates who got that run's report.
    answered: Vec<String>,
}

struct Commission {
    finished: oneshot::Sender<Finished>,
    check: Option<Check>,
}

enum Stage {
    New,
    Running(Box<Running>),
    HandingBack(Handback),
}

struct Running {
    updates: Updates,
    /// Updates that came between two steps.
    held: VecDeque<Update>,
    toolbox: Toolbox,
    errands: mpsc::UnboundedReceiver<Errand>,
    tools: JoinSet<anyhow::Result<String>>,
}

/// Claude Code pays for each chunk. Text that comes during the pause is merged into the next.
async fn paced(sending: impl Future<Output = ()>) {
    sending.await;
    sleep(Duration::from_millis(1)).await;
}

async fn held_or_next(held: &mut VecDeque<Update>, updates: &mut Updates) -> Update {
    match held.pop_front() {
        Some(update) => update,
        None => updates.next().await,
    }
}

impl Turn {
    pub fn new(key: String, opening: Opening, handle: Arc<TurnHandle>, session: Arc<Session>) -> Self {
        Self {
            key,
            opening,
            handle,
            session,
            stage: Stage::New,
            calls: Calls::default(),
            backlog: vec![],
            needs_handback_tool: false,
            context_tokens: 0,
            has_noted_unjudged: false,
            was_left_running: false,
            commission: None,
            finished: None,
            answered: vec![],
        }
    }

    pub async fn step(&mut self, step: Step, host: &Host) {
        self.handle.pause.send_replace(false);
        self.account_for_verdicts(&step);
        host.send(Out::Judging { judging: judging(&self.opening, &host.context.settings) }).await;
        let Step { mut rows, results, last_message, .. } = step;
        rows.extend(reminders::in_message(&last_message.unwrap_or_default(), &rows));
        self.needs_handback_tool |= handback::is_demanded(&rows);
        let mut response = Response::new(host);
        let is_leaving = self.receive(&rows, &mut response, host).await;
        // After the messages: with its results pi may go straight on to its next request.
        self.calls.settle(&rows, results);
        let stop =
            if is_leaving { Some(StopReason::ToolUse) } else { self.respond(&mut response, host).await };
        self.was_left_running = matches!(self.stage, Stage::Running(_));
        if let Some(stop) = stop {
            self.calls.send(&mut response).await;
            response.stop(stop, &self.opening.model, self.context_tokens).await;
        }
    }

    fn account_for_verdicts(&mut self, step: &Step) {
        let Some(run) = self.handle.run() else { return };
        if step.verdicts > 0 {
            run.count_verdicts(step.verdicts);
        }
        if step.was_unjudged && !std::mem::replace(&mut self.has_noted_unjudged, true) {
            run.note("auto mode cannot judge this agent's calls here. /pi:setup has the fix".into());
        }
    }

    async fn respond(&mut self, response: &mut Response<'_>, host: &Host) -> Option<StopReason> {
        if let Some(stop) = self.stream(response, host).await {
            return Some(stop);
        }
        let Stage::HandingBack(handback) = &mut self.stage else { return None };
        handback
            .advance(&self.key, &self.opening, self.needs_handback_tool, &mut self.calls, response, host)
            .await
    }

    /// Passes the run on to the host until it needs tool calls, or, with `None`, until it has finished.
    async fn stream(&mut self, response: &mut Response<'_>, host: &Host) -> Option<StopReason> {
        // The step stays open while the hook acts for it.
        let mut actions = JoinSet::new();
        let mut pause = self.handle.pause.subscribe();
        while let Stage::Running(running) = &mut self.stage {
            let deadline = self.calls.deadline().filter(|_| actions.is_empty());
            if deadline.is_some() && self.calls.is_complete() {
                return Some(StopReason::ToolUse);
            }
            let may_pause = actions.is_empty() && self.calls.can_send();
            let update = tokio::select! {
                biased;
                () = host.gone() => {
                    self.abandon(host).await;
                    return None;
                }
                true = async { pause.wait_for(|is_asked| *is_asked).await.is_ok() }, if may_pause => {
                    self.calls.add(Call::new(PROGRESS_TOOL, json!({}), "").0);
                    return Some(StopReason::ToolUse);
                }
                Some(errand) = running.errands.recv() => {
                    match errand {
                        Errand::Call(call) => self.calls.add(call),
                        Errand::Inform(news) => self.handle.inform(news),
                        Errand::Lend(loans) => self.handle.lend(loans),
                        Errand::WithHost(errand) => drop(actions.spawn(errand(host.clone()))),
                    }
                    continue;
                }
                Some(_) = actions.join_next() => continue,
                Some(served) = running.tools.join_next() => {
                    self.calls.served(&served.ok().and_then(Result::ok).unwrap_or_default());
                    continue;
                }
                update = held_or_next(&mut running.held, &mut running.updates) => update,
                () = sleep_until(deadline.unwrap_or_else(Instant::now)), if deadline.is_some() => {
                    return Some(StopReason::ToolUse);
                }
            };
            let host = host.clone();
            match update {
                Update::Progress(progress) => self.show(progress, response).await,
                Update::Snapshot(record) => self.display(&record, &host).await,
                Update::Tool(request) => {
                    self.calls.arrive(&request.call);
                    running.tools.spawn(apart(running.toolbox.clone().serve(request, host.context)));
                }
                Update::Dialog(dialog, reply) => drop(actions.spawn(async move {
                    dialog::put(&dialog, &host).await.map(|answer| reply.send(answer));
                })),
                Update::Screen(paths, reply) => drop(actions.spawn(async move {
                    let _ = host.unreadable(paths).await.map(|denied| reply.send(denied));
                })),
                Update::Finished(finished) => self.finish(*finished, &host).await,
            }
        }
        None
    }

    async fn show(&mut self, progress: Progress, response: &mut Response<'_>) {
        match progress {
            Progress::Text(text) => paced(response.text(text)).await,
            Progress::Thinking(text) => paced(response.thinking(text)).await,
            // Claude Code shows a line only once it has ended.
            Progress::Notice(notice) => response.paragraph(format!("[pi: {notice}]\n")).await,
            Progress::Replied { calls, context_tokens } => {
                response.end_block();
                self.calls.expect(calls);
                self.context_tokens = context_tokens;
            }
            Progress::ToolEnded { call } => self.calls.ended(&call),
            Progress::ToolStarted(_) => {}
        }
    }

    async fn display(&self, record: &Record, host: &Host) {
        let display = self
            .session
            .status_line
            .lock()
            .update(self.opening.label.as_deref().unwrap_or(&record.agent), record);
        host.send(display).await;
    }
}
