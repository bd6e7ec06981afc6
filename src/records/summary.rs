//! The record of a command that has several runs. It holds their joint report, and no usage: the
//! runs' own records count that.

use super::log::{self, Entry};
use super::record::{Record, SUMMARY};
use super::redact::Redactor;
use super::store::{Claim, RunDir, Store};
use crate::os::storage::append_private;
use crate::run::context::Context;
use crate::run::outcome::Ending;
use crate::text::one_line;
use anyhow::Result;
use jiff::Timestamp;
use std::io::Write;

pub struct Summary {
    record: Record,
    dir: RunDir,
    redactor: Redactor,
    _claim: Option<Claim>,
}

fn append(dir: &RunDir, entry: &Entry) -> Result<()> {
    Ok(append_private(&dir.log_file())?.write_all(log::encode(entry)?.as_bytes())?)
}

impl Summary {
    /// `status` shows the title as the task.
    pub fn begin(id: &str, title: &str, context: &Context) -> Result<Self> {
        let redactor = Redactor::new(&context.environment);
        let task = redactor.clean(title);
        let record = Record {
            task: one_line(&task, 200),
            ..Record::begin(id.into(), SUMMARY, &context.project, &context.cwd, &context.settings.run)
        };
        let (dir, claim) = Store::open()?.create(&record)?;
        let _ = append(&dir, &Entry::Start { version: super::FORMAT_VERSION, task });
        Ok(Self { record, dir, redactor, _claim: Some(claim) })
    }

    /// The record of a command whose process has gone, or a new one if it left none.
    pub fn take_over(id: &str, title: &str, context: &Context) -> Result<Self> {
        let store = Store::open()?;
        store.close_orphans();
        match store.find(Some(id), &context.project) {
            Ok(dir) => Ok(Self {
                record: dir.record()?,
                dir,
                redactor: Redactor::new(&context.environment),
                _claim: None,
            }),
            Err(_) => Self::begin(id, title, context),
        }
    }

    pub fn dir(&self) -> RunDir {
        self.dir.clone()
    }

    pub async fn end(self, report: &str, mut ending: Ending) -> Result<()> {
        let report = self.redactor.clean(report);
        if let Ending::Failed { cause } = &mut ending {
            *cause = self.redactor.clean(cause);
        }
        let write = move || {
            let logged = append(&self.dir, &Entry::Text { text: report.clone() })
                .and_then(|()| append(&self.dir, &Entry::End { ending: ending.clone() }));
            let record =
                Record { ended: Some(Timestamp::now()), ending: Some(ending), ..self.record.clone() };
            let closed = Store::open()?.close(&self.dir, &record, &report);
            drop(self);
            closed.and(logged)
        };
        tokio::task::spawn_blocking(write).await?
    }
}
