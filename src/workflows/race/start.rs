//! The user's files as they stand, which every copy starts from.

use super::copies::Lane;
use super::{dependencies, files};
use crate::os::git::view::{Staging, View, borrow_objects, copy_index};
use crate::os::git::{Git, items, path_of};
use crate::os::secrets::is_secret;
use crate::text::listed;
use crate::workflows::executor::Guards;
use anyhow::Result;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The settings that say who commits and how files are read. Remotes and hooks are not among them.
const CARRIED_SETTINGS: &str =
    r"^(user\.|filter\.|core\.(autocrlf|eol|filemode|symlinks|ignorecase|excludesfile|attributesfile)$)";
const CARRIED_FILES: [&str; 3] = ["shallow", "info/exclude", "info/attributes"];

pub struct Start {
    /// On no branch, and in none of the user's object folders.
    pub commit: String,
    /// A Read rule names a file's own path, and would not cover its copy. An uncommitted secret
    /// would show in the commit's diff.
    withheld: Vec<PathBuf>,
    git: Git,
    view: View,
    objects: PathBuf,
    /// The tree with the withheld files.
    whole: String,
    has_history: bool,
    contents: Arc<files::Contents>,
}

fn staging(objects: &Path) -> Staging<'_> {
    Staging { objects, most_bytes: u64::MAX, takes_repositories: false }
}

impl Start {
    pub async fn take(git: &Git, objects: PathBuf, guards: &impl Guards) -> Result<Self> {
        let view = git.staged(staging(&objects)).await?;
        let whole = view.tree().await?;
        let mut sources = view.git.paths(&["ls-files", "-z"]).await?;
        let links: Vec<_> =
            sources.extract_if(.., |path| dependencies::is_link_to_packages(&git.root, path)).collect();
        view.update(&["--force-remove"], &links).await?;
        let (mut installed, moves) =
            tokio::try_join!(dependencies::find(&view.git, &links), moves(&view.git))?;
        let names = sources.iter().chain(&installed).chain(moves.iter().map(|(old, _)| old));
        let denied = guards.unreadable_of_many(names.map(|name| git.root.join(name)).collect()).await?;
        let mut withheld: Vec<PathBuf> =
            denied.iter().filter_map(|path| path.strip_prefix(&git.root).ok()).map(Into::into).collect();
        let mut unwanted: HashSet<_> = withheld.iter().cloned().collect();
        // With a parent, `git show` would print the withheld files as deleted.
        let has_history =
            !sources.iter().chain(moves.iter().map(|(old, _)| old)).any(|name| unwanted.contains(name));
        for (old, new) in moves {
            if unwanted.contains(&old) {
                withheld.retain(|name| *name != old);
                withheld.extend(new.filter(|new| !unwanted.contains(new)));
            }
        }
        let suspects = sources.iter().filter(|name| is_secret(name) && !withheld.contains(name));
        withheld.extend(git.uncommitted(&Vec::from_iter(suspects.cloned())).await);
        unwanted.extend(withheld.iter().cloned());
        view.update(&["--force-remove"], &withheld).await?;
        sources.retain(|name| !unwanted.contains(name));
        installed.retain(|name| !unwanted.contains(name));
        let parent = git.commit("HEAD").await.filter(|_| has_history);
        let commit = commit(&view, parent.as_deref()).await?;
        let contents = Arc::new(files::Contents { root: git.root.clone(), sources, installed });
        Ok(Self { commit, withheld, git: git.clone(), view, objects, whole, has_history, contents })
    }

    /// Makes a copy with a repository of its own, which only reads the user's objects.
    pub async fn copy_to(&self, lane: &Lane) -> Result<()> {
        let contents = self.contents.clone();
        let copy = lane.copy.clone();
        tokio::task::spawn_blocking(move || contents.copy_to(&copy)).await??;
        let own = self.git.create_beside(&lane.copy).await?;
        let git_dir = lane.copy.join(".git");
        borrow_objects(&own.objects, &self.objects)?;
        copy_index(&self.view.git.index, &own.index)?;
        copy_index(&self.view.git.index, &lane.index())?;
        std::fs::create_dir_all(git_dir.join("info"))?;
        for name in CARRIED_FILES {
            let original = self.git.root.join(self.git.line(&["rev-parse", "--git-path", name]).await?);
            if original.is_file() {
                std::fs::copy(original, git_dir.join(name))?;
            }
        }
        // It fails when there are none.
        let settings =
            self.git.run(&["config", "-z", "--get-regexp", CARRIED_SETTINGS]).await.unwrap_or_default();
        for setting in String::from_utf8_lossy(&settings).split_terminator('\0') {
            let (name, value) = setting.split_once('\n').unwrap_or((setting, "true"));
            own.run(&["config", "--", name, value]).await?;
        }
        if self.has_history {
            let list = [
                "for-each-ref",
                "--format=%(objectname) %(refname)",
                "refs/heads",
                "refs/remotes",
                "refs/tags",
            ];
            std::fs::write(git_dir.join("packed-refs"), self.git.run(&list).await?)?;
        }
        own.run(&["update-ref", "--no-deref", "HEAD", &self.commit]).await.map(drop)
    }

    pub fn note(&self) -> Option<String> {
        let reason = "under a Read permission rule, or as likely to hold secrets";
        if self.withheld.is_empty() {
            return None;
        }
        Some(format!("Left out of the copies {reason}: {}", listed(&self.withheld)))
    }

    /// Those of the user's files that have changed since.
    pub async fn changed_since(&self) -> Result<Vec<PathBuf>> {
        let now = self.git.snapshot(staging(&self.objects)).await?;
        self.view.git.paths(&["diff-tree", "-r", "-z", "--name-only", &self.whole, &now]).await
    }
}

/// The files that the user has deleted or moved since the last commit, and where to.
async fn moves(git: &Git) -> Result<Vec<(PathBuf, Option<PathBuf>)>> {
    let listed =
        git.run(&["diff", "--cached", "-z", "--name-status", "--find-renames", "--diff-filter=RD"]).await?;
    let mut fields = items(&listed);
    let mut moves = vec![];
    while let Some(status) = fields.next() {
        let Some(old) = fields.next() else { break };
        let new = if status.starts_with(b"R") { fields.next() } else { None };
        moves.push((path_of(old), new.map(path_of)));
    }
    Ok(moves)
}

async fn commit(view: &View, parent: Option<&str>) -> Result<String> {
    let tree = view.tree().await?;
    let mut args =
        vec!["-c", "user.name=pi-bridge", "-c", "user.email=pi-bridge@localhost", "commit-tree", &tree];
    args.extend(["--no-gpg-sign", "-m", "The working tree at the start of this task"]);
    if let Some(parent) = parent {
        args.extend(["-p", parent]);
    }
    view.git.line(&args).await
}
