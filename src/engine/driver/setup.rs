//! Settling the model and the tools for a prompt.

use super::Driver;
use crate::pi::link::Setup;
use crate::run::brief::Loan;
use crate::run::machine::{Choice, Input, Progress};
use crate::run::options::Thinking;
use crate::run::outcome::SEND_AGAIN;
use anyhow::{Context, Result, ensure};
use serde_json::Value;
use std::path::PathBuf;

/// What the choice of a model rests on, besides the conversation's options.
pub(super) struct Selection {
    /// The fallback in use, in place of the conversation's model.
    pub stand_in: Option<String>,
    /// The options have changed since pi was last set up.
    pub is_outdated: bool,
    /// What the provider asked for when it last turned a request away.
    pub asked_wait: Option<std::time::Duration>,
    /// The conversation's model before this run, to go back to if the asked one does not exist.
    earlier_model: Option<String>,
}

impl Selection {
    pub fn after(earlier_model: Option<String>) -> Self {
        Self { stand_in: None, is_outdated: false, asked_wait: None, earlier_model }
    }
}

impl Driver {
    pub(super) fn set_up(&mut self, active: &[String], session_file: Option<PathBuf>) -> Result<Setup> {
        self.pass_over_spent_model();
        let lease = &mut self.stage.attached().context("pi has gone")?.lease;
        let catalog = lease.pi.catalog.as_ref().context("pi has not listed its models")?;
        let conversation = &mut self.job.conversation;
        let is_stand_in = self.selection.stand_in.is_some();
        let asked = self.selection.stand_in.clone().or(conversation.options.model.clone());
        let model = catalog.choose(asked.as_deref())?.clone();
        let subscriptions = catalog.subscriptions.clone();
        let name = model.full_name();
        ensure!(!is_stand_in || !self.run.has_failed_on(&name), "{name} has already failed in this run");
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
        let thinking = if is_stand_in {
            suffixed.flatten().or(options.thinking)
        } else {
            options.model = Some(name.clone());
            options.thinking = options.thinking.or(suffixed.flatten());
            options.thinking
        };
        if let Some(file) = session_file {
            lease.claim(&file);
            conversation.session_file = Some(file);
            conversation.cwd = self.job.launch.cwd.clone();
        }
        let command_limit = self.job.settings.watchdog().filter(|_| !self.job.launch.replaces_tools);
        let mut setup = Setup {
            provider: model.provider,
            model: model.id,
            thinking,
            tools: conversation.brief.offer(active, conversation.options.read_only),
            lent: conversation.brief.lent.iter().map(Loan::offered).collect(),
            command_seconds: command_limit.map(|limit| limit.as_secs_f64()),
            history: vec![],
        };
        setup.history = self.take_history(model.context_window);
        tracing::info!(model = name, ?thinking, tools = setup.tools.len(), "set pi up");
        self.is_conversation_unsaved = true;
        self.selection.is_outdated = false;
        self.recorder.record.activity = "waiting for the model".into();
        self.clock.save_soon();
        self.feed(Input::Chose(Choice { model: name, tools: setup.tools.clone(), subscriptions }));
        if let Some(notice) = notice {
            self.show(Progress::Notice(notice));
        }
        Ok(setup)
    }

    fn take_history(&mut self, context_window: u64) -> Vec<Value> {
        let Some(history) = self.job.history.take() else { return vec![] };
        self.job.conversation.told = Some(history.mark.clone());
        let (entries, cut) = history.untold(context_window as usize);
        if let Some(note) = cut.note() {
            self.run.note(note);
        }
        crate::pi::history::messages(entries)
    }

    /// Left unanswered, the prompt can never run; nor can this pi take another.
    pub(super) fn refuse_prompt(&mut self, error: &anyhow::Error) {
        if let Some(attached) = self.stage.attached() {
            attached.lease.pi.terminate();
        }
        if self.selection.stand_in.is_some() {
            return self.feed(Input::Refused(format!("{error:#}")));
        }
        self.job.conversation.options.model = self.selection.earlier_model.take();
        self.feed(Input::Refused(format!("{error:#}\n{SEND_AGAIN}")));
    }
}
