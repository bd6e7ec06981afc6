//! `status`, `result` and `cancel`.

use super::listing::Listing;
use super::out_file::OutFile;
use super::{Format, Output};
use crate::records::record::Record;
use crate::records::store::Store;
use crate::records::watch::ended;
use crate::run::context::Context;
use crate::run::outcome::Ending;
use crate::run::roles::Role;
use crate::text::one_line;
use crate::workflows::json::RunJson;
use anyhow::{Context as _, Result, ensure};
use std::path::Path;
use std::time::Duration;

const RECENT_RUNS: usize = 10;
const CANCEL_LIMIT: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub struct Status {
    /// A run's id or its first characters [default: this project's running and recent runs]
    id: Option<String>,
    /// Wait until the run has ended, or with no id until none is running
    #[arg(long)]
    wait: bool,
    /// List all of this project's runs
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Args)]
pub struct One {
    /// A run's id or its first characters [default: this project's latest run]
    id: Option<String>,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Args)]
pub struct Stored {
    #[command(flatten)]
    run: One,
    #[command(flatten)]
    out_file: OutFile,
}

impl Stored {
    pub async fn run(self, context: &Context) -> Result<Output> {
        self.out_file.prepare(context)?;
        let whole = self.run.result(&context.project)?;
        let opening = one_line(&whole.text, 200);
        self.out_file.deliver(whole, &opening, context).await
    }
}

fn open_store() -> Result<Store> {
    Store::open().inspect(Store::close_orphans)
}

fn ensure_ended(record: &Record) -> Result<()> {
    ensure!(!record.is_running(), "run {0} is still running. `status {0} --wait` waits for it", record.id);
    Ok(())
}

fn failure_code<'a>(records: impl IntoIterator<Item = &'a Record>) -> u8 {
    records.into_iter().any(|record| record.ending != Some(Ending::Answered)).into()
}

impl Status {
    pub async fn run(self, project: &Path) -> Result<Output> {
        let store = open_store()?;
        let one = self.id.as_deref().map(|id| store.find(Some(id), project)).transpose()?;
        let watched = one.clone().map_or_else(|| store.running(Some(project)), |dir| vec![dir]);
        let mut awaited = vec![];
        // One that cannot be read is named below.
        for dir in watched.iter().filter(|dir| self.wait && dir.record().is_ok()) {
            awaited.push(ended(&store, dir).await?);
        }
        let mut listing = Listing::default();
        match &one {
            Some(dir) => listing.add_with_members(dir, &store)?,
            None => listing.add_recent(&store, project, if self.all { usize::MAX } else { RECENT_RUNS }),
        }
        let output = match (self.format.json, one) {
            (true, Some(_)) => Output::json(&listing.json()[0])?,
            (true, None) => Output::json(&listing.json())?,
            (false, _) => Output::text(listing.text(self.format.pane)),
        };
        Ok(output.exiting(failure_code(&awaited)))
    }
}

impl One {
    fn result(self, project: &Path) -> Result<Output> {
        let dir = open_store()?.find(self.id.as_deref(), project)?;
        let record = dir.record()?;
        ensure_ended(&record)?;
        let report = dir.result()?;
        let output = match self.format.json {
            true => {
                let mut json = RunJson::of(&record, Some(dir.log_file()));
                json.report = Some(report);
                Output::json(&json)?
            }
            false => Output::text(report),
        };
        Ok(output.exiting(failure_code([&record])))
    }

    pub async fn cancel(self, project: &Path) -> Result<Output> {
        let store = open_store()?;
        let dir = match &self.id {
            Some(id) => store.find(Some(id), project)?,
            None => store
                .running(Some(project))
                .into_iter()
                .find(|dir| dir.record().is_ok())
                .map(|dir| store.whole_of(dir))
                .context("no pi run of this project is running")?,
        };
        let (record, id) = (dir.record()?, dir.id());
        ensure!(record.is_running(), "run {id} has already ended: {}", record.state());
        dir.request_stop("")?;
        let stopped = tokio::time::timeout(CANCEL_LIMIT, ended(&store, &dir)).await;
        let record = stopped.with_context(|| {
            format!("run {id} has not stopped: process {} does not respond", record.owner.pid)
        })??;
        match self.format.json {
            true => Output::json(&RunJson::of(&record, Some(dir.log_file()))),
            false => Ok(Output::text(format!("Run {id}: {}.", record.state()))),
        }
    }
}

/// The conversation that `--resume` continues. Without an id, reviews and the runs of removed copies are passed over.
pub fn resumable(id: Option<&str>, context: &Context) -> Result<String> {
    let store = open_store()?;
    let record = match id {
        Some(_) => store.find(id, &context.project)?.record()?,
        None => {
            let mut records = store.list(Some(&context.project)).into_iter().map(|dir| dir.record());
            let is_task = |record: &Record| record.agent == Role::Worker.agent_type() && record.cwd.is_dir();
            // To pass over a damaged record could be to resume some other conversation.
            let latest = records.find(|record| record.as_ref().map_or(true, is_task));
            let latest = latest.context("this project has no pi task to resume")?;
            latest.context("the latest run cannot be resumed, so name another with --resume=<id>")?
        }
    };
    ensure_ended(&record)?;
    Ok(record.conversation)
}
