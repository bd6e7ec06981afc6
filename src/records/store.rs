//! The folder of runs. A run's folder is named `<start>-<project>-<id>`, so a listing alone
//! sorts, filters and finds runs, however many there are.

use super::log::{self, Entry};
use super::record::Record;
use crate::os::storage::{Durability, append_private, create_private_dir, entries, stable_name, state_dir};
use crate::os::storage::{is_locked, write_json, write_whole};
use crate::run::outcome::{Ending, Outcome};
use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use rustix::process::Signal;
use std::io::Write;
use std::path::{Path, PathBuf};

const ACTIVE: &str = "active";

#[derive(Clone)]
pub struct Store {
    runs: PathBuf,
    /// An empty file for each run that has not ended.
    active: PathBuf,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RunDir(pub PathBuf);

/// A lock on a run's marker. It shows that the run's process lives even to one that cannot see it,
/// as from a container.
pub struct Claim {
    _marker: std::fs::File,
}

/// The repository that holds `dir`, or else `dir` itself.
pub fn project_of(dir: &Path) -> PathBuf {
    let dir = dir.canonicalize().unwrap_or_else(|_| dir.into());
    dir.ancestors().find(|above| above.join(".git").exists()).unwrap_or(&dir).into()
}

fn project_name(project: &Path) -> String {
    stable_name(project.as_os_str().as_encoded_bytes())
}

impl Store {
    pub fn open() -> Result<Self> {
        Ok(Self { runs: state_dir("runs")?, active: state_dir(ACTIVE)? })
    }

    pub(super) fn create(&self, record: &Record) -> Result<(RunDir, Claim)> {
        let name = format!(
            "{:014}-{}-{}",
            record.started.as_millisecond(),
            project_name(&record.project),
            record.id
        );
        let dir = RunDir(self.runs.join(&name));
        let create = || {
            create_private_dir(&dir.0)?;
            create_private_dir(&self.active)?;
            let marker = append_private(&dir.marker())?;
            // Where the file system has no locks, the process's identity must do.
            let _ = marker.lock();
            append_private(&dir.log_file())?;
            dir.save(record, Durability::Cached).map(|()| Claim { _marker: marker })
        };
        let claim = create().inspect_err(|_| {
            let _ = std::fs::remove_file(dir.marker());
            let _ = std::fs::remove_dir_all(&dir.0);
        })?;
        Ok((dir, claim))
    }

    /// The result comes first, so that whoever sees an ended record finds it. The marker goes
    /// even on a full disk, and so tells that a record which could not be replaced is out of date.
    pub(super) fn close(&self, dir: &RunDir, record: &Record, report: &str) -> Result<()> {
        let result = write_whole(&dir.result_file(), report.as_bytes(), Durability::Synced);
        let saved = dir.save(record, Durability::Synced);
        let _ = std::fs::remove_file(dir.marker());
        saved.and(result)
    }

    /// Newest first; every project's when none is given.
    pub fn list(&self, project: Option<&Path>) -> Vec<RunDir> {
        self.listed(&self.runs, project)
    }

    pub fn running(&self, project: Option<&Path>) -> Vec<RunDir> {
        self.listed(&self.active, project)
    }

    fn listed(&self, dir: &Path, project: Option<&Path>) -> Vec<RunDir> {
        let project = project.map(project_name);
        let names = std::fs::read_dir(dir).into_iter().flatten().flatten();
        let names = names.filter_map(|entry| entry.file_name().into_string().ok());
        let is_wanted = |name: &String| {
            name.split('-').nth(1).is_some_and(|own| project.as_ref().is_none_or(|p| p == own))
        };
        let mut names: Vec<_> = names.filter(is_wanted).collect();
        names.sort_unstable_by(|a, b| b.cmp(a));
        names.into_iter().map(|name| RunDir(self.runs.join(name))).collect()
    }

    /// The run whose id starts with `prefix`, or this project's latest run or command.
    pub fn find(&self, prefix: Option<&str>, project: &Path) -> Result<RunDir> {
        let Some(prefix) = prefix.map(|prefix| prefix.trim().to_lowercase()) else {
            let latest = self.list(Some(project)).into_iter().next();
            return latest.map(|dir| self.whole_of(dir)).context("this project has no pi runs yet");
        };
        let starting =
            |project| self.list(project).into_iter().filter(|dir| dir.id().starts_with(&prefix)).collect();
        let mut found: Vec<RunDir> = starting(Some(project));
        if found.is_empty() {
            found = starting(None);
        }
        match &found[..] {
            [dir] => Ok(dir.clone()),
            [] => bail!("no run has an id that starts with \"{prefix}\". `status` lists the ids"),
            several => {
                let ids: Vec<_> = several.iter().take(8).map(RunDir::id).collect();
                bail!("{} runs have an id that starts with \"{prefix}\": {}", several.len(), ids.join(", "))
            }
        }
    }

    /// The race or review that a run is a member of, or else the run.
    pub fn whole_of(&self, dir: RunDir) -> RunDir {
        let group =
            dir.record().ok().and_then(|record| self.find(Some(&record.group?), &record.project).ok());
        group.unwrap_or(dir)
    }

    /// Ends the records of runs whose process has gone.
    pub fn close_orphans(&self) {
        for marker in entries(&self.active) {
            let dir = RunDir(self.runs.join(marker.file_name().unwrap_or_default()));
            if !dir.record().is_ok_and(|record| !record.owner.is_alive()) || is_locked(&marker) {
                continue;
            }
            // Read again once the owner is known to be gone: its last act may have been to end the run.
            if let Ok(record) = dir.record()
                && record.is_running()
            {
                let _ = self.close_orphan(&dir, record);
            } else {
                let _ = std::fs::remove_file(marker);
            }
        }
    }

    fn close_orphan(&self, dir: &RunDir, record: Record) -> Result<()> {
        tracing::warn!(run = record.id, owner = record.owner.pid, "closing a run whose process was killed");
        let mut cause = "the pi-bridge process that ran it was killed.".to_owned();
        if !record.is_summary() {
            cause += " A follow-up resumes the conversation.";
        }
        let ending = Ending::Failed { cause };
        let text = log::Reader::open(&dir.log_file()).map(|mut log| log.last_text()).unwrap_or_default();
        let model = record.model.clone();
        let usage = record.usage.clone();
        let outcome = Outcome { ending: ending.clone(), text, model, usage, notes: vec![] };
        let record = dir.ended_unseen(record, ending.clone());
        let _ = log::append_after_crash(&dir.log_file(), &Entry::End { ending });
        self.close(dir, &record, &outcome.report(Some(&dir.log_file())))
    }
}

impl RunDir {
    fn name(&self) -> &str {
        self.0.file_name().and_then(|name| name.to_str()).unwrap_or_default()
    }

    pub fn id(&self) -> &str {
        self.name().rsplit('-').next().unwrap_or_default()
    }

    pub fn started(&self) -> Option<Timestamp> {
        Timestamp::from_millisecond(self.name().split('-').next()?.parse().ok()?).ok()
    }

    pub fn log_file(&self) -> PathBuf {
        self.0.join("log.jsonl")
    }

    fn result_file(&self) -> PathBuf {
        self.0.join("result.md")
    }

    fn marker(&self) -> PathBuf {
        self.0.parent().unwrap_or(&self.0).with_file_name(ACTIVE).join(self.name())
    }

    pub fn record(&self) -> Result<Record> {
        let read = || -> Result<Record> {
            super::read_versioned(&self.0.join("run.json"))?
                .with_context(|| format!("run {} has no record", self.id()))
        };
        let record = read()?;
        if !record.is_running() || self.marker().exists() {
            return Ok(record);
        }
        // It may have ended just now.
        let record = read()?;
        let cause =
            "the run has ended, but the disk refused the record of how. It may have been full.".into();
        Ok(if record.is_running() { self.ended_unseen(record, Ending::Failed { cause }) } else { record })
    }

    /// Takes the run's last sign of life for its end.
    fn ended_unseen(&self, record: Record, ending: Ending) -> Record {
        let written = self.log_file().metadata().and_then(|log| log.modified()).ok();
        let ended = written.and_then(|time| Timestamp::try_from(time).ok()).unwrap_or_else(Timestamp::now);
        Record { ending: Some(ending), ended: Some(ended), activity: String::new(), ..record }
    }

    /// The report that the run's caller got.
    pub fn result(&self) -> Result<String> {
        std::fs::read_to_string(self.result_file()).with_context(|| {
            format!("run {} has no stored result. `logs {0}` shows what it wrote", self.id())
        })
    }

    pub(super) fn save(&self, record: &Record, durability: Durability) -> Result<()> {
        write_json(&self.0.join("run.json"), record, durability)
    }

    /// Leaves a request that the run's process looks for when it gets SIGUSR1. A plain `cancel` has no cause.
    pub fn request_stop(&self, cause: &str) -> Result<()> {
        // A full disk may take the file and not its content.
        let _ = append_private(&self.0.join("cancel"))?.write_all(cause.as_bytes());
        self.record()?.owner.signal(Signal::USR1);
        Ok(())
    }

    pub fn stop_request(&self) -> Option<String> {
        let cause = std::fs::read_to_string(self.0.join("cancel")).ok()?;
        Some(if cause.is_empty() { "the run was cancelled.".into() } else { cause })
    }
}
