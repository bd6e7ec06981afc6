//! A race's copies and patches. A manifest names them before they exist, so that they can be found
//! after a crash.

use super::patch::{self, Diffstat};
use crate::os::environment::Environment;
use crate::os::git::Git;
use crate::os::git::view::{Staging, View, copy_index};
use crate::os::identity::Identity;
use crate::os::storage::{
    Durability, append_private, create_private_dir, remove_folder, state_dir, write_json,
};
use crate::records::{FORMAT_VERSION, read_versioned};
use crate::run::context::Context;
use anyhow::{Result, ensure};
use futures_util::future::try_join_all;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

const MANIFEST: &str = "race.json";
/// The one place under `.claude` where Claude Code treats an edit as any other in the project.
pub const PLACE: &str = ".claude/worktrees";

#[derive(Serialize, Deserialize)]
pub struct Copies {
    version: u32,
    pub owner: Identity,
    pub stage: Stage,
    pub project: PathBuf,
    pub expires: Option<Timestamp>,
    /// Holds the manifest and the patches. Its name is the id of the race's record.
    store: PathBuf,
    pub repository: PathBuf,
    /// Holds the copies.
    folder: PathBuf,
    /// The commit that every copy starts from.
    pub start: String,
    pub lanes: Vec<Lane>,
    /// Absent where the lanes are git worktrees of the user's repository, as those of version 0.1 are.
    #[serde(default)]
    pub has_own_repositories: bool,
    pub results: Option<Results>,
}

/// What `apply` needs of the report.
#[derive(Default, Serialize, Deserialize)]
pub struct Results {
    /// By the candidate's number, less one.
    pub patches: Vec<Option<PathBuf>>,
    /// The number of the patch to take unasked.
    pub winner: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    Creating,
    Working,
    Removed,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Lane {
    #[serde(rename = "worktree")]
    pub copy: PathBuf,
    /// Exists once the work is saved; empty if there was none.
    pub patch: PathBuf,
    /// The tree that the racer found, after `--setup`. The patch starts from it.
    pub start: Option<String>,
}

pub fn stores() -> Result<PathBuf> {
    state_dir("races")
}

/// Whoever holds this is running the race or cleaning up after it. `None` if another process is.
pub fn claim(store: &Path) -> Result<Option<File>> {
    let lock = append_private(&store.join("lock"))?;
    Ok((!matches!(lock.try_lock(), Err(TryLockError::WouldBlock))).then_some(lock))
}

impl Lane {
    /// Ours. The one in the copy's own repository is the racer's to change.
    pub fn index(&self) -> PathBuf {
        self.copy.with_extension("index")
    }
}

impl Copies {
    pub fn plan(id: &str, git: &Git, names: &[String], context: &Context) -> Result<Self> {
        let mut copies = Self {
            version: FORMAT_VERSION,
            owner: Identity::own(),
            stage: Stage::Creating,
            project: context.project.clone(),
            expires: context.settings.run.expiry(),
            store: stores()?.join(id),
            repository: git.root.clone(),
            folder: context.cwd.canonicalize()?.join(PLACE).join(format!("pi-{id}")),
            start: String::new(),
            lanes: vec![],
            has_own_repositories: true,
            results: None,
        };
        copies.lanes = names.iter().zip(1..).map(|(name, number)| copies.lane(name, number)).collect();
        Ok(copies)
    }

    /// A dialog about a file shows its path, and so whose it is.
    pub fn lane(&self, name: &str, number: usize) -> Lane {
        let plain: String =
            name.chars().take(32).map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).collect();
        let name = format!("{plain}-{number}");
        Lane { copy: self.folder.join(&name), patch: self.store.join(format!("{name}.patch")), start: None }
    }

    pub fn load(store: &Path) -> Result<Option<Self>> {
        read_versioned(&store.join(MANIFEST))
    }

    pub fn save(&self) -> Result<()> {
        write_json(&self.store.join(MANIFEST), self, Durability::Synced)
    }

    pub fn enter(&mut self, stage: Stage) -> Result<()> {
        self.stage = stage;
        self.save()
    }

    /// Returns the claim, which must be held for as long as the race lasts.
    pub fn begin(&self) -> Result<Option<File>> {
        create_private_dir(&self.store)?;
        let claim = claim(&self.store)?;
        self.save()?;
        create_private_dir(&self.folder)?;
        // Hides the folder from the user's `git status`.
        std::fs::write(self.folder.join(".gitignore"), "*\n")?;
        Ok(claim)
    }

    /// Holds what the start and the patches need beyond the user's own objects.
    pub fn objects(&self) -> PathBuf {
        self.folder.join("objects")
    }

    /// Every file of the copy as it stands. No git runs in the copy's own repository, whose
    /// configuration could name any program.
    async fn stage_work(&self, lane: &Lane, environment: &Environment) -> Result<View> {
        let git = if self.has_own_repositories {
            ensure!(lane.index().exists(), "{} was removed", lane.index().display());
            Git::open(&self.repository, environment).await?.over(&lane.copy, &lane.index())
        } else {
            Git::open(&lane.copy, environment).await?
        };
        // Without its `.git` file, a worktree would pass for a part of the user's own tree.
        ensure!(git.root.canonicalize()? == lane.copy.canonicalize()?, "it is no longer a git worktree");
        let view = git
            .staged(Staging { objects: &self.objects(), most_bytes: u64::MAX, takes_repositories: true })
            .await?;
        let racers = git.with_index(&lane.copy.join(".git/index"));
        let forced = racers.paths(&["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"]).await;
        let mut forced = forced.unwrap_or_default();
        forced.retain(|path| lane.copy.join(path).is_file());
        view.update(&["--add", "--replace"], &forced).await?;
        Ok(view)
    }

    /// Takes the copy as it stands for its start. Returns that tree.
    pub async fn restart(&self, lane: &Lane, environment: &Environment) -> Result<String> {
        let view = self.stage_work(lane, environment).await?;
        copy_index(&view.git.index, &lane.index())?;
        view.tree().await
    }

    /// Writes all that differs from the start, whether the agent committed it or not.
    pub async fn save_patch(&self, lane: &Lane, environment: &Environment) -> Result<Diffstat> {
        let view = self.stage_work(lane, environment).await?;
        patch::save(&view.git, lane.start.as_ref().unwrap_or(&self.start), &view.tree().await?, &lane.patch)
            .await
    }

    pub fn was_refused(&self) -> bool {
        self.results.as_ref().is_some_and(|results| results.patches.is_empty())
    }

    pub fn holds_unsaved_work(&self, lane: &Lane) -> bool {
        self.stage == Stage::Working && lane.copy.exists() && !lane.patch.exists()
    }

    /// Removes every copy but those that hold unsaved work.
    pub async fn remove(&mut self, environment: &Environment) -> Result<()> {
        let spent: Vec<_> = self.lanes.iter().filter(|lane| !self.holds_unsaved_work(lane)).collect();
        let removals: Vec<_> = spent.iter().map(|lane| remove(&lane.copy)).collect();
        try_join_all(removals).await?;
        if !self.has_own_repositories
            && let Ok(git) = Git::open(&self.repository, environment).await
        {
            for lane in spent {
                // Fails for one that was never created.
                let _ = git
                    .run(&["worktree", "remove", "--force", "--force", &lane.copy.to_string_lossy()])
                    .await;
            }
        }
        if self.lanes.iter().any(|lane| lane.copy.exists()) {
            return Ok(());
        }
        remove(&self.folder).await?;
        for above in self.folder.ancestors().skip(1).take(2) {
            // It goes only if it is empty.
            let _ = std::fs::remove_dir(above);
        }
        self.enter(Stage::Removed)
    }
}

pub async fn remove(folder: &Path) -> Result<()> {
    let folder = folder.to_owned();
    tokio::task::spawn_blocking(move || remove_folder(&folder)).await?
}
