//! What the driver does when its host tells it something.

use super::Driver;
use crate::engine::Control;
use crate::run::machine::Input;
use crate::run::options::{Options, Task};
use crate::run::outcome::Ending;
use anyhow::Result;

impl Driver {
    pub(super) fn obey(&mut self, control: Control) {
        match control {
            Control::Steer(message, reply) => drop(reply.send(self.steer(message))),
            Control::Inform(context) => self.run.inform(context),
            Control::Lend(loans) => {
                self.job.conversation.brief.lend(loans);
                self.selection.is_outdated = true;
            }
            Control::Note(note) => self.run.note(note),
            Control::CountVerdicts(count) => self.run.count_verdicts(count),
            Control::MakeReadOnly => {
                let options = &mut self.job.conversation.options;
                self.selection.is_outdated |= !options.read_only;
                options.read_only = true;
            }
            Control::Stop(ending) => self.feed(Input::Stop(ending)),
        }
    }

    pub(super) fn cancel(&mut self, cause: &str) {
        self.feed(Input::Stop(Ending::Cancelled { cause: cause.into() }));
    }

    /// Says whether the run took the message.
    fn steer(&mut self, Task { text, options, .. }: Task) -> Result<bool> {
        if let Some(model) = &options.model
            && let Some(attached) = self.stage.attached()
            && let Some(catalog) = &attached.lease.pi.catalog
        {
            catalog.choose(Some(model))?;
        }
        if !self.run.steer(text.clone()) {
            return Ok(false);
        }
        tracing::info!(bytes = text.len(), "took a message");
        self.recorder.message(&text);
        self.selection.is_outdated |= options != Options::default();
        if options.model.is_some() {
            self.selection.stand_in = None;
        }
        self.job.conversation.options.update(options);
        Ok(true)
    }
}
