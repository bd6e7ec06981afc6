//! One turn of a pi agent: a run of pi, cut into steps at its tool calls, then the hand-back.

mod intake;

use super::agents::{Agents, Side};
use super::calls::{Call, Calls};
use super::dialog;
use super::handback::{self, Handback};
use super::host::Host;
use super::messages::Message;
use super::protocol::{Opening, Step, StopReason};
use super::response::Response;
use super::tools::{Errand, PROGRESS_TOOL, Toolbox};
use crate::records::record::Record;
use crate::run::machine::Progress;
use crate::runner::{Finished, Update};
use serde_json::json;
use std::sync::Arc;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};

pub struct Turn {
    key: String,
    opening: Opening,
    side: Arc<Side>,
    agents: Arc<Agents>,
    stage: Stage,
    calls: Calls,
    /// Messages that no run has taken yet.
    backlog: Vec<Message>,
    needs_handback_tool: bool,
    context_tokens: u64,
    /// The slash command that waits for this run.
    commissioner: Option<oneshot::Sender<Finished>>,
    /// Tells that command, when dropped, that the turn is over.
    presence: Option<oneshot::Sender<()>>,
}

enum Stage {
    New,
    Running(Box<Running>),
    HandingBack(Handback),
}

struct Running {
    updates: mpsc::Receiver<Update>,
    toolbox: Toolbox,
    errands: mpsc::UnboundedReceiver<Errand>,
    tools: JoinSet<()>,
}

impl Turn {
    pub fn new(key: String, opening: Opening, side: Arc<Side>, agents: Arc<Agents>) -> Self {
        let (calls, backlog) = (Calls::default(), vec![]);
        Self {
            key,
            opening,
            side,
            agents,
            stage: Stage::New,
            calls,
            backlog,
            needs_handback_tool: false,
            context_tokens: 0,
            commissioner: None,
            presence: None,
        }
    }

    pub async fn step(&mut self, Step { rows, results, .. }: Step, host: &Host) {
        self.side.pause.send_replace(false);
        self.needs_handback_tool |= handback::is_demanded(&rows);
        let mut response = Response::new(host);
        let is_leaving = self.receive(&rows, host).await;
        // After the messages: with its results pi may go straight on to its next request.
        self.calls.settle(&rows, results);
        let stop =
            if is_leaving { Some(StopReason::ToolUse) } else { self.respond(&mut response, host).await };
        if let Some(stop) = stop {
            self.calls.send(&mut response).await;
            response.stop(stop, &self.opening.model, self.context_tokens).await;
        }
    }

    async fn respond(&mut self, response: &mut Response<'_>, host: &Host) -> Option<StopReason> {
        if let Some(stop) = self.stream(response, host).await {
            return Some(stop);
        }
        let Stage::HandingBack(handback) = &mut self.stage else { return None };
        handback.advance(&self.opening, self.needs_handback_tool, &mut self.calls, response, host).await
    }

    /// Passes the run on to the host until it needs tool calls, or, with `None`, until it has finished.
    async fn stream(&mut self, response: &mut Response<'_>, host: &Host) -> Option<StopReason> {
        // The step stays open while the hook acts for it.
        let mut actions = JoinSet::new();
        let mut pause = self.side.pause.subscribe();
        while let Stage::Running(running) = &mut self.stage {
            let deadline = self.calls.deadline().filter(|_| actions.is_empty());
            if deadline.is_some() && self.calls.is_complete() {
                return Some(StopReason::ToolUse);
            }
            let update = tokio::select! {
                biased;
                () = host.gone() => {
                    self.side.remote().into_iter().for_each(|remote| remote.cancel("it was stopped in Claude Code."));
                    self.drain(host).await;
                    return None;
                }
                true = async { pause.wait_for(|is_asked| *is_asked).await.is_ok() }, if actions.is_empty() => {
                    self.calls.add(Call::new(PROGRESS_TOOL, json!({}), "").0);
                    return Some(StopReason::ToolUse);
                }
                Some(errand) = running.errands.recv() => {
                    match errand {
                        Errand::Call(call) => self.calls.add(call),
                        Errand::WithHost(errand) => drop(actions.spawn(errand(host.clone()))),
                    }
                    continue;
                }
                Some(_) = actions.join_next() => continue,
                Some(_) = running.tools.join_next() => continue,
                update = running.updates.recv() => update,
                () = sleep_until(deadline.unwrap_or_else(Instant::now)), if deadline.is_some() => {
                    return Some(StopReason::ToolUse);
                }
            };
            let host = host.clone();
            match update {
                Some(Update::Progress(progress)) => self.show(progress, response).await,
                Some(Update::Snapshot(record)) => self.display(&record, &host).await,
                Some(Update::Tool(request)) => {
                    drop(running.tools.spawn(running.toolbox.clone().serve(request, host.context)))
                }
                Some(Update::Dialog(dialog, reply)) => drop(actions.spawn(async move {
                    dialog::put(&dialog, &host).await.map(|answer| reply.send(answer));
                })),
                Some(Update::Screen(paths, reply)) => drop(actions.spawn(async move {
                    let _ = host.unreadable(paths).await.map(|denied| reply.send(denied));
                })),
                Some(Update::Finished(finished)) => self.finish(&finished, &host).await,
                None => self.finish(&Finished::lost(), &host).await,
            }
        }
        None
    }

    async fn show(&mut self, progress: Progress, response: &mut Response<'_>) {
        match progress {
            Progress::Text(text) => response.text(text).await,
            Progress::Thinking(text) => response.thinking(text).await,
            Progress::Notice(notice) => response.paragraph(format!("[pi: {notice}]")).await,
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
        let display =
            self.agents.board.lock().update(self.opening.label.as_deref().unwrap_or(&record.agent), record);
        host.send(display).await;
    }

    async fn finish(&mut self, finished: &Finished, host: &Host) {
        *self.side.remote.lock() = None;
        self.calls.discard();
        if let Some(record) = &finished.record {
            self.display(record, host).await;
        }
        let askers = std::mem::take(&mut *self.side.askers.lock());
        self.stage = Stage::HandingBack(match self.commissioner.take() {
            Some(command) => {
                let _ = command.send(finished.clone());
                Handback::of_taken(finished)
            }
            None => Handback::new(finished, askers),
        });
    }

    /// Waits for a run that has been told to stop.
    pub async fn drain(&mut self, host: &Host) {
        while let Stage::Running(running) = &mut self.stage {
            match running.updates.recv().await {
                Some(Update::Finished(finished)) => self.finish(&finished, host).await,
                Some(_) => {}
                None => return,
            }
        }
    }
}
