//! The `git` command. Nothing here changes the user's files, index, objects or branches.

pub mod view;

use crate::os::environment::Environment;
use crate::os::threads::spawn_alone;
use crate::text::pattern;
use anyhow::{Context, Result, ensure};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

/// A git hook that runs pi-bridge has these set. In a copy they would point at the user's repository.
pub const LOCATION_VARIABLES: [&str; 6] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"];
/// These would change how git reads our arguments, or what it prints.
const MANNER_VARIABLES: [&str; 5] = [
    "GIT_LITERAL_PATHSPECS",
    "GIT_GLOB_PATHSPECS",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
    "GIT_DIFF_OPTS",
];
const SETTINGS: [&str; 10] = [
    "core.hooksPath=/dev/null",
    "core.quotePath=false",
    "core.splitIndex=false",
    "core.safecrlf=false",
    "core.fsmonitor=",
    "core.untrackedCache=false",
    "core.ignoreStat=false",
    "core.looseCompression=1",
    "index.sparse=false",
    "submodule.recurse=false",
];

#[derive(Clone)]
pub struct Git {
    pub root: PathBuf,
    pub index: PathBuf,
    pub objects: PathBuf,
    git_dir: PathBuf,
    environment: Environment,
}

pub fn is_lock_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    pattern!(r"(\.lock(b|file)?|[-.]lock\.(json|yaml)|^npm-shrinkwrap\.json|^go\.sum)$").is_match(&name)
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
        for name in LOCATION_VARIABLES.iter().chain(&MANNER_VARIABLES) {
            environment.0.remove(*name);
        }
        let [index, objects, git_dir] = Default::default();
        let inside = Self { root: dir.into(), index, objects, git_dir, environment };
        let places =
            ["--show-toplevel", "--absolute-git-dir", "--git-path", "index", "--git-path", "objects"];
        let found = inside.run(&[&["rev-parse"], &places[..]].concat()).await;
        let found = found.with_context(|| format!("this needs a git repository in {}", dir.display()))?;
        let lines: Vec<_> = found.split(|byte| *byte == b'\n').map(|line| dir.join(path_of(line))).collect();
        let [root, git_dir, index, objects] =
            lines.first_chunk().cloned().context("git named no repository")?;
        Ok(Self { root, git_dir, index, objects, ..inside })
    }

    /// Makes `folder` an empty repository that can read this one's objects.
    pub async fn create_beside(&self, folder: &Path) -> Result<Self> {
        let format = format!("--object-format={}", self.line(&["rev-parse", "--show-object-format"]).await?);
        // Its refs are then written as a file, whatever the user's default.
        let plain = self.clone().with_variable("GIT_DEFAULT_REF_FORMAT", "files");
        plain.run(&["init", "--quiet", "--template=", &format, &folder.to_string_lossy()]).await?;
        Self::open(folder, &self.environment).await
    }

    /// This repository's settings and objects, with other files for a working tree.
    pub fn over(&self, folder: &Path, index: &Path) -> Self {
        Self { root: folder.into(), ..self.with_index(index) }
            .with_variable("GIT_DIR", &self.git_dir.to_string_lossy())
            .with_variable("GIT_WORK_TREE", &folder.to_string_lossy())
    }

    pub fn with_index(&self, index: &Path) -> Self {
        Self { index: index.into(), ..self.clone() }.with_variable("GIT_INDEX_FILE", &index.to_string_lossy())
    }

    pub fn with_variable(mut self, name: &str, value: &str) -> Self {
        self.environment.0.insert(name.into(), value.into());
        self
    }

    pub async fn run(&self, args: &[impl AsRef<OsStr> + Sync]) -> Result<Vec<u8>> {
        self.feed(args, &[]).await
    }

    /// The output of a command with `-z`.
    pub async fn paths(&self, args: &[&str]) -> Result<Vec<PathBuf>> {
        Ok(items(&self.run(args).await?).map(path_of).collect())
    }

    pub async fn feed(&self, args: &[impl AsRef<OsStr> + Sync], input: &[u8]) -> Result<Vec<u8>> {
        Ok(self.at_most(u64::MAX, args, input).await?.unwrap_or_default())
    }

    /// `None` as soon as git has printed `bytes`.
    pub async fn at_most(
        &self,
        bytes: u64,
        args: &[impl AsRef<OsStr> + Sync],
        input: &[u8],
    ) -> Result<Option<Vec<u8>>> {
        let mut command = tokio::process::Command::new(self.environment.find_program("git")?);
        for setting in SETTINGS {
            command.args(["-c", setting]);
        }
        command.args(args).current_dir(&self.root).env_clear().envs(&self.environment.0);
        // Its own group keeps a Ctrl-C from ending the git that is saving a patch.
        command.process_group(0).kill_on_drop(true);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = spawn_alone(|| command.spawn()).context("cannot run git")?;
        let mut stdin = child.stdin.take().context("git has no stdin")?;
        let stdout = child.stdout.take().context("git has no stdout")?;
        let mut printed = vec![];
        let write = async move { stdin.write_all(input).await };
        // Closing the pipe ends a git that has more to print.
        let read = async { stdout.take(bytes).read_to_end(&mut printed).await };
        let (_, count, output) = tokio::join!(write, read, child.wait_with_output());
        if count? as u64 == bytes {
            return Ok(None);
        }
        let output = output?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "git: {}", complaint.trim().trim_start_matches("fatal: "));
        Ok(Some(printed))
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

    /// What to compare `commit` with to see its own changes.
    pub async fn parent_of(&self, commit: &str) -> Result<String> {
        if let Some(parent) = self.commit(&format!("{commit}^")).await {
            return Ok(parent);
        }
        let object = self.line(&["cat-file", "commit", commit]).await?;
        ensure!(
            !object.lines().take_while(|line| !line.is_empty()).any(|line| line.starts_with("parent ")),
            "this shallow clone lacks the commit before {commit:.7}. `git fetch --deepen=1` brings it"
        );
        self.empty_tree().await
    }
}
