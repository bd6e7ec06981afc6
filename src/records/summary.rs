//! The record of a command that has several runs. It holds their joint report, and no usage: the
//! runs' own records count that.

use super::log::{self, Entry};
use super::record::Record;
use super::redact::Redactor;
use super::store::{Claim, RunDir, Store};
use crate::crew::Context;
use crate::identity::Identity;
use crate::run::outcome::Ending;
use crate::storage::append_private;
use crate::text::one_line;
use anyhow::Result;
use jiff::Timestamp;
use std::io::Write;

/// Stands in the record for an agent type.
pub const AGENT: &str = "summary";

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
        let now = Timestamp::now();
        let redactor = Redactor::new(&context.environment);
        let task = redactor.clean(title);
        let record = Record {
            version: super::FORMAT_VERSION,
            id: id.into(),
            project: context.project.clone(),
            cwd: context.cwd.clone(),
            agent: AGENT.into(),
            task: one_line(&task, 200),
            conversation: String::new(),
            group: None,
            label: None,
            owner: Identity::own(),
            started: now,
            ended: None,
            expires: context.settings.run.keep().and_then(|keep| now.checked_add(keep).ok()),
            ending: None,
            model: None,
            activity: String::new(),
            usage: Default::default(),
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
