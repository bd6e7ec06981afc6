//! What a step brings in: a task that starts a run, messages for one, or a request to leave.

use super::{Running, Stage, Turn};
use crate::claude::calls::Call;
use crate::claude::crew::{Ticket, is_assignment};
use crate::claude::handback::Handback;
use crate::claude::host::Host;
use crate::claude::messages::{self, Inbound, Message};
use crate::claude::profile;
use crate::claude::protocol::{Action, Out, Row, Seat};
use crate::claude::tools::Toolbox;
use crate::records::conversation::Conversation;
use crate::run::options::Task;
use crate::run::outcome::SEND_AGAIN;
use crate::runner::{self, Finished, Job};
use anyhow::{Result, anyhow, ensure};
use serde_json::json;
use tokio::task::JoinSet;

impl Turn {
    /// Takes in what is new. Returns whether the step is to approve a shutdown and no more.
    pub(super) async fn receive(&mut self, rows: &[Row], host: &Host) -> bool {
        let seat = self.opening.seat;
        let stored =
            if matches!(self.stage, Stage::Running(_)) { Ok(None) } else { Conversation::load(&self.key) };
        let mut inbound = messages::delivered(rows, seat);
        if matches!(self.stage, Stage::New) {
            let text = std::mem::take(&mut self.opening.text);
            inbound.splice(
                ..0,
                messages::read(&text, seat, !self.opening.is_resumed && matches!(stored, Ok(None))),
            );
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
            None if messages.first().is_some_and(|message| is_assignment(&message.text)) => {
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
}

fn joined(messages: &[Message]) -> Result<Task> {
    let mut all = Task::default();
    for message in messages {
        let Task { text, options } = message.task().map_err(|error| anyhow!("{error:#}\n{SEND_AGAIN}"))?;
        all.text = if all.text.is_empty() { text } else { format!("{}\n\n{text}", all.text) };
        all.options.update(options);
    }
    ensure!(
        !all.text.trim().is_empty(),
        "the message holds no task. Say what pi should do, besides any option lines."
    );
    Ok(all)
}
