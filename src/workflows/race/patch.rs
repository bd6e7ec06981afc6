//! A candidate's patch.

use crate::os::git::{Git, items, path_of};
use crate::os::storage::{Durability, write_whole};
use anyhow::Result;
use serde::Serialize;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, Default, Serialize)]
pub struct Diffstat {
    pub files: usize,
    pub added: usize,
    pub removed: usize,
}

pub async fn save(git: &Git, from: &str, to: &str, file: &Path) -> Result<Diffstat> {
    let compare = |form| ["diff-tree", "-r", "--find-renames", form, from, to];
    let as_patch = compare("--binary");
    let as_counts = compare("--numstat");
    let (patch, counts) = tokio::try_join!(git.run(&as_patch), git.line(&as_counts))?;
    let file = file.to_owned();
    tokio::task::spawn_blocking(move || write_whole(&file, &patch, Durability::Synced)).await??;
    // A binary file's counts are dashes.
    let column = |at| counts.lines().filter_map(|line| line.split('\t').nth(at)?.parse::<usize>().ok()).sum();
    Ok(Diffstat { files: counts.lines().count(), added: column(0), removed: column(1) })
}

/// Runs `git apply`, whatever the user's configuration says about white space.
pub async fn git_apply(git: &Git, patch: &Path, options: &[&str]) -> Result<Vec<u8>> {
    let plain = ["apply", "--whitespace=nowarn", "--no-ignore-whitespace"];
    git.run(&[&plain, options, &[&patch.to_string_lossy()]].concat()).await
}

/// The absolute path of each file that the patch would change, under both names if it is moved.
pub async fn touched(git: &Git, patch: &Path) -> Result<Vec<PathBuf>> {
    let (new, old) = tokio::try_join!(
        git_apply(git, patch, &["--numstat", "-z"]),
        git_apply(git, patch, &["--numstat", "-z", "--reverse"])
    )?;
    let names =
        items(&new).chain(items(&old)).filter_map(|line| line.splitn(3, |byte| *byte == b'\t').nth(2));
    let paths: BTreeSet<_> = names.map(|name| git.root.join(path_of(name))).collect();
    Ok(paths.into_iter().collect())
}
