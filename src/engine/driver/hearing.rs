//! What the driver does with pi's output.

use super::Driver;
use super::retry::Retry;
use super::stage::Phase;
use crate::engine::Update;
use crate::pi::decoder::{Decoded, MAX_EVENT_BYTES};
use crate::pi::events::{Dialog, Event, Method};
use crate::pi::process::Heard;
use crate::pi::translate;
use crate::records::store::project_of;
use crate::run::advice::http_status;
use crate::run::event::{Event as RunEvent, Reply};
use crate::run::machine::{Input, Progress};
use futures_util::FutureExt;
use std::time::Duration;
use tokio::sync::oneshot;

impl Driver {
    pub(super) async fn hear(&mut self, heard: Heard) {
        match heard {
            Heard::Output(Decoded::Event(event)) => self.observe(event),
            Heard::Output(Decoded::Stray(line)) => {
                self.recorder.progress(Progress::Notice(format!("stray output: {line}")));
            }
            Heard::Output(Decoded::TooLarge) => {
                let limit = MAX_EVENT_BYTES >> 20;
                self.fail(format!(
                    "pi sent an event over the limit of {limit} MiB. Ask for the work in smaller parts."
                ));
            }
            Heard::Asked(asked) => {
                // What the host said before it gave pi a result belongs in the answer.
                while let Ok(control) = self.controls.try_recv() {
                    self.obey(control);
                }
                self.answer(asked);
            }
            Heard::Exited(how) => self.lose_pi(how).await,
        }
    }

    fn observe(&mut self, event: Event) {
        let Some(attached) = self.stage.attached() else { return };
        match &event {
            Event::AgentStart if attached.phase == Phase::Prompted => {
                attached.phase = Phase::Begun;
                self.warm_next();
            }
            // Not sooner: pi would wait for the disk.
            Event::TurnStart => self.save_conversation(),
            Event::AutoRetryStart { delay_ms, error_message, .. } => {
                tracing::info!(delay_ms, "pi will retry");
                let delay = Duration::from_millis(*delay_ms);
                self.clock.last_heard += delay;
                attached.retry = Some(Retry { error: error_message.clone(), delay });
            }
            Event::ExtensionUiRequest(dialog) => return self.put_to_host(dialog.clone()),
            Event::Response { command, error: Some(refusal), .. } if command == "prompt" => {
                return self.feed(Input::Refused(refusal.clone()));
            }
            Event::Response { command, data, .. }
                if command == "prompt" && data["disposition"] == "handled" =>
            {
                let refusal = format!("a pi extension took the task for itself. {}", attached.last_notice);
                return self.feed(Input::Refused(refusal));
            }
            _ => {}
        }
        let Some(event) = translate::for_run(event) else { return };
        if let RunEvent::Replied(Reply { model, error: Some(error), stop_reason, .. }) = &event {
            tracing::warn!(model, ?stop_reason, http_status = http_status(error), "a request failed");
        }
        if let RunEvent::Replied(reply) = &event {
            self.account_for(reply);
        }
        self.feed(Input::Pi(event));
    }

    /// A worktree or a racer's copy gets no second agent.
    fn warm_next(&self) {
        if project_of(&self.job.launch.cwd) == self.job.project {
            self.pool.warm_next(&self.job.launch);
        }
    }

    fn put_to_host(&mut self, mut dialog: Dialog) {
        let Some(attached) = self.stage.attached() else { return };
        if dialog.awaits_answer() {
            if let Some(label) = &self.job.membership.label {
                dialog.title = format!("[{label}] {}", dialog.title);
            }
            let (reply, answer) = oneshot::channel::<String>();
            self.outbox.push(Update::Dialog(dialog.clone(), reply));
            attached.dialogs.push(answer.map(move |answer| dialog.response(answer.ok().as_deref())).boxed());
        } else if dialog.method == Method::Notify {
            attached.last_notice.clone_from(&dialog.message);
            self.recorder.progress(Progress::Notice(dialog.message));
        }
    }
}
