//! What one run of a plan leaves for the next: whose the uncommitted changes are, and the report so far.
//! Which tasks are done is for the plan and the commits to say.

use super::file;
use super::repository::{Changes, Repository};
use crate::os::identity::Identity;
use crate::os::storage::{Durability, create_private_dir, stable_name, state_dir, write_whole};
use crate::records::{FORMAT_VERSION, read_versioned};
use crate::run::context::Context;
use crate::run::usage::Usage;
use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use tokio::task::spawn_blocking;

const FILE: &str = "journal.json";

#[derive(Serialize, Deserialize)]
pub struct Journal {
    version: u32,
    /// Holds this, and the output of each check.
    pub folder: PathBuf,
    pub repository: PathBuf,
    pub plan: PathBuf,
    pub expires: Option<Timestamp>,
    pub branch: String,
    /// The commit before the first task.
    pub base: String,
    pub stage: Stage,
    /// New files that the check made before any task.
    pub by_products: BTreeSet<String>,
    pub rows: Vec<Row>,
    pub review_usage: Usage,
    pub notes: Vec<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    Running(Running),
    Stopped {
        /// The plan's own uncommitted changes.
        leftover: BTreeSet<String>,
    },
    Finished,
}

/// What it takes to clean up after a crash.
#[derive(Clone, Serialize, Deserialize)]
pub struct Running {
    pub owner: Identity,
    /// The id of the command's record.
    pub group: String,
    pub project: PathBuf,
    pub resume: String,
    /// The last commit, and the plan's text, as the step began.
    pub head: String,
    pub text: String,
}

/// A task, or a round of fixes.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Row {
    pub title: String,
    pub is_fix: bool,
    pub state: State,
    /// That of the last attempt.
    pub model: Option<String>,
    pub attempts: usize,
    /// How its last check fared.
    pub check: Option<String>,
    pub usage: Usage,
    pub commit: Option<String>,
    /// pi's reason for changing nothing.
    pub reason: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    #[default]
    Pending,
    Unfinished,
    Done,
    /// Done, with no change to any file.
    Unchanged,
}

pub fn folders() -> Result<PathBuf> {
    state_dir("plans")
}

/// Whoever holds this is carrying out a plan in the working tree, or cleaning up after one.
/// `None` if another does.
pub fn claim(root: &Path) -> Result<Option<File>> {
    let folder = File::open(root)?;
    Ok((!matches!(folder.try_lock(), Err(TryLockError::WouldBlock))).then_some(folder))
}

pub fn names<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> BTreeSet<String> {
    paths.into_iter().map(|path| path.to_string_lossy().into()).collect()
}

impl Journal {
    pub fn folder_of(plan: &Path) -> Result<PathBuf> {
        Ok(folders()?.join(stable_name(plan.as_os_str().as_encoded_bytes())))
    }

    pub fn new(root: &Path, plan: &Path, branch: String, base: String, context: &Context) -> Result<Self> {
        Ok(Self {
            version: FORMAT_VERSION,
            folder: Self::folder_of(plan)?,
            repository: root.into(),
            plan: plan.into(),
            expires: context.settings.run.expiry(),
            branch,
            base,
            stage: Stage::Finished,
            by_products: BTreeSet::new(),
            rows: vec![],
            review_usage: Usage::default(),
            notes: vec![],
        })
    }

    pub fn load(folder: &Path) -> Result<Option<Self>> {
        read_versioned(&folder.join(FILE))
    }

    pub async fn save(&self) -> Result<()> {
        let folder = self.folder.clone();
        let content = serde_json::to_vec(self)?;
        let save = move || {
            create_private_dir(&folder)?;
            write_whole(&folder.join(FILE), &content, Durability::Synced)
        };
        spawn_blocking(save).await?
    }

    pub fn row(&mut self, title: &str) -> &mut Row {
        let index = self.rows.iter().position(|row| row.title == title).unwrap_or(self.rows.len());
        if index == self.rows.len() {
            self.rows.push(Row { title: title.into(), ..Row::default() });
        }
        &mut self.rows[index]
    }

    pub async fn changes(&self, repository: &Repository) -> Result<Changes> {
        let mut changes = repository.changes().await?;
        changes.leave_out(&self.by_products);
        Ok(changes)
    }

    /// Only the bridge ticks a box, or changes the plan in any way.
    pub async fn restore_plan(&mut self, text: String) -> Result<()> {
        let path = self.plan.clone();
        let folder = self.folder.clone();
        self.notes.extend(spawn_blocking(move || file::restore(&path, &text, &folder)).await??);
        Ok(())
    }

    pub async fn stop(&mut self, repository: &Repository) -> Result<()> {
        self.stage = Stage::Stopped { leftover: names(&self.changes(repository).await?.paths) };
        self.save().await
    }

    /// Does what the run would have done, had it been stopped and not killed.
    pub async fn settle_crash(&mut self, repository: &Repository) -> Result<()> {
        let Stage::Running(running) = &self.stage else { return Ok(()) };
        // After the step's commit, the plan is right as it stands.
        if repository.head().await? == running.head {
            self.restore_plan(running.text.clone()).await?;
        }
        if let Some(row) = self.rows.iter_mut().rfind(|row| row.state == State::Unfinished) {
            row.usage.uncounted_replies += 1;
        }
        self.stop(repository).await
    }
}
