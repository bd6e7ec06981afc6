//! Which changes a review covers.

use super::diff::{self, FileDiff};
use super::marker::Marker;
use super::prompt::Stance;
use crate::git::{Git, items, path_of};
use anyhow::{Context, Result};
use std::collections::HashSet;

const TRUNKS: [&str; 6] = ["origin/HEAD", "origin/main", "origin/master", "main", "master", "trunk"];

#[derive(Clone, Debug)]
pub enum Target {
    /// Staged, unstaged and untracked changes.
    WorkingTree,
    /// The commits since the branch left this base, or the default branch.
    Branch(Option<String>),
    /// The working tree if it has changes, or else the branch.
    Either,
    /// The commits since the last complete review; without one, the same as `Branch`.
    Incremental(Option<String>, Stance),
    /// From one snapshot to another.
    Turn(String, String),
}

pub struct Changes {
    /// Completes "Review of …".
    pub subject: String,
    pub files: Vec<FileDiff>,
    pub notes: Vec<String>,
    pub reach: Reach,
}

/// How the changes stand to the branch's history.
pub enum Reach {
    UpTo(String),
    OnTopOf(String),
    Apart,
}

/// Gets the diff of `target` from git, file by file.
pub async fn prepare(git: &Git, target: &Target) -> Result<Changes> {
    match target {
        Target::WorkingTree => working_tree(git).await,
        Target::Branch(base) => branch(git, base.as_deref()).await,
        Target::Either => match working_tree(git).await? {
            clean if clean.files.is_empty() && trunk(git).await.is_some() => branch(git, None).await,
            changes => Ok(changes),
        },
        Target::Incremental(base, stance) => incremental(git, base.as_deref(), *stance).await,
        Target::Turn(from, to) => {
            let files = diff::between(git, &[from, to]).await?;
            Ok(Changes { subject: "this turn's changes".into(), files, notes: vec![], reach: Reach::Apart })
        }
    }
}

async fn working_tree(git: &Git) -> Result<Changes> {
    let (head, view) = tokio::join!(git.commit("HEAD"), git.with_untracked());
    let from = match &head {
        Some(head) => head.clone(),
        None => git.empty_tree().await?,
    };
    let (view, against_files) = (view?, [from.as_str()]);
    let (mut files, staged) = tokio::try_join!(
        diff::between(&view.git, &against_files),
        git.run(&["diff", "--cached", "--name-only", "--no-renames", "-z"])
    )?;
    // A change that is staged, and undone in the file since, is still what a commit would take.
    let shown: HashSet<_> =
        files.iter().flat_map(|file| [file.path.clone(), file.old_path.clone()]).collect();
    if items(&staged).any(|name| !shown.contains(&path_of(name))) {
        let staged = diff::between(git, &["--cached", &from]).await?;
        files.extend(staged.into_iter().filter(|file| !shown.contains(&file.path)));
    }
    let reach = head.map_or(Reach::Apart, Reach::OnTopOf);
    Ok(Changes { subject: "the working tree".into(), files, notes: vec![], reach })
}

async fn head(git: &Git) -> Result<String> {
    git.commit("HEAD").await.context("this branch has no commits yet. Review the working tree instead")
}

async fn trunk(git: &Git) -> Option<&'static str> {
    for name in TRUNKS {
        if git.commit(name).await.is_some() {
            return Some(name);
        }
    }
    None
}

async fn fork_point(git: &Git, base: &str) -> Result<String> {
    let commit =
        git.commit(base).await.with_context(|| format!("no branch, tag or commit is named \"{base}\""))?;
    let shared = git.line(&["merge-base", &commit, "HEAD"]).await.ok();
    shared.with_context(|| {
        format!("{base} shares no history with HEAD. A shallow clone needs `git fetch --unshallow`")
    })
}

/// Where the branch left the default branch, if it has commits of its own.
pub async fn own_start(git: &Git, head: &str) -> Option<String> {
    fork_point(git, trunk(git).await?).await.ok().filter(|start| start != head)
}

async fn branch(git: &Git, base: Option<&str>) -> Result<Changes> {
    let base = match base {
        Some(base) => base,
        None => trunk(git).await.context("cannot tell which branch is the default. Name it with --base")?,
    };
    let (head, start) = tokio::join!(head(git), fork_point(git, base));
    let head = head?;
    commits(git, &start?, head, format!("the commits since {base}")).await
}

async fn commits(git: &Git, from: &str, head: String, subject: String) -> Result<Changes> {
    let range = [from, &head];
    let (files, uncommitted) = tokio::try_join!(
        diff::between(git, &range),
        git.run(&["--no-optional-locks", "status", "--porcelain", "--no-renames"])
    )?;
    let notes = (!uncommitted.is_empty()).then(|| "Uncommitted changes are not part of this review.".into());
    Ok(Changes { subject, files, notes: notes.into_iter().collect(), reach: Reach::UpTo(head) })
}

async fn incremental(git: &Git, base: Option<&str>, stance: Stance) -> Result<Changes> {
    let (head, reviewed) = (head(git).await?, Marker::of(git, stance).await?.commit()?);
    let start = match base {
        Some(base) => Some(fork_point(git, base).await?),
        None => own_start(git, &head).await,
    };
    let shared = match &reviewed {
        Some(reviewed) => fork_point(git, reviewed).await.ok(),
        None => None,
    };
    let note = match &reviewed {
        Some(reviewed) if shared.as_ref() == Some(reviewed) => {
            let subject = format!("the commits since the last review ({reviewed:.7})");
            return commits(git, reviewed, head, subject).await;
        }
        Some(_) => "The branch was rewritten after its last review, so its commits are reviewed again.",
        None => "This branch has no earlier review.",
    };
    let (from, subject) = match start.or(shared) {
        Some(start) => (start.clone(), format!("the commits since {start:.7}")),
        None => match git.commit("HEAD^").await {
            Some(parent) => (parent, "the latest commit".into()),
            None => (git.empty_tree().await?, "the first commit".into()),
        },
    };
    let mut changes = commits(git, &from, head, subject).await?;
    changes.notes.insert(0, note.into());
    Ok(changes)
}
