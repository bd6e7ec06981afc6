//! Runs as they happen: the state machine joined to a pi process, a record and a clock.
//! The supervisor and the terminal commands share all of it.

pub mod confinement;
mod driver;
pub mod guard;
pub mod membership;
mod outbox;
pub mod pool;

use crate::engine::membership::Membership;
use crate::pi::events::Dialog;
use crate::pi::launch::Launch;
use crate::pi::operation::{Image, Operation, Ruling};
use crate::pi::process::Replies;
use crate::records::conversation::Conversation;
use crate::records::record::Record;
use crate::run::brief::Loan;
use crate::run::history::History;
use crate::run::machine::{Check, Progress};
use crate::run::options::Task;
use crate::run::outcome::{Ending, Outcome};
use crate::run::settings::RunSettings;
use anyhow::Result;
use std::path::PathBuf;
use std::sync::Arc;
use tokio::sync::{mpsc, oneshot};
use tracing::Instrument;

pub struct Job {
    pub task: Task,
    pub images: Vec<Image>,
    pub conversation: Conversation,
    pub launch: Launch,
    pub project: PathBuf,
    /// The agent type.
    pub agent: String,
    pub settings: RunSettings,
    pub check: Option<Check>,
    pub history: Option<History>,
    pub membership: Membership,
}

/// What a run tells its host, in order. [`Update::Finished`] comes last, and always.
pub enum Update {
    Progress(Progress),
    /// The record as it now stands.
    Snapshot(Box<Record>),
    Tool(ToolRequest),
    /// To be answered; dropping the sender declines.
    Dialog(Dialog, oneshot::Sender<String>),
    /// Files that pi would load unasked. The answer names those that it must not.
    Screen(Vec<PathBuf>, oneshot::Sender<Vec<PathBuf>>),
    Finished(Box<Finished>),
}

pub struct Updates(mpsc::Receiver<Update>);

impl Updates {
    /// Safe to cancel.
    pub async fn next(&mut self) -> Update {
        let lost = || Finished::refused(&anyhow::anyhow!("pi-bridge lost the run. Please report this."));
        // Only a bug can end the run's task without a word.
        self.0.recv().await.unwrap_or_else(|| Update::Finished(Box::new(lost())))
    }
}

pub struct ToolRequest {
    /// pi's id for the call.
    pub call: String,
    pub operation: Operation,
    pub answer: Answer,
}

/// pi waits until this is used.
pub struct Answer {
    id: u64,
    replies: Replies,
}

impl Answer {
    pub fn send(self, ruling: Result<Ruling>) {
        self.replies.send(self.id, ruling);
    }
}

#[derive(Clone)]
pub struct Finished {
    pub outcome: Outcome,
    /// Absent for a run that never began.
    pub record: Option<Record>,
    pub log: Option<PathBuf>,
}

impl Finished {
    pub fn refused(error: &anyhow::Error) -> Self {
        Self { outcome: Outcome::refused(error), record: None, log: None }
    }

    pub fn report(&self) -> String {
        self.outcome.report(self.log.as_deref())
    }
}

enum Control {
    Steer(Task, oneshot::Sender<Result<bool>>),
    Inform(String),
    Lend(Vec<Loan>),
    Note(String),
    CountVerdicts(u64),
    MakeReadOnly,
    Stop(Ending),
}

/// A hold on a run from outside. The run stops when the last one is dropped.
#[derive(Clone)]
pub struct RunHandle(mpsc::UnboundedSender<Control>);

impl RunHandle {
    /// Says whether the run took the message; one that is ending does not.
    pub async fn steer(&self, message: Task) -> Result<bool> {
        let (reply, taken) = oneshot::channel();
        self.send(Control::Steer(message, reply));
        taken.await.unwrap_or(Ok(false))
    }

    /// For pi to read before its next request.
    pub fn inform(&self, context: String) {
        self.send(Control::Inform(context));
    }

    /// More tools, from pi's next request on.
    pub fn lend(&self, loans: Vec<Loan>) {
        self.send(Control::Lend(loans));
    }

    /// For the caller to read under the answer.
    pub fn note(&self, note: String) {
        self.send(Control::Note(note));
    }

    /// The host made this many requests of its own to judge pi's calls.
    pub fn count_verdicts(&self, count: u64) {
        self.send(Control::CountVerdicts(count));
    }

    pub fn make_read_only(&self) {
        self.send(Control::MakeReadOnly);
    }

    pub fn stop(&self, ending: Ending) {
        self.send(Control::Stop(ending));
    }

    pub fn cancel(&self, cause: &str) {
        self.stop(Ending::Cancelled { cause: cause.into() });
    }

    fn send(&self, control: Control) {
        // A run that has ended has nothing left to control.
        let _ = self.0.send(control);
    }
}

pub fn start(job: Job, pool: &Arc<pool::Pool>) -> (RunHandle, Updates) {
    let (handle, controls) = mpsc::unbounded_channel();
    let (sender, updates) = mpsc::channel(1);
    let id = crate::os::storage::random_id();
    let span = tracing::info_span!(parent: None, "run", %id);
    pool.track(driver::drive(id, job, pool.clone(), controls, sender).instrument(span));
    (RunHandle(handle), Updates(updates))
}
