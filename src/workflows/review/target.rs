//! Which changes a review covers.

use super::diff::{self, FileDiff};
use super::marker::Marker;
use crate::os::git::Git;
use crate::text::listed;
use anyhow::{Context, Result};
use std::collections::HashSet;
use std::path::{Path, PathBuf};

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
    Incremental(Option<String>),
    /// From one snapshot to another. Their objects are in a folder of their own.
    Turn { from: String, to: String, objects: PathBuf },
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

impl Reach {
    /// After a complete review. One of the working tree has seen no commit, so it can only set a
    /// starting point, on a branch that has none to miss.
    pub async fn advance(&self, marker: &Marker, git: &Git) -> Result<()> {
        match self {
            Self::UpTo(head) => marker.set(head),
            Self::OnTopOf(head) if !marker.is_set() && own_start(git, head).await.is_none() => {
                marker.set(head)
            }
            _ => Ok(()),
        }
    }
}

/// Gets the diff of `target` from git, file by file.
pub async fn prepare(git: &Git, target: &Target, marker: &Marker) -> Result<Changes> {
    match target {
        Target::WorkingTree => working_tree(git).await,
        Target::Branch(base) => branch(git, base.as_deref()).await,
        Target::Either => match working_tree(git).await? {
            clean if clean.files.is_empty() && trunk(git).await.is_some() => branch(git, None).await,
            changes => Ok(changes),
        },
        Target::Incremental(base) => incremental(git, base.as_deref(), marker).await,
        Target::Turn { from, to, objects } => {
            let files = diff::between(&git.writing_to(objects)?, &[from, to]).await?;
            Ok(Changes { subject: "this turn's changes".into(), files, notes: vec![], reach: Reach::Apart })
        }
    }
}

async fn working_tree(git: &Git) -> Result<Changes> {
    uncommitted(Path::new(""), git).await
}

/// The uncommitted changes of the repository in `folder`, and of its submodules.
async fn uncommitted(folder: &Path, git: &Git) -> Result<Changes> {
    let (head, view, untracked) = tokio::join!(git.commit("HEAD"), git.view(), git.untracked());
    let view = view?;
    let untracked = untracked?;
    view.announce(&untracked.files).await?;
    let from = match &head {
        Some(head) => head.clone(),
        None => git.empty_tree().await?,
    };
    let against_files = [from.as_str()];
    let (mut files, staged, unstaged, submodules) = tokio::try_join!(
        diff::within(folder, &view.git, &against_files),
        git.paths(&["diff", "--cached", "--name-only", "--no-renames", "-z"]),
        git.paths(&["diff-files", "--name-only", "--ignore-submodules=dirty", "-z"]),
        git.submodules()
    )?;
    // A change that is staged, and undone or overwritten in the file since, is still what a commit would take.
    let unstaged: HashSet<_> = unstaged.into_iter().collect();
    let twice: HashSet<_> =
        staged.iter().filter(|path| unstaged.contains(*path)).map(|path| folder.join(path)).collect();
    let shown: HashSet<_> =
        files.iter().flat_map(|file| [file.path.clone(), file.old_path.clone()]).collect();
    let differs = |path: &PathBuf| twice.contains(path) || !shown.contains(path);
    if staged.iter().any(|path| differs(&folder.join(path))) {
        for version in diff::within(folder, git, &["--cached", &from]).await? {
            if differs(&version.path) {
                add_staged(&mut files, version);
            }
        }
    }
    let mut notes = vec![];
    let packages = Vec::from_iter(untracked.packages);
    for (kind, paths) in
        [("repositories of their own", untracked.repositories), ("installed packages", packages)]
    {
        let paths: Vec<_> = paths.iter().map(|path| folder.join(path)).collect();
        if !paths.is_empty() {
            notes.push(format!("Left out as {kind}: {}", listed(&paths)));
        }
    }
    for path in submodules {
        let inner = Box::pin(uncommitted(&folder.join(&path), &git.submodule(&path).await?)).await?;
        files.extend(inner.files);
        notes.extend(inner.notes);
    }
    let reach = head.map_or(Reach::Apart, Reach::OnTopOf);
    Ok(Changes { subject: "the working tree".into(), files, notes, reach })
}

/// A staged version that adds no line of its own would only repeat the diff.
fn add_staged(files: &mut Vec<FileDiff>, staged: FileDiff) {
    let Some(file) = files.iter_mut().find(|file| file.path == staged.path) else {
        return files.push(staged);
    };
    let known: HashSet<_> = file.text.lines().collect();
    let mut changed = staged.text.lines().skip_while(|line| !line.starts_with("@@"));
    if changed.any(|line| line.starts_with(['+', '-']) && !known.contains(line)) {
        file.text += "[The file's staged version differs. A commit would now take this change instead:]\n";
        file.text += &staged.text;
        // The guards must know of both names.
        if staged.old_path != staged.path {
            file.old_path = staged.old_path;
        }
    }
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
async fn own_start(git: &Git, head: &str) -> Option<String> {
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
    let mut notes = vec![];
    if !uncommitted.is_empty() {
        notes.push("Uncommitted changes are not part of this review.".into());
    }
    Ok(Changes { subject, files, notes, reach: Reach::UpTo(head) })
}

async fn incremental(git: &Git, base: Option<&str>, marker: &Marker) -> Result<Changes> {
    let head = head(git).await?;
    let reviewed = marker.commit()?;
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
        None => (git.parent_of(&head).await?, "the latest commit".into()),
    };
    let mut changes = commits(git, &from, head, subject).await?;
    changes.notes.insert(0, note.into());
    Ok(changes)
}
