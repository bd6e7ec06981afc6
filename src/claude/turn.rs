//! One turn of a pi agent: a run of pi, cut into steps at its tool calls, then the hand-back.

use super::agents::{Agents, Side};
use super::calls::{Call, Calls};
use super::crew::{ASSIGNMENT_MARK, Ticket};
use super::handback::{self, Handback};
use super::host::Host;
use super::messages::{self, Inbound, Message};
use super::protocol::{Action, Opening, Out, Row, Seat, Step, StopReason};
use super::response::Response;
use super::tools::{Errand, PROGRESS_TOOL, Toolbox};
use super::{dialog, profile};
use crate::records::conversation::Conversation;
use crate::records::record::Record;
use crate::run::machine::Progress;
use crate::run::options::Task;
use crate::runner::{self, Finished, Job, Update};
use anyhow::{Result, ensure};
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

    /// Takes in what is new. Returns whether the step is to approve a shutdown and no more.
    async fn receive(&mut self, rows: &[Row], host: &Host) -> bool {
        let seat = self.opening.seat;
        let stored =
            if matches!(self.stage, Stage::Running(_)) { Ok(None) } else { Conversation::load(&self.key) };
        let mut inbound = messages::delivered(rows, seat);
        if matches!(self.stage, Stage::New) {
            let text = std::mem::take(&mut self.opening.text);
            inbound.splice(..0, messages::read(&text, seat, matches!(stored, Ok(None))));
        }
        for inbound in inbound {
            match inbound {
                Inbound::Message(message) => self.backlog.push(message),
                Inbound::Shutdown { from, request_id } => {
                    return self.approve_shutdown(from, request_id, host).await;
                }
            }
        }
        match &self.stage {
            Stage::Running(_) => self.update_run(rows).await,
            Stage::New if self.backlog.is_empty() => {
                host.send(Out::Unreported).await;
                self.stage = Stage::HandingBack(Handback::remark("[nothing new for pi]"));
            }
            _ if self.backlog.is_empty() => {}
            _ => match self.start(stored, rows, host).await {
                Ok(running) => self.stage = Stage::Running(Box::new(running)),
                Err(error) => self.finish(&Finished::refused(&error), host).await,
            },
        }
        false
    }

    async fn approve_shutdown(&mut self, to: String, request_id: String, host: &Host) -> bool {
        self.side.remote().into_iter().for_each(|remote| remote.cancel("the team shut the agent down."));
        self.drain(host).await;
        self.backlog.clear();
        self.stage = Stage::HandingBack(Handback::remark("[shutting down]"));
        let message = json!({ "type": "shutdown_response", "request_id": request_id, "approve": true });
        let approval = json!({ "to": to, "message": message });
        let action = match self.opening.seat {
            Seat::Main => Action::ApproveShutdown { to, request_id },
            _ if host.allows("SendMessage", approval.clone()).await => {
                self.calls.add(Call::new("SendMessage", approval, "").0);
                return true;
            }
            // Auto mode would ask the user about the approval. Ending the agent needs none.
            _ => {
                let name = self.opening.label.as_deref().unwrap_or(&self.key);
                let _ = host
                    .act(Action::Tell { text: format!("Teammate {name} has shut down, as asked.") })
                    .await;
                Action::StopTask { id: self.key.clone() }
            }
        };
        let _ = host.act(action).await;
        false
    }

    async fn update_run(&mut self, rows: &[Row]) {
        let Some(remote) = self.side.remote() else { return };
        profile::added_context(rows).for_each(|context| remote.inform(context));
        if profile::plan_mode(rows) == Some(true) && self.opening.seat != Seat::Main {
            remote.make_read_only();
        }
        for message in std::mem::take(&mut self.backlog) {
            let refusal = match self.side.steer(&message).await {
                Ok(true) => continue,
                Ok(false) => {
                    self.backlog.push(message);
                    continue;
                }
                Err(refusal) => refusal,
            };
            remote.note(format!("pi did not get a message: {refusal:#}"));
        }
    }

    async fn start(
        &mut self,
        stored: Result<Option<Conversation>>,
        rows: &[Row],
        host: &Host,
    ) -> Result<Running> {
        let (messages, context, opening) = (std::mem::take(&mut self.backlog), &host.context, &self.opening);
        messages.iter().for_each(|message| self.side.add_asker(message));
        let ticket = messages.first().and_then(|message| self.agents.tickets.lock().remove(&message.text));
        let (mut task, stored, check, held) = match ticket {
            Some(Ticket { assignment, remote, finished, presence }) => {
                host.send(Out::Unreported).await;
                (self.commissioner, self.presence) = (Some(finished), Some(presence));
                let earlier = assignment.earlier_conversation();
                (assignment.task, earlier, assignment.check, Some(remote))
            }
            // Its prompt is only the task's first words, and nobody waits for the result.
            None if messages.first().is_some_and(|message| message.text.contains(ASSIGNMENT_MARK)) => {
                host.send(Out::Unreported).await;
                anyhow::bail!("the command that started this agent was interrupted.");
            }
            None => (joined(&messages)?, stored, None, None),
        };
        profile::added_context(rows).for_each(|context| task.text.extend(["\n\n", &context]));
        let mut conversation = match stored? {
            Some(conversation) => conversation,
            None => profile::begin(&self.key, opening, host).await?,
        };
        (conversation.key, conversation.kept_with) = (self.key.clone(), Some(opening.transcript.clone()));
        profile::absorb(&mut conversation.brief, rows);
        if messages.iter().any(|message| message.teammate.is_some()) {
            profile::join_team(&mut conversation.brief);
        }
        let plan_mode =
            profile::plan_mode(rows).or((opening.permission_mode.as_deref() == Some("plan")).then_some(true));
        match opening.seat {
            // The user who is typing here can leave plan mode again.
            Seat::Main => {
                conversation.brief.is_planning = plan_mode.unwrap_or(conversation.brief.is_planning)
            }
            _ => task.options.read_only |= plan_mode == Some(true),
        }
        // The main loop's directory drifts with every `cd`; pi's stays.
        let stays = opening.seat == Seat::Main
            && conversation.cwd.starts_with(&context.project)
            && conversation.cwd.is_dir();
        let cwd = if stays { conversation.cwd.clone() } else { context.cwd.clone() };
        let moved = (conversation.cwd != cwd).then(|| conversation.cwd.display().to_string());
        if let Some(old) = &moved {
            task.text += &format!("\n\n[Your working directory is now {}, no longer {old}.]", cwd.display());
        }
        let (toolbox, errands) =
            Toolbox::new(&cwd, opening.seat, &conversation.brief, &self.side, &self.agents);
        let (launch, project, settings) =
            (host.launch(&cwd), context.project.clone(), context.settings.run.clone());
        let agent = opening.agent_type.clone().unwrap_or_else(|| "pi".into());
        let job = Job { task, conversation, launch, project, agent, settings, check };
        let (remote, updates) = runner::start(job, &self.agents.pool);
        moved.into_iter().for_each(|old| {
            remote.note(format!("pi kept its history but now works in {}, not {old}", cwd.display()))
        });
        held.iter().chain([&self.side.remote]).for_each(|slot| *slot.lock() = Some(remote.clone()));
        Ok(Running { updates, toolbox, errands, tools: JoinSet::new() })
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

fn joined(messages: &[Message]) -> Result<Task> {
    let mut all = Task::default();
    for message in messages {
        let Task { text, options } = message.task()?;
        all.text = if all.text.is_empty() { text } else { format!("{}\n\n{text}", all.text) };
        all.options.update(options);
    }
    ensure!(
        !all.text.trim().is_empty(),
        "the message holds no task. Say what pi should do, besides any option lines."
    );
    Ok(all)
}
