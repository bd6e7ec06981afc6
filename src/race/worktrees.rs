//! A race's worktrees. A manifest names them before they exist, so that they can be found after a crash.

use crate::crew::{Context, Crew};
use crate::environment::Environment;
use crate::git::{Git, as_items, items, path_of};
use crate::identity::Identity;
use crate::records::{FORMAT_VERSION, read_versioned};
use crate::secrets::is_secret;
use crate::storage::{Durability, create_private_dir, random_id, state_dir, write_json, write_whole};
use anyhow::{Context as _, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

const MANIFEST: &str = "race.json";
/// The one place under `.claude` where Claude Code treats an edit as any other in the project.
const WORKTREES: &str = ".claude/worktrees";

#[derive(Serialize, Deserialize)]
pub struct Worktrees {
    version: u32,
    pub owner: Identity,
    pub stage: Stage,
    pub project: PathBuf,
    pub expires: Option<Timestamp>,
    /// Holds the manifest and the patches.
    store: PathBuf,
    repository: PathBuf,
    /// Holds the worktrees.
    folder: PathBuf,
    /// The commit that every worktree starts from.
    start: String,
    pub lanes: Vec<Lane>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    Creating,
    Working,
    Removed,
}

#[derive(Serialize, Deserialize)]
pub struct Lane {
    pub worktree: PathBuf,
    /// Exists once the work is saved; empty if there was none.
    pub patch: PathBuf,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Diffstat {
    pub files: usize,
    pub added: usize,
    pub removed: usize,
}

pub fn stores() -> Result<PathBuf> {
    state_dir("races")
}

/// A commit, on no branch, of the user's files as they stand. Also returns those that it leaves
/// out: a Read rule names a file's own path, and would not cover its copy, and an uncommitted
/// secret would show in the commit's diff.
pub async fn starting_point(git: &Git, crew: &impl Crew) -> Result<(String, Vec<PathBuf>)> {
    let view = git.with_all_staged().await?;
    let names: Vec<_> = items(&view.git.run(&["ls-files", "-z"]).await?).map(path_of).collect();
    let mut denied = crew.unreadable(names.iter().map(|name| git.root.join(name)).collect()).await?;
    denied.extend(renamed_from_unreadable(&view.git, crew).await?);
    let mut withheld: Vec<PathBuf> =
        denied.iter().filter_map(|path| path.strip_prefix(&git.root).ok()).map(Into::into).collect();
    let suspects: Vec<_> =
        names.into_iter().filter(|name| is_secret(name) && !withheld.contains(name)).collect();
    withheld.extend(git.uncommitted(&suspects).await);
    view.git.feed(&["update-index", "--force-remove", "-z", "--stdin"], &as_items(&withheld)).await?;
    let tree = view.git.line(&["write-tree"]).await?;
    let mut args =
        vec!["-c", "user.name=pi-bridge", "-c", "user.email=pi-bridge@localhost", "commit-tree", &tree];
    args.extend(["--no-gpg-sign", "-m", "The working tree at the start of this task"]);
    // With a parent, `git show` would print the withheld files as deleted.
    let parent = git.commit("HEAD").await.filter(|_| denied.is_empty());
    if let Some(parent) = &parent {
        args.extend(["-p", parent]);
    }
    Ok((git.line(&args).await?, withheld))
}

/// The new paths of unreadable files that the user has moved since the last commit.
async fn renamed_from_unreadable(git: &Git, crew: &impl Crew) -> Result<Vec<PathBuf>> {
    let listed =
        git.run(&["diff", "--cached", "-z", "--name-status", "--find-renames", "--diff-filter=R"]).await?;
    let fields: Vec<_> = items(&listed).map(|field| git.root.join(path_of(field))).collect();
    let (renames, _) = fields.as_chunks::<3>();
    let old_paths = renames.iter().map(|[_, old, _]| old.clone()).collect();
    let denied = crew.unreadable(old_paths).await?;
    Ok(renames.iter().filter(|[_, old, _]| denied.contains(old)).map(|[.., new]| new.clone()).collect())
}

impl Worktrees {
    pub fn plan(git: &Git, start: String, names: &[String], context: &Context) -> Result<Self> {
        let id = random_id();
        let (store, folder) = (stores()?.join(&id), context.cwd.join(WORKTREES).join(format!("pi-{id}")));
        let lane = |(name, number): (&String, usize)| {
            let plain: String =
                name.chars().take(40).map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).collect();
            Lane {
                worktree: folder.join(format!("pi-{number}")),
                patch: store.join(format!("{plain}-{number}.patch")),
            }
        };
        Ok(Self {
            version: FORMAT_VERSION,
            owner: Identity::own(),
            stage: Stage::Creating,
            project: context.project.clone(),
            expires: context.settings.run.keep().and_then(|keep| Timestamp::now().checked_add(keep).ok()),
            lanes: names.iter().zip(1..).map(lane).collect(),
            store,
            repository: git.root.clone(),
            folder,
            start,
        })
    }

    pub fn load(store: &Path) -> Result<Option<Self>> {
        read_versioned(&store.join(MANIFEST))
    }

    fn enter(&mut self, stage: Stage) -> Result<()> {
        self.stage = stage;
        create_private_dir(&self.store)?;
        write_json(&self.store.join(MANIFEST), self, Durability::Synced)
    }

    pub async fn create(&mut self, git: &Git) -> Result<()> {
        self.enter(Stage::Creating)?;
        create_private_dir(&self.folder)?;
        // Hides the folder from the user's `git status`.
        std::fs::write(self.folder.join(".gitignore"), "*\n")?;
        for lane in &self.lanes {
            git.run(&["worktree", "add", "--detach", &lane.worktree.to_string_lossy(), &self.start]).await?;
        }
        self.enter(Stage::Working)
    }

    /// Writes all that differs from the start, whether the agent committed it or not.
    pub async fn save_patch(&self, lane: &Lane, environment: &Environment) -> Result<Diffstat> {
        let git = Git::open(&lane.worktree, environment).await?;
        // Without its `.git` file, the folder would pass for a part of the user's own tree.
        anyhow::ensure!(git.root == lane.worktree.canonicalize()?, "it is no longer a git worktree");
        let tree = git.snapshot().await?;
        let compare = |form| ["diff-tree", "-r", "--find-renames", form, &self.start, &tree];
        let (as_patch, as_counts) = (compare("--binary"), compare("--numstat"));
        let (patch, counts) = tokio::try_join!(git.run(&as_patch), git.line(&as_counts))?;
        let path = lane.patch.clone();
        tokio::task::spawn_blocking(move || write_whole(&path, &patch, Durability::Synced)).await??;
        // A binary file's counts are dashes.
        let column =
            |at| counts.lines().filter_map(|line| line.split('\t').nth(at)?.parse::<usize>().ok()).sum();
        Ok(Diffstat { files: counts.lines().count(), added: column(0), removed: column(1) })
    }

    pub fn holds_unsaved_work(&self, lane: &Lane) -> bool {
        self.stage == Stage::Working && lane.worktree.exists() && !lane.patch.exists()
    }

    /// Removes every worktree but those that hold unsaved work.
    pub async fn remove(&mut self, environment: &Environment) -> Result<()> {
        let git = Git::open(&self.repository, environment).await;
        for lane in self.lanes.iter().filter(|lane| !self.holds_unsaved_work(lane)) {
            remove_folder(lane.worktree.clone()).await?;
            if let Ok(git) = &git {
                // Fails for one that was never created.
                let _ = git
                    .run(&["worktree", "remove", "--force", "--force", &lane.worktree.to_string_lossy()])
                    .await;
            }
        }
        if self.lanes.iter().any(|lane| lane.worktree.exists()) {
            return Ok(());
        }
        remove_folder(self.folder.clone()).await?;
        // These go only if they are empty.
        self.folder.ancestors().skip(1).take(2).for_each(|above| drop(std::fs::remove_dir(above)));
        self.enter(Stage::Removed)
    }
}

async fn remove_folder(folder: PathBuf) -> Result<()> {
    let remove = move || match folder.exists() {
        true => {
            std::fs::remove_dir_all(&folder).with_context(|| format!("cannot remove {}", folder.display()))
        }
        false => Ok(()),
    };
    tokio::task::spawn_blocking(remove).await?
}
