//! What a step brings in: a task that starts a run, messages for one, or a request to leave.

use super::{Commission, Running, Stage, Turn};
use crate::claude::calls::Call;
use crate::claude::executor::split_assignment;
use crate::claude::handback::{self, Handback};
use crate::claude::host::Host;
use crate::claude::messages::{self, Inbound, Message};
use crate::claude::profile;
use crate::claude::protocol::{AgentKind, Out, Row, action};
use crate::claude::reminders;
use crate::claude::response::Response;
use crate::claude::tools::Toolbox;
use crate::engine::membership::Membership;
use crate::engine::{self, Finished, Job};
use crate::records::conversation::Conversation;
use crate::records::store::project_of;
use crate::run::options::Task;
use crate::run::outcome::SEND_AGAIN;
use anyhow::{Context, Result, anyhow, ensure};
use serde_json::json;
use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::time::Duration;
use tokio::task::JoinSet;

const COMMAND_WAIT: Duration = Duration::from_secs(3);

impl Turn {
    /// Takes in what is new. Returns whether the step is to approve a shutdown and no more.
    pub(super) async fn receive(&mut self, rows: &[Row], response: &mut Response<'_>, host: &Host) -> bool {
        let agent_kind = self.opening.agent_kind;
        let stored =
            if matches!(self.stage, Stage::Running(_)) { Ok(None) } else { Conversation::load(&self.key) };
        let mut inbound = messages::delivered(rows, agent_kind);
        if matches!(self.stage, Stage::New) {
            let text = std::mem::take(&mut self.opening.text);
            let is_first_turn = !self.opening.is_resumed && matches!(stored, Ok(None));
            let opening = messages::read(&text, agent_kind, is_first_turn).into_iter();
            inbound.splice(..0, opening.map(|inbound| inbound.typed_if(self.opening.is_typed)));
        }
        let mut remark = "[nothing new for pi]";
        for inbound in inbound {
            match inbound {
                Inbound::Message(message) => self.backlog.push(message),
                Inbound::Command { name, args } => {
                    response.paragraph(run_command(name, args, host).await).await;
                    remark = "[pi was not asked]";
                }
                Inbound::Shutdown { from, request_id } => {
                    return self.approve_shutdown(from, request_id, host).await;
                }
            }
        }
        self.take_objection(rows);
        match &self.stage {
            Stage::Running(_) => self.update_run(rows).await,
            Stage::New if self.backlog.is_empty() => {
                host.send(Out::Unreported).await;
                self.stage = Stage::HandingBack(Handback::remark(remark));
            }
            _ if self.backlog.is_empty() => {}
            _ => match self.start(stored, rows, host).await {
                Ok(running) => self.stage = Stage::Running(Box::new(running)),
                Err(error) => self.finish(Finished::refused(&error), host).await,
            },
        }
        false
    }

    /// A Stop hook has turned pi's answer back. Whoever got that answer gets the next one too.
    fn take_objection(&mut self, rows: &[Row]) {
        let has_answered = self.finished.as_ref().is_some_and(|finished| finished.outcome.cause().is_none());
        if has_answered
            && matches!(self.stage, Stage::HandingBack(_))
            && let Some(text) = handback::objection(rows)
        {
            self.handle.askers.lock().clone_from(&self.answered);
            self.backlog.push(Message::from_hook(text));
        }
    }

    async fn approve_shutdown(&mut self, to: String, request_id: String, host: &Host) -> bool {
        if let Some(run) = self.handle.run() {
            run.cancel("the team shut the agent down.");
        }
        self.drain(host).await;
        self.backlog.clear();
        self.stage = Stage::HandingBack(Handback::remark("[shutting down]"));
        let message = json!({ "type": "shutdown_response", "request_id": request_id, "approve": true });
        let approval = json!({ "to": to, "message": message });
        let approved = match self.opening.agent_kind {
            AgentKind::Main => host.act(action::ApproveShutdown { to, request_id }).await,
            _ if host.allows("SendMessage", approval.clone()).await => {
                self.calls.add(Call::new("SendMessage", approval, "").0);
                return true;
            }
            // Auto mode would ask the user about the approval. Ending the agent needs none.
            _ => {
                let name = self.opening.label.as_deref().unwrap_or(&self.key);
                let _ = host
                    .act(action::Tell { text: format!("Teammate {name} has shut down, as asked.") })
                    .await;
                host.act(action::StopTask { id: self.key.clone() }).await
            }
        };
        if let Err(error) = approved {
            self.stage =
                Stage::HandingBack(Handback::remark(&format!("[pi could not shut down: {error:#}]")));
        }
        false
    }

    async fn update_run(&mut self, rows: &[Row]) {
        let Some(run) = self.handle.run() else { return };
        let background = self.handle.outstanding.background.lock().clone();
        for context in reminders::added_context(rows).chain(reminders::task_notices(rows, &background)) {
            run.inform(context);
        }
        if reminders::plan_mode(rows) == Some(true) && self.opening.agent_kind != AgentKind::Main {
            run.make_read_only();
        }
        for message in std::mem::take(&mut self.backlog) {
            let refusal = match self.handle.steer(&message).await {
                Ok(true) => continue,
                Ok(false) => {
                    self.backlog.push(message);
                    continue;
                }
                Err(refusal) => refusal,
            };
            run.note(format!("pi did not get a message: {refusal:#}"));
        }
    }

    async fn start(
        &mut self,
        stored: Result<Option<Conversation>>,
        rows: &[Row],
        host: &Host,
    ) -> Result<Running> {
        let (messages, context, opening) = (std::mem::take(&mut self.backlog), &host.context, &self.opening);
        messages.iter().for_each(|message| self.handle.add_asker(message));
        let assigned = messages.first().and_then(|message| split_assignment(&message.text));
        let mut membership = Membership::default();
        let (mut task, stored, held) = match assigned {
            Some((text, id)) => {
                host.send(Out::Unreported).await;
                let ticket = self.session.tickets.lock().remove(id);
                let ticket = ticket.context("the command that started this agent was interrupted.")?;
                let assignment = ticket.assignment;
                self.commission = Some(Commission { finished: ticket.finished, check: assignment.check });
                let earlier = assignment.earlier_conversation();
                membership = assignment.membership;
                (Task { text: text.into(), ..assignment.task }, earlier, Some(ticket.run))
            }
            None => (joined(&messages)?, stored, None),
        };
        let check = self.commission.as_ref().and_then(|commission| commission.check);
        reminders::added_context(rows).for_each(|context| task.text.extend(["\n\n", &context]));
        let mut conversation = match stored? {
            Some(conversation) => conversation,
            None => profile::begin(&self.key, opening, host).await?,
        };
        (conversation.key, conversation.kept_with) = (self.key.clone(), Some(opening.transcript.clone()));
        profile::absorb(&mut conversation.brief, rows);
        if messages.iter().any(|message| message.teammate.is_some()) {
            profile::join_team(&mut conversation.brief);
        }
        let plan_mode = reminders::plan_mode(rows)
            .or((opening.permission_mode.as_deref() == Some("plan")).then_some(true));
        match opening.agent_kind {
            // The user who is typing here can leave plan mode again.
            AgentKind::Main => {
                conversation.brief.is_planning = plan_mode.unwrap_or(conversation.brief.is_planning)
            }
            _ => task.options.read_only |= plan_mode == Some(true),
        }
        let cwd = working_directory(&conversation.cwd, &context.cwd);
        let moved = (conversation.cwd != cwd).then(|| conversation.cwd.display().to_string());
        if let Some(old) = &moved {
            task.text += &format!("\n\n[Your working directory is now {}, no longer {old}.]", cwd.display());
        }
        let job = Job {
            task,
            conversation,
            launch: host.launch(&cwd),
            project: context.project.clone(),
            agent: opening.agent_type.clone().unwrap_or_else(|| "pi".into()),
            settings: context.settings.run.clone(),
            check,
            membership,
        };
        let (toolbox, errands) =
            Toolbox::new(&job, opening.agent_kind, self.handle.outstanding.clone(), context.clone());
        let (run, updates) = engine::start(job, &self.session.pool);
        moved.into_iter().for_each(|old| {
            run.note(format!("pi kept its history but now works in {}, not {old}", cwd.display()))
        });
        held.iter().chain([&self.handle.run]).for_each(|slot| *slot.lock() = Some(run.clone()));
        Ok(Running { updates, held: VecDeque::new(), toolbox, errands, tools: JoinSet::new() })
    }
}

/// The step cannot wait for a long one, which may itself be waiting for this run.
async fn run_command(name: String, args: String, host: &Host) -> String {
    match tokio::time::timeout(COMMAND_WAIT, host.act(action::Command { name, args })).await {
        Ok(Ok(output)) => output,
        Ok(Err(error)) => format!("{error:#}"),
        Err(_) => "[The command's output will appear in the main conversation.]".into(),
    }
}

/// Claude Code's directory drifts with every `cd`. pi's stays, while it is there and in the same checkout.
fn working_directory(own: &Path, hosts: &Path) -> PathBuf {
    let checkout = project_of(own);
    let is_same_checkout = checkout == project_of(hosts) || !checkout.join(".git").exists();
    if own.is_dir() && is_same_checkout { own.into() } else { hosts.into() }
}

fn joined(messages: &[Message]) -> Result<Task> {
    let mut all = Task::default();
    for message in messages {
        let Task { text, options, with_conversation } =
            message.task().map_err(|error| anyhow!("{error:#}\n{SEND_AGAIN}"))?;
        all.text = if all.text.is_empty() { text } else { format!("{}\n\n{text}", all.text) };
        all.options.update(options);
        all.with_conversation |= with_conversation;
    }
    ensure!(
        !all.text.trim().is_empty(),
        "the message holds no task. Say what pi should do, besides any option lines."
    );
    Ok(all)
}
