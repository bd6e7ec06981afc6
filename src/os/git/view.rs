//! The working tree as git would record it, seen through an index and an object folder of our own.

use super::{Git, as_items, items, path_of};
use crate::os::storage::create_private_dir;
use anyhow::{Context, Result};
use std::collections::{BTreeSet, HashSet};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use tempfile::TempDir;

/// A build may delete a file between git's listing it and git's reading it.
const ATTEMPTS: usize = 5;
/// Each marks its folder as one of installed packages.
const INSTALLERS_FILES: [&str; 5] = [
    "pyvenv.cfg",
    "node_modules/.package-lock.json",
    "node_modules/.modules.yaml",
    "node_modules/.yarn-integrity",
    "node_modules/.yarn-state.yml",
];
const SUBMODULE_MODE: &[u8] = b"160000";

/// A repository with a throwaway copy of its index.
pub struct View {
    pub git: Git,
    _dir: TempDir,
}

/// What git neither tracks nor ignores.
#[derive(Default)]
pub struct Untracked {
    pub files: Vec<PathBuf>,
    pub repositories: Vec<PathBuf>,
    /// Folders of installed packages.
    pub packages: BTreeSet<PathBuf>,
}

#[derive(Clone, Copy)]
pub struct Staging<'a> {
    /// Where new objects go.
    pub objects: &'a Path,
    /// A larger file is recorded by its size and time alone.
    pub most_bytes: u64,
    /// Whether the files of untracked repositories count as the tree's own. No repository within
    /// is then run as one: its configuration could name any program.
    pub takes_repositories: bool,
}

pub async fn patiently<T, F: Future<Output = Result<T>>>(attempt: impl Fn() -> F) -> Result<T> {
    for _ in 1..ATTEMPTS {
        match attempt().await {
            Err(error) if error.to_string().starts_with("git: ") => {}
            outcome => return outcome,
        }
    }
    attempt().await
}

/// git trusts a file's recorded size and time only if they are older than the index.
pub fn copy_index(from: &Path, to: &Path) -> Result<()> {
    // A new repository has no index yet.
    let Ok(found) = from.metadata() else { return Ok(()) };
    let copied =
        std::fs::copy(from, to).and_then(|_| std::fs::File::open(to)?.set_modified(found.modified()?));
    copied.context("cannot copy git's index")
}

/// Lets the object folder `objects` draw on `other`.
pub fn borrow_objects(objects: &Path, other: &Path) -> Result<()> {
    create_private_dir(&objects.join("info"))?;
    let list = objects.join("info/alternates");
    let line = [other.as_os_str().as_bytes(), b"\n"].concat();
    let known = std::fs::read(&list).unwrap_or_default();
    if !known.split_inclusive(|byte| *byte == b'\n').any(|known| known == line) {
        crate::os::storage::append_private(&list)?.write_all(&line)?;
    }
    Ok(())
}

fn index_entry(object: &str, path: &Path) -> Vec<u8> {
    [b"100644 ", object.as_bytes(), b"\t", path.as_os_str().as_bytes(), b"\0"].concat()
}

impl Git {
    pub async fn view(&self) -> Result<View> {
        let dir = tempfile::tempdir()?;
        let git = self.with_index(&dir.path().join("index"));
        let from = self.index.clone();
        let to = git.index.clone();
        tokio::task::spawn_blocking(move || copy_index(&from, &to)).await??;
        Ok(View { git, _dir: dir })
    }

    /// Reads the repository's objects, and writes new ones to `objects`.
    pub fn writing_to(&self, objects: &Path) -> Result<Self> {
        borrow_objects(objects, &self.objects)?;
        Ok(self.clone().with_variable("GIT_OBJECT_DIRECTORY", &objects.to_string_lossy()))
    }

    pub async fn untracked(&self) -> Result<Untracked> {
        let listed = self.paths(&["ls-files", "-z", "--others", "--exclude-standard"]).await?;
        let markers =
            listed.iter().filter(|path| INSTALLERS_FILES.iter().any(|marker| path.ends_with(marker)));
        let installed: HashSet<_> = markers.filter_map(|path| path.parent()).collect();
        let holds_packages = |folder: &&Path| installed.contains(folder) && *folder != Path::new("");
        let mut found = Untracked::default();
        for path in &listed {
            if let Some(folder) = path.ancestors().filter(holds_packages).last() {
                found.packages.insert(folder.into());
            } else if path.as_os_str().as_bytes().ends_with(b"/") {
                found.repositories.push(path.components().collect());
            } else {
                found.files.push(path.clone());
            }
        }
        Ok(found)
    }

    /// Those that are checked out.
    pub async fn submodules(&self) -> Result<Vec<PathBuf>> {
        let listed = self.run(&["ls-files", "-z", "--stage"]).await?;
        let links = items(&listed).filter(|entry| entry.starts_with(SUBMODULE_MODE));
        let paths = links.filter_map(|entry| entry.splitn(2, |byte| *byte == b'\t').nth(1)).map(path_of);
        Ok(paths.filter(|path| self.root.join(path).join(".git").exists()).collect())
    }

    pub async fn submodule(&self, path: &Path) -> Result<Self> {
        Self::open(&self.root.join(path), &self.environment).await
    }

    /// Records every file as it stands, ignored ones aside, and returns the tree's id.
    pub async fn snapshot(&self, staging: Staging<'_>) -> Result<String> {
        self.staged(staging).await?.tree().await
    }

    /// A view whose index holds every file as it stands. A submodule's files stand in its place.
    pub async fn staged(&self, staging: Staging<'_>) -> Result<View> {
        let view = self.writing_to(staging.objects)?.view().await?;
        view.reveal_hidden().await?;
        let repositories = patiently(|| view.stage_files(staging)).await?;
        let untracked = if staging.takes_repositories { repositories } else { vec![] };
        for path in view.git.submodules().await?.into_iter().chain(untracked) {
            let inner = if staging.takes_repositories {
                self.over(&self.root.join(&path), &staging.objects.join("no-index"))
            } else {
                self.submodule(&path).await?
            };
            view.graft(&path, &Box::pin(inner.snapshot(staging)).await?).await?;
        }
        Ok(view)
    }
}

impl View {
    pub async fn tree(&self) -> Result<String> {
        // A partial clone lacks the files that were never checked out.
        self.git.line(&["write-tree", "--missing-ok"]).await
    }

    /// Makes `git diff` show these untracked files. It reads each one itself, so no object is written.
    pub async fn announce(&self, files: &[PathBuf]) -> Result<()> {
        if files.is_empty() {
            return Ok(());
        }
        let empty = self.git.line(&["hash-object", "--stdin"]).await?;
        let entries: Vec<_> = files.iter().flat_map(|path| index_entry(&empty, path)).collect();
        self.git.feed(&["update-index", "-z", "--index-info"], &entries).await.map(drop)
    }

    pub async fn update(&self, how: &[&str], paths: &[PathBuf]) -> Result<()> {
        if !paths.is_empty() {
            self.git.feed(&[&["update-index"], how, &["-z", "--stdin"]].concat(), &as_items(paths)).await?;
        }
        Ok(())
    }

    /// git does not look at a file that is outside a sparse checkout, or assumed unchanged.
    async fn reveal_hidden(&self) -> Result<()> {
        let listed = self.git.run(&["ls-files", "-z", "-v"]).await?;
        let flagged = items(&listed).filter(|entry| entry[0] == b'S' || entry[0].is_ascii_lowercase());
        let present: Vec<_> = flagged
            .map(|entry| path_of(&entry[2..]))
            .filter(|path| self.git.root.join(path).exists())
            .collect();
        self.update(&["--no-skip-worktree"], &present).await?;
        self.update(&["--no-assume-unchanged"], &present).await
    }

    /// Returns the untracked repositories.
    async fn stage_files(&self, staging: Staging<'_>) -> Result<Vec<PathBuf>> {
        let list_changed = self.git.run(&["diff-files", "-z", "--name-status", "--ignore-submodules=all"]);
        let (listed, untracked) = tokio::try_join!(list_changed, self.git.untracked())?;
        let mut gone = vec![];
        let mut changed = untracked.files;
        for [status, path] in Vec::from_iter(items(&listed)).as_chunks().0 {
            if *status == b"D" {
                gone.push(path_of(path));
            } else {
                changed.push(path_of(path));
            }
        }
        let mut present = vec![];
        let mut stand_ins = vec![];
        for path in changed {
            match self.git.root.join(&path).symlink_metadata().ok().filter(|found| !found.is_dir()) {
                Some(found) if found.len() > staging.most_bytes => {
                    // The zero byte has git take it for a binary file.
                    let sign = format!("\0{} {} {}", found.len(), found.mtime(), found.mtime_nsec());
                    let object = self.git.feed(&["hash-object", "-w", "--stdin"], sign.as_bytes()).await?;
                    stand_ins.extend(index_entry(String::from_utf8_lossy(&object).trim(), &path));
                }
                Some(_) => present.push(path),
                None => gone.push(path),
            }
        }
        self.update(&["--force-remove"], &gone).await?;
        self.update(&["--add", "--remove", "--replace"], &present).await?;
        if !stand_ins.is_empty() {
            self.git.feed(&["update-index", "-z", "--index-info"], &stand_ins).await?;
        }
        Ok(untracked.repositories)
    }

    async fn graft(&self, path: &Path, tree: &str) -> Result<()> {
        self.update(&["--force-remove"], &[path.into()]).await?;
        let prefix = format!("--prefix={}/", path.display());
        self.git.run(&["read-tree", "-i", "--no-sparse-checkout", &prefix, tree]).await.map(drop)
    }
}
