//! What a step brings in: a task that starts a run, messages for one, or a request to leave.

use super::{Stage, Turn};
use crate::claude::calls::Call;
use crate::claude::handback::{self, Handback};
use crate::claude::host::Host;
use crate::claude::messages::{self, Inbound, Message};
use crate::claude::protocol::{AgentKind, Out, Row, action};
use crate::claude::reminders;
use crate::claude::response::Response;
use crate::engine::Finished;
use crate::records::conversation::Conversation;
use anyhow::Result;
use serde_json::json;
use std::time::Duration;
use tokio::task::spawn_blocking;

const COMMAND_WAIT: Duration = Duration::from_secs(3);

impl Turn {
    /// Takes in what is new. Returns whether the step is to approve a shutdown and no more.
    pub(super) async fn receive(&mut self, rows: &[Row], response: &mut Response<'_>, host: &Host) -> bool {
        let agent_kind = self.opening.agent_kind;
        let stored =
            if matches!(self.stage, Stage::Running(_)) { Ok(None) } else { load(self.key.clone()).await };
        let mut inbound = messages::delivered(rows, agent_kind);
        if matches!(self.stage, Stage::New) {
            let is_first_turn = !self.opening.is_resumed && matches!(stored, Ok(None));
            let opening = messages::read(&self.opening.text, agent_kind, is_first_turn).into_iter();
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
            Stage::New if self.backlog.is_empty() && !self.opening.stands_in() => {
                host.send(Out::Unreported).await;
                self.stage = Stage::HandingBack(Handback::remark(remark));
            }
            Stage::HandingBack(_) if self.backlog.is_empty() => {}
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
}

async fn load(key: String) -> Result<Option<Conversation>> {
    spawn_blocking(move || Conversation::load(&key)).await?
}

/// The step cannot wait for a long one, which may itself be waiting for this run.
async fn run_command(name: String, args: String, host: &Host) -> String {
    match tokio::time::timeout(COMMAND_WAIT, host.act(action::Command { name, args })).await {
        Ok(Ok(output)) => output,
        Ok(Err(error)) => format!("{error:#}"),
        Err(_) => "[The command's output will appear in the main conversation.]".into(),
    }
}
