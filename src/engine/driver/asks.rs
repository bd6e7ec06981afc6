//! The driver's answers to our pi extension.

use super::{Driver, SAVE_INTERVAL};
use crate::engine::{Answer, ToolRequest, Update};
use crate::pi::config;
use crate::pi::launch::Launch;
use crate::pi::link::{Ask, Asked, Delivery, Offer, Setup};
use crate::pi::operation::Operation;
use crate::run::brief::{ContextFile, Loan};
use crate::run::machine::{Choice, Input, Progress};
use crate::run::options::Thinking;
use crate::run::outcome::{Ending, SEND_AGAIN};
use anyhow::{Context, Result, anyhow, ensure};
use std::path::PathBuf;
use tokio::sync::oneshot;
use tokio::time::Instant;

impl Driver {
    pub(super) fn answer(&mut self, Asked { id, ask }: Asked) {
        let Some(replies) = self.lease.as_ref().map(|lease| lease.pi.replies().clone()) else { return };
        match ask {
            Ask::Ready { .. } => replies.send(id, Ok(false)),
            _ if !self.run.is_working() => replies.send(id, Err::<(), _>(anyhow!("The run was stopped."))),
            Ask::Prompt { tools, session_file, .. } => match self.set_up(&tools, session_file) {
                Ok(setup) => replies.send(id, Ok(setup)),
                Err(error) => {
                    // Left unanswered, the prompt can never run; nor can this pi take another.
                    self.lease.iter_mut().for_each(|lease| lease.pi.terminate());
                    if self.stand_in.is_some() {
                        return self.feed(Input::Refused(format!("{error:#}")));
                    }
                    self.job.conversation.options.model = self.earlier_model.take();
                    self.feed(Input::Refused(format!("{error:#}\n{SEND_AGAIN}")));
                }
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
            Ask::Tool { call, mut operation } => {
                let (answer, conversation) = (Answer { id, replies }, &self.job.conversation);
                if let Operation::Lent { name, .. } = &mut operation
                    && let Some(loan) = conversation.brief.loan(name)
                {
                    name.clone_from(&loan.tool.name);
                }
                let Launch { cwd, environment, .. } = &self.job.launch;
                let confinement = self.job.membership.confinement.as_ref();
                let confined = confinement.map_or(Ok(()), |copy| copy.permit(&operation, cwd, environment));
                let is_foreign = matches!(operation, Operation::Foreign { .. });
                let permitted =
                    conversation.brief.permit(operation.tool(), is_foreign, conversation.options.read_only);
                match permitted.and(confined) {
                    Ok(()) => self.outbox.push(Update::Tool(ToolRequest { call, operation, answer })),
                    Err(refusal) => answer.send(Err(refusal)),
                }
            }
            Ask::TurnEnd { tools } => {
                match self.has_new_options.then(|| self.set_up(&tools, None)).transpose() {
                    Ok(setup) => {
                        let (messages, resume) = self.run.take_messages();
                        let tools = self.corrected_offer(&tools).filter(|_| setup.is_none());
                        replies.send(id, Ok(Delivery { messages, resume, setup, tools }));
                    }
                    Err(error) => self.feed(Input::Stop(Ending::Failed { cause: format!("{error:#}") })),
                }
            }
        }
    }

    /// The tools to offer in place of `active`, if the agent may not use one of those.
    fn corrected_offer(&self, active: &[String]) -> Option<Vec<String>> {
        let conversation = &self.job.conversation;
        let offer = conversation.brief.offer(active, conversation.options.read_only);
        active.iter().any(|tool| !offer.contains(tool)).then_some(offer)
    }

    /// Settles the model and the tools.
    fn set_up(&mut self, active: &[String], session_file: Option<PathBuf>) -> Result<Setup> {
        let (lease, conversation) = (self.lease.as_mut().context("pi has gone")?, &mut self.job.conversation);
        let catalog = lease.pi.catalog.as_ref().context("pi has not listed its models")?;
        let asked = self.stand_in.clone().or(conversation.options.model.clone());
        let model = catalog.choose(asked.as_deref())?.clone();
        let subscriptions = catalog.subscriptions.clone();
        let name = model.full_name();
        ensure!(
            self.stand_in.is_none() || !self.run.has_failed_on(&name),
            "{name} has already failed in this run"
        );
        let (said, suffixed) = asked.as_deref().map(Thinking::split_off).unzip();
        let notice = match said {
            Some(said) if said != name && self.run.model() != Some(&name) => {
                Some(format!("\"{said}\" is {name}"))
            }
            None if catalog.configured.is_none() => {
                Some(format!("pi has no default model, so this is {name}"))
            }
            _ => None,
        };
        let options = &mut conversation.options;
        let thinking = if self.stand_in.is_some() {
            suffixed.flatten().or(options.thinking)
        } else {
            options.model = Some(name.clone());
            options.thinking = options.thinking.or(suffixed.flatten());
            options.thinking
        };
        if let Some(file) = session_file {
            lease.claim(&file);
            (conversation.session_file, conversation.cwd) = (Some(file), self.job.launch.cwd.clone());
        }
        let command_limit = self.job.settings.watchdog().filter(|_| !self.job.launch.replaces_tools);
        let setup = Setup {
            provider: model.provider,
            model: model.id,
            thinking,
            tools: conversation.brief.offer(active, conversation.options.read_only),
            lent: conversation.brief.lent.iter().map(Loan::offered).collect(),
            command_seconds: command_limit.map(|limit| limit.as_secs_f64()),
        };
        self.is_conversation_unsaved = true;
        self.has_new_options = false;
        self.recorder.record.activity = "waiting for the model".into();
        self.save_at.get_or_insert_with(|| Instant::now() + SAVE_INTERVAL);
        self.feed(Input::Chose(Choice { model: name, tools: setup.tools.clone(), subscriptions }));
        if let Some(notice) = notice {
            self.show(Progress::Notice(notice));
        }
        Ok(setup)
    }

    fn instruct(&mut self, files: Vec<ContextFile>, Answer { id, replies }: Answer) {
        let agent_dir = config::agent_dir(&self.job.launch.environment);
        let mut instructions = self.job.conversation.brief.instructions(files, &agent_dir);
        if instructions.files.is_empty() {
            return replies.send(id, Ok(instructions));
        }
        let (reply, denied) = oneshot::channel();
        self.outbox
            .push(Update::Screen(instructions.files.iter().map(|file| file.path.clone()).collect(), reply));
        tokio::spawn(async move {
            let denied = denied.await.ok();
            instructions
                .files
                .retain(|file| denied.as_ref().is_some_and(|denied| !denied.contains(&file.path)));
            replies.send(id, Ok(instructions));
        });
    }
}
