//! The joint report of several runs, stored as a record of its own so that `result` finds it.

use super::log::{self, Entry};
use super::record::Record;
use super::redact::Redactor;
use super::store::Store;
use crate::crew::Context;
use crate::identity::Identity;
use crate::run::outcome::Ending;
use crate::storage::{Durability, random_id, write_whole};
use crate::text::one_line;
use anyhow::Result;
use jiff::Timestamp;

pub struct Summary {
    /// What `status` shows as the task.
    pub title: String,
    pub report: String,
    /// Why the whole did not succeed.
    pub failure: Option<String>,
}

impl Summary {
    /// The record has no usage: the runs' own records count it.
    pub async fn keep(self, context: &Context) -> Result<()> {
        let (now, redactor) = (Timestamp::now(), Redactor::new(&context.environment));
        let (task, report) = (redactor.clean(&self.title), redactor.clean(&self.report));
        let ending =
            self.failure.map_or(Ending::Answered, |cause| Ending::Failed { cause: redactor.clean(&cause) });
        let record = Record {
            version: super::FORMAT_VERSION,
            id: random_id(),
            project: context.project.clone(),
            cwd: context.cwd.clone(),
            agent: "summary".into(),
            task: one_line(&task, 200),
            conversation: String::new(),
            owner: Identity::own(),
            started: now,
            ended: Some(now),
            expires: context.settings.run.keep().and_then(|keep| now.checked_add(keep).ok()),
            ending: Some(ending.clone()),
            model: None,
            activity: String::new(),
            usage: Default::default(),
        };
        let entries = [
            Entry::Start { version: super::FORMAT_VERSION, task },
            Entry::Text { text: report.clone() },
            Entry::End { ending },
        ];
        let lines = entries.iter().map(log::encode).collect::<Result<String>>()?;
        let write = move || {
            let store = Store::open()?;
            let dir = store.create(&record)?;
            write_whole(&dir.log_file(), lines.as_bytes(), Durability::Cached)?;
            store.close(&dir, &record, &report)
        };
        tokio::task::spawn_blocking(write).await?
    }
}
