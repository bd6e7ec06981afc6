//! The `git` command. Nothing here changes the user's files, index or branches.

use crate::environment::Environment;
use anyhow::{Context, Result, ensure};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use tempfile::TempDir;
use tokio::io::AsyncWriteExt;

/// A git hook that runs pi-bridge has these set. In a worktree they would point at the user's index.
pub const LOCATION_VARIABLES: [&str; 4] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX"];

#[derive(Clone)]
pub struct Git {
    pub root: PathBuf,
    index: PathBuf,
    environment: Environment,
}

/// The repository as seen through a throwaway copy of its index.
pub struct Scratch {
    pub git: Git,
    _dir: TempDir,
}

pub fn path_of(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

/// The items of `-z` output.
pub fn items(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|item| !item.is_empty())
}

/// Paths as `-z` input.
pub fn as_items(paths: &[PathBuf]) -> Vec<u8> {
    paths.iter().flat_map(|path| [path.as_os_str().as_bytes(), b"\0"].concat()).collect()
}

impl Git {
    /// The repository that holds `dir`.
    pub async fn open(dir: &Path, environment: &Environment) -> Result<Self> {
        let mut environment = environment.clone();
        environment.0.retain(|name, _| !LOCATION_VARIABLES.contains(&name.as_str()));
        let inside = Self { root: dir.into(), index: PathBuf::new(), environment };
        let found = inside.run(&["rev-parse", "--show-toplevel", "--git-path", "index"]).await;
        let found = found.with_context(|| format!("this needs a git repository in {}", dir.display()))?;
        let mut lines = found.split(|byte| *byte == b'\n').map(path_of);
        let (root, index) = lines.next().zip(lines.next()).context("git named no repository")?;
        Ok(Self { root, index: dir.join(index), ..inside })
    }

    pub fn with_variable(mut self, name: &str, value: &str) -> Self {
        self.environment.0.insert(name.into(), value.into());
        self
    }

    pub async fn run(&self, args: &[impl AsRef<OsStr> + Sync]) -> Result<Vec<u8>> {
        self.feed(args, &[]).await
    }

    pub async fn feed(&self, args: &[impl AsRef<OsStr> + Sync], input: &[u8]) -> Result<Vec<u8>> {
        let mut command = tokio::process::Command::new(self.environment.find_program("git")?);
        for setting in ["core.hooksPath=/dev/null", "core.quotePath=false", "core.splitIndex=false"] {
            command.args(["-c", setting]);
        }
        command.args(args).current_dir(&self.root).env_clear().envs(&self.environment.0);
        // Its own group keeps a Ctrl-C from ending the git that is saving a patch.
        command.process_group(0).kill_on_drop(true);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().context("cannot run git")?;
        let mut stdin = child.stdin.take().context("git has no standard input")?;
        let (_, output) = tokio::join!(async move { stdin.write_all(input).await }, child.wait_with_output());
        let output = output?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "git: {}", complaint.trim().trim_start_matches("fatal: "));
        Ok(output.stdout)
    }

    pub async fn line(&self, args: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.run(args).await?).trim().into())
    }

    /// The commit that `name` stands for, if any.
    pub async fn commit(&self, name: &str) -> Option<String> {
        self.line(&["rev-parse", "--verify", "--end-of-options", &format!("{name}^{{commit}}")]).await.ok()
    }

    /// Those of `paths` that the last commit does not hold.
    pub async fn uncommitted(&self, paths: &[PathBuf]) -> Vec<PathBuf> {
        let mut found = vec![];
        for path in paths {
            let object: OsString = [OsStr::new("HEAD:"), path.as_os_str()].into_iter().collect();
            if self.run(&[OsStr::new("cat-file"), OsStr::new("-e"), &object]).await.is_err() {
                found.push(path.clone());
            }
        }
        found
    }

    /// Those of `paths` that an ignore rule names, whether or not they are tracked.
    pub async fn ignored(&self, paths: &[PathBuf]) -> Vec<PathBuf> {
        if paths.is_empty() {
            return vec![];
        }
        // It fails when there are none.
        let listed = self.feed(&["check-ignore", "--no-index", "-z", "--stdin"], &as_items(paths)).await;
        items(&listed.unwrap_or_default()).map(path_of).collect()
    }

    pub async fn empty_tree(&self) -> Result<String> {
        self.line(&["hash-object", "-t", "tree", "--stdin"]).await
    }

    async fn scratch(&self) -> Result<Scratch> {
        let (dir, original) = (tempfile::tempdir()?, self.index.clone());
        let index = dir.path().join("index");
        let git = Self { index: index.clone(), ..self.clone() };
        let git = git.with_variable("GIT_INDEX_FILE", &index.to_string_lossy());
        let copy = move || -> std::io::Result<()> {
            // A new repository has no index yet.
            let Ok(found) = original.metadata() else { return Ok(()) };
            std::fs::copy(&original, &index)?;
            // git trusts a file's recorded size and time only if they are older than the index.
            std::fs::File::open(&index)?.set_modified(found.modified()?)
        };
        tokio::task::spawn_blocking(copy).await?.context("cannot copy git's index")?;
        Ok(Scratch { git, _dir: dir })
    }

    /// Untracked files and, apart from them, the repositories that lie within this one.
    async fn untracked(&self) -> Result<(Vec<PathBuf>, Vec<PathBuf>)> {
        let listed = self.run(&["ls-files", "-z", "--others", "--exclude-standard"]).await?;
        Ok(items(&listed).map(path_of).partition(|path| !path.as_os_str().as_bytes().ends_with(b"/")))
    }

    async fn add_all(&self, how: &str, nested_repositories: &[PathBuf]) -> Result<()> {
        let mut args = ["add", how, "--", ":/"].map(OsString::from).to_vec();
        for nested in nested_repositories {
            args.push([OsStr::new(":(exclude,literal)"), nested.as_os_str()].into_iter().collect());
        }
        self.run(&args).await.map(drop)
    }

    /// A view in which `git diff` also shows untracked files.
    pub async fn with_untracked(&self) -> Result<Scratch> {
        let (scratch, (files, nested)) = tokio::try_join!(self.scratch(), self.untracked())?;
        if !files.is_empty() {
            scratch.git.add_all("--intent-to-add", &nested).await?;
        }
        Ok(scratch)
    }

    /// A view whose index holds every file as it stands, ignored ones aside.
    pub async fn with_all_staged(&self) -> Result<Scratch> {
        let (scratch, (_, nested)) = tokio::try_join!(self.scratch(), self.untracked())?;
        scratch.git.add_all("--all", &nested).await?;
        Ok(scratch)
    }

    /// The id of a tree that holds every file as it stands.
    pub async fn snapshot(&self) -> Result<String> {
        self.with_all_staged().await?.git.line(&["write-tree"]).await
    }
}
