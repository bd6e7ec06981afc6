//! Writes a run's record and log while it goes on. A disk that fails never fails the run.

use super::log::{self, Entry};
use super::record::Record;
use super::redact::Redactor;
use super::store::{Claim, RunDir, Store};
use crate::os::storage::{Durability, append_private};
use crate::run::machine::Progress;
use crate::run::outcome::{Ending, Outcome};
use crate::text::one_line;
use anyhow::Result;
use jiff::Timestamp;
use std::fs::File;
use std::io::Write;

const LONGEST_UNLOGGED_TEXT: usize = 16 << 10;
const LONGEST_LINE: usize = 300;
const LONGEST_NOTE: usize = 500;

pub struct Recorder {
    pub record: Record,
    disk: Result<Disk>,
    redactor: Redactor,
    /// Streamed text waits here for a break, so that no secret is split over two entries.
    unlogged: String,
    is_thinking: bool,
}

struct Disk {
    store: Store,
    dir: RunDir,
    _claim: Claim,
    log: File,
    is_log_torn: bool,
}

impl Recorder {
    pub fn start(mut record: Record, task: &str, redactor: Redactor) -> Self {
        let task = redactor.clean(task);
        record.task = one_line(&task, 200);
        record.label = record.label.map(|label| redactor.clean(&label));
        let disk = Store::open().and_then(|store| {
            let (dir, claim) = store.create(&record)?;
            Ok(Disk { log: append_private(&dir.log_file())?, store, dir, _claim: claim, is_log_torn: false })
        });
        let mut recorder = Self { record, disk, redactor, unlogged: String::new(), is_thinking: false };
        recorder.write(&Entry::Start { version: super::FORMAT_VERSION, task });
        recorder
    }

    pub fn dir(&self) -> Option<&RunDir> {
        self.disk.as_ref().ok().map(|disk| &disk.dir)
    }

    pub fn message(&mut self, text: &str) {
        self.log_text(self.unlogged.len());
        self.write(&Entry::Message { text: self.redactor.clean(text) });
    }

    /// Gives `progress` back fit to be shown: a tool's line or a notice is redacted, then shortened.
    pub fn progress(&mut self, mut progress: Progress) -> Progress {
        let is_thinking = matches!(progress, Progress::Thinking(_));
        if let Progress::Text(delta) | Progress::Thinking(delta) = &progress {
            if is_thinking != self.is_thinking {
                self.log_text(self.unlogged.len());
                self.is_thinking = is_thinking;
            }
            self.unlogged.push_str(delta);
            self.record.activity = if is_thinking { "thinking" } else { "writing" }.into();
            if self.unlogged.len() > LONGEST_UNLOGGED_TEXT {
                self.log_text(self.last_break().unwrap_or(self.unlogged.len()));
            }
            return progress;
        }
        self.log_text(self.unlogged.len());
        let is_notice = matches!(progress, Progress::Notice(_));
        match &mut progress {
            Progress::ToolStarted(line) | Progress::Notice(line) => {
                *line = one_line(&self.redactor.clean(line), LONGEST_LINE);
                self.record.activity = one_line(line, 80);
                let text = line.clone();
                self.write(&if is_notice { Entry::Notice { text } } else { Entry::Tool { text } });
            }
            Progress::ToolEnded { .. } => self.record.activity = "waiting for the model".into(),
            _ => {}
        }
        progress
    }

    /// Brings the disk up to date.
    pub fn save(&mut self) {
        self.log_text(self.last_break().unwrap_or(0));
        if let Some(dir) = self.dir() {
            let _ = dir.save(&self.record, Durability::Cached);
        }
    }

    /// Says in `outcome` if the record could not be kept.
    pub fn finish(mut self, outcome: &mut Outcome) -> Record {
        self.log_text(self.unlogged.len());
        if let Ending::Failed { cause } = &mut outcome.ending {
            *cause = self.redactor.clean(cause);
        }
        for note in &mut outcome.notes {
            *note = one_line(&self.redactor.clean(note), LONGEST_NOTE);
        }
        self.write(&Entry::End { ending: outcome.ending.clone() });
        let record = Record {
            ending: Some(outcome.ending.clone()),
            ended: Some(Timestamp::now()),
            model: outcome.model.clone(),
            usage: outcome.usage.clone(),
            activity: String::new(),
            ..self.record
        };
        let closed = self.disk.and_then(|disk| {
            let report = self.redactor.clean(&outcome.report(Some(&disk.dir.log_file())));
            disk.store.close(&disk.dir, &record, &report)
        });
        if let Err(error) = closed {
            super::diagnostics::failure(&error);
            outcome.notes.push(format!("this run was not recorded: {error:#}"));
        }
        record
    }

    fn last_break(&self) -> Option<usize> {
        self.unlogged.rfind([' ', '\n']).map(|at| at + 1)
    }

    fn log_text(&mut self, bytes: usize) {
        if bytes > 0 {
            let text = self.redactor.clean(self.unlogged.drain(..bytes).as_str());
            self.write(&if self.is_thinking { Entry::Thinking { text } } else { Entry::Text { text } });
        }
    }

    fn write(&mut self, entry: &Entry) {
        if let (Ok(disk), Ok(line)) = (&mut self.disk, log::encode(entry)) {
            // Half a line from a disk that was full would take the next one with it.
            let line = if disk.is_log_torn { format!("\n{line}") } else { line };
            disk.is_log_torn = disk.log.write_all(line.as_bytes()).is_err();
        }
    }
}
