//! The driver's answers to our pi extension.

use super::Driver;
use crate::engine::{Answer, ToolRequest, Update};
use crate::pi::config;
use crate::pi::link::{Ask, Asked, Delivery, Offer};
use crate::pi::operation::Operation;
use crate::run::brief::ContextFile;
use anyhow::{Result, anyhow};
use tokio::sync::oneshot;

impl Driver {
    pub(super) fn answer(&mut self, Asked { id, ask }: Asked) {
        let Some(attached) = self.stage.attached() else { return };
        let replies = attached.lease.pi.replies().clone();
        match ask {
            Ask::Ready { .. } => replies.send(id, Ok(false)),
            _ if !self.run.is_working() => replies.send(id, Err::<(), _>(anyhow!("The run was stopped."))),
            Ask::Prompt { tools, session_file, .. } => match self.set_up(&tools, session_file) {
                Ok(setup) => replies.send(id, Ok(setup)),
                Err(error) => self.refuse_prompt(&error),
            },
            Ask::Instructions { files } => self.instruct(files, Answer { id, replies }),
            Ask::Offer { tools } => {
                let conversation = &self.job.conversation;
                let allows_foreign = conversation.brief.allows_foreign(conversation.options.read_only);
                replies.send(id, Ok(Offer { tools: self.corrected_offer(&tools), allows_foreign }));
            }
            Ask::Retry { retry_after } => {
                replies.send(id, Ok(self.wait_before_retry(retry_after.as_deref()).as_millis() as u64));
            }
            Ask::Tool { call, operation } => {
                let answer = Answer { id, replies };
                match self.permit(operation) {
                    Ok(operation) => self.outbox.push(Update::Tool(ToolRequest { call, operation, answer })),
                    Err(refusal) => answer.send(Err(refusal)),
                }
            }
            Ask::TurnEnd { tools } => match self.delivery(&tools) {
                Ok(delivery) => replies.send(id, Ok(delivery)),
                Err(error) => self.fail(format!("{error:#}")),
            },
        }
    }

    /// Gives the operation back as the host names it.
    fn permit(&self, mut operation: Operation) -> Result<Operation> {
        let conversation = &self.job.conversation;
        if let Operation::Lent { name, .. } = &mut operation
            && let Some(loan) = conversation.brief.loan(name)
        {
            name.clone_from(&loan.tool.name);
        }
        let is_foreign = matches!(operation, Operation::Foreign { .. });
        conversation.brief.permit(operation.tool(), is_foreign, conversation.options.read_only)?;
        if let Some(confinement) = &self.job.membership.confinement {
            confinement.permit(&operation, &self.job.launch.cwd, &self.job.launch.environment)?;
        }
        Ok(operation)
    }

    fn delivery(&mut self, active: &[String]) -> Result<Delivery> {
        let mut delivery = Delivery::default();
        if self.selection.is_outdated {
            delivery.setup = Some(self.set_up(active, None)?);
        } else {
            delivery.tools = self.corrected_offer(active);
        }
        (delivery.messages, delivery.resume) = self.run.take_messages();
        Ok(delivery)
    }

    /// The tools to offer in place of `active`, if the agent may not use one of those.
    fn corrected_offer(&self, active: &[String]) -> Option<Vec<String>> {
        let conversation = &self.job.conversation;
        let offer = conversation.brief.offer(active, conversation.options.read_only);
        active.iter().any(|tool| !offer.contains(tool)).then_some(offer)
    }

    fn instruct(&mut self, files: Vec<ContextFile>, Answer { id, replies }: Answer) {
        let agent_dir = config::agent_dir(&self.job.launch.environment);
        let mut instructions = self.job.conversation.brief.instructions(files, &agent_dir);
        if instructions.files.is_empty() {
            return replies.send(id, Ok(instructions));
        }
        let paths = instructions.files.iter().map(|file| file.path.clone()).collect();
        let (reply, denied) = oneshot::channel();
        self.outbox.push(Update::Screen(paths, reply));
        tokio::spawn(async move {
            match denied.await {
                Ok(denied) => instructions.files.retain(|file| !denied.contains(&file.path)),
                Err(_) => instructions.files.clear(),
            }
            replies.send(id, Ok(instructions));
        });
    }
}
