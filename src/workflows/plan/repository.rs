//! What a plan asks of git.
//!
//! The bridge only reads the repository itself. A branch or a commit is made by a command that the
//! executor runs, so that the user's rules, sandbox and hooks apply to it.

use super::naming::variants;
use crate::os::git::{Git, as_items, items, path_of};
use crate::os::secrets::is_secret;
use crate::os::shell::quoted;
use crate::pi::paths::real;
use crate::run::context::Context;
use anyhow::{Context as _, Result, ensure};
use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

const USUAL_DEFAULTS: [&str; 3] = ["main", "master", "trunk"];
pub const MARK_TRAILER: &str = "Plan-Task: ";
/// Has the permissions of a commit, and changes nothing.
pub const TRIAL_COMMIT: &str = "git add --dry-run --update && git commit --dry-run --short";

pub struct Repository {
    pub git: Git,
}

/// What differs from the last commit. Paths start at the root.
#[derive(Default)]
pub struct Changes {
    /// All that a commit would take.
    pub paths: BTreeSet<PathBuf>,
    /// Those of them that git does not know yet.
    pub new: BTreeSet<PathBuf>,
    /// New, and for no commit: secrets by name, installed packages and other repositories.
    pub left_out: Vec<PathBuf>,
    /// `git add` refuses a file whose deletion is staged.
    staged: HashSet<PathBuf>,
}

/// The files that a commit's command reads. They go when this is dropped.
pub struct Commit {
    pub command: String,
    files: [PathBuf; 2],
}

impl Drop for Commit {
    fn drop(&mut self) {
        for file in &self.files {
            let _ = std::fs::remove_file(file);
        }
    }
}

impl Changes {
    pub fn leave_out(&mut self, names: &BTreeSet<String>) {
        for path in self.new.extract_if(.., |path| names.contains(path.to_string_lossy().as_ref())) {
            self.paths.remove(&path);
            self.left_out.push(path);
        }
    }

    pub fn besides(&self, plan: &Path) -> impl Iterator<Item = &PathBuf> {
        self.paths.iter().filter(move |path| *path != plan)
    }
}

impl Repository {
    pub async fn open(context: &Context) -> Result<Self> {
        Ok(Self { git: Git::open(&context.cwd, &context.environment).await? })
    }

    pub async fn head(&self) -> Result<String> {
        self.git.commit("HEAD").await.context("this repository has no commit yet. Make a first one")
    }

    /// Empty where HEAD is detached.
    pub async fn branch(&self) -> Result<String> {
        self.git.line(&["branch", "--show-current"]).await
    }

    pub async fn is_default(&self, branch: &str) -> bool {
        let (remote, configured) = tokio::join!(
            self.git.line(&["for-each-ref", "--format=%(symref:lstrip=3)", "refs/remotes/*/HEAD"]),
            self.git.line(&["config", "init.defaultBranch"])
        );
        let named = [remote.unwrap_or_default(), configured.unwrap_or_default()];
        USUAL_DEFAULTS.contains(&branch)
            || named.iter().flat_map(|names| names.lines()).any(|name| name == branch)
    }

    pub async fn descends_from(&self, commit: &str) -> bool {
        self.git.run(&["merge-base", "--is-ancestor", commit, "HEAD"]).await.is_ok()
    }

    pub async fn ensure_can_commit(&self) -> Result<()> {
        let author = self.git.run(&["var", "GIT_AUTHOR_IDENT"]).await;
        author.ok().context("git does not know who commits. Set user.name and user.email")?;
        let lock = self.git.index.with_added_extension("lock");
        ensure!(!lock.exists(), "git cannot commit. If no git is running, remove {}", lock.display());
        Ok(())
    }

    /// Whether `branch` exists, and has commits that HEAD lacks.
    pub async fn is_ahead(&self, branch: &str) -> bool {
        let missing = self.git.line(&["rev-list", "-1", &format!("HEAD..refs/heads/{branch}"), "--"]).await;
        missing.is_ok_and(|commit| !commit.is_empty())
    }

    pub async fn free_branch(&self, wanted: &str) -> Result<String> {
        let taken = self.git.line(&["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"]).await?;
        let taken: HashSet<_> = taken.lines().filter_map(|name| name.split('/').next()).collect();
        Ok(variants(wanted).find(|name| !taken.contains(name.as_str())).unwrap_or_default())
    }

    /// The marks of the tasks that this branch has commits for. It reads all history, so only if needed.
    pub async fn marks(&self, is_needed: bool) -> Result<HashSet<String>> {
        if !is_needed {
            return Ok(HashSet::new());
        }
        let search = ["log", "--no-show-signature", "--format=%B", "--fixed-strings", "--grep", MARK_TRAILER];
        self.head().await?;
        let messages = self.git.line(&search).await?;
        Ok(messages
            .lines()
            .filter_map(|line| line.trim().strip_prefix(MARK_TRAILER))
            .map(String::from)
            .collect())
    }

    pub async fn changes(&self) -> Result<Changes> {
        let status =
            ["--no-optional-locks", "status", "--porcelain", "-z", "--no-renames", "--untracked-files=no"];
        let (tracked, untracked) = tokio::try_join!(self.git.run(&status), self.git.untracked())?;
        let mut changes = Changes::default();
        for entry in items(&tracked) {
            let Some((states, name)) = entry.split_at_checked(3) else { continue };
            changes.paths.insert(path_of(name));
            if states[1] == b' ' {
                changes.staged.insert(path_of(name));
            }
        }
        for path in untracked.files {
            if is_secret(&path) {
                changes.left_out.push(path);
            } else {
                changes.staged.remove(&path);
                changes.paths.insert(path.clone());
                changes.new.insert(path);
            }
        }
        changes.left_out.extend(untracked.packages);
        changes.left_out.extend(untracked.repositories);
        Ok(changes)
    }

    /// The paths and the message go in files, so that the command is the same for every commit and holds
    /// no model's words. `git add --all` would fail on the devices that the sandbox puts in the project.
    pub async fn prepare_commit(&self, changes: &Changes, message: String, cwd: &Path) -> Result<Commit> {
        let files =
            ["PI_PLAN_PATHS", "PI_PLAN_MESSAGE"].map(|name| real(&self.git.index.with_file_name(name)));
        let [paths_file, message_file] =
            files.each_ref().map(|file| quoted(&file.strip_prefix(cwd).unwrap_or(file).to_string_lossy()));
        let mut pathspecs = vec![];
        for path in changes.paths.iter().filter(|path| !changes.staged.contains(*path)) {
            let mut pathspec = std::ffi::OsString::from(":(top,literal)");
            pathspec.push(path);
            pathspecs.push(PathBuf::from(pathspec));
        }
        let mut command = format!("git commit --quiet --allow-empty --file {message_file}");
        if !pathspecs.is_empty() {
            command = format!("git add --pathspec-file-nul --pathspec-from-file {paths_file} && {command}");
        }
        let commit = Commit { command, files };
        let write = move || {
            std::fs::write(&commit.files[0], as_items(&pathspecs))?;
            std::fs::write(&commit.files[1], message)?;
            anyhow::Ok(commit)
        };
        tokio::task::spawn_blocking(write).await?.context("cannot write in git's folder")
    }
}
