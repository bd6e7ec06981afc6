//! Private folders and whole files.

use anyhow::{Context, Result, ensure};
use etcetera::BaseStrategy;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::fs::{DirBuilder, File};
use std::hash::Hasher;
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

/// Leaves room for a socket's name within the 104 bytes that macOS allows its path.
const LONGEST_SOCKET_ROOT: usize = 48;

/// A folder under the user's XDG state folder. It may not exist yet.
pub fn state_dir(name: &str) -> Result<PathBuf> {
    let base = etcetera::choose_base_strategy().context("cannot find your home folder")?;
    Ok(base.state_dir().context("cannot find a state folder")?.join("pi-bridge").join(name))
}

/// Where sockets live: a short path that only this user can enter.
pub fn socket_dir() -> Result<PathBuf> {
    let root = ["XDG_RUNTIME_DIR", "TMPDIR"]
        .into_iter()
        .filter_map(|name| std::env::var_os(name).map(PathBuf::from))
        .find(|root| root.is_absolute() && root.as_os_str().len() <= LONGEST_SOCKET_ROOT && root.is_dir())
        .unwrap_or_else(|| "/tmp".into());
    let user = rustix::process::getuid().as_raw();
    let dir = root.join(format!("pi-bridge-{user}"));
    create_private_dir(&dir)?;
    let found = dir.symlink_metadata()?;
    let is_private = found.is_dir() && found.uid() == user && found.mode() & 0o077 == 0;
    ensure!(is_private, "{} is not a folder private to you. Remove it and try again", dir.display());
    Ok(dir)
}

pub fn listen_privately(socket: &Path) -> Result<std::os::unix::net::UnixListener> {
    let listener = std::os::unix::net::UnixListener::bind(socket)
        .with_context(|| format!("cannot listen on {}", socket.display()))?;
    make_private(socket)?;
    listener.set_nonblocking(true)?;
    Ok(listener)
}

pub fn make_private(file: &Path) -> std::io::Result<()> {
    std::fs::set_permissions(file, std::os::unix::fs::PermissionsExt::from_mode(0o600))
}

pub fn create_private_dir(dir: &Path) -> Result<()> {
    let created = DirBuilder::new().recursive(true).mode(0o700).create(dir);
    created.with_context(|| format!("cannot create {}", dir.display()))
}

/// One that is not there is as good as removed.
pub fn remove_folder(folder: &Path) -> Result<()> {
    if std::fs::remove_dir_all(folder).is_ok() || !folder.exists() {
        return Ok(());
    }
    // Some package managers leave their folders read-only.
    let folders = ignore::WalkBuilder::new(folder).standard_filters(false).build().flatten();
    for inner in folders.filter(|entry| entry.file_type().is_some_and(|kind| kind.is_dir())) {
        let _ = std::fs::set_permissions(inner.path(), std::os::unix::fs::PermissionsExt::from_mode(0o700));
    }
    std::fs::remove_dir_all(folder).with_context(|| format!("cannot remove {}", folder.display()))
}

pub fn append_private(path: &Path) -> Result<File> {
    let opened = File::options().create(true).append(true).mode(0o600).open(path);
    opened.with_context(|| format!("cannot open {}", path.display()))
}

/// Whether a process holds the lock on `file`.
pub fn is_locked(file: &Path) -> bool {
    File::open(file)
        .is_ok_and(|file| matches!(file.try_lock_shared(), Err(std::fs::TryLockError::WouldBlock)))
}

#[derive(Clone, Copy, PartialEq)]
pub enum Durability {
    /// Survives a crash of the process.
    Cached,
    /// Survives a crash of the machine.
    Synced,
}

/// Replaces `path` in one step, so that a crash or a full disk leaves the old content or the new.
pub fn write_whole(path: &Path, content: &[u8], durability: Durability) -> Result<()> {
    let write = || -> Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(path.parent().context("it has no folder")?)?;
        file.write_all(content)?;
        if durability == Durability::Synced {
            file.as_file().sync_all()?;
        }
        file.persist(path)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

pub fn write_json(path: &Path, value: &impl Serialize, durability: Durability) -> Result<()> {
    write_whole(path, &serde_json::to_vec(value)?, durability)
}

/// `None` when there is no such file.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    read_text(path)?.map(|text| parse_json_file(&text, path)).transpose()
}

/// `None` when there is no such file.
pub fn read_text(path: &Path) -> Result<Option<String>> {
    match std::fs::read_to_string(path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
        read => read.map(Some).with_context(|| format!("cannot read {}", path.display())),
    }
}

pub fn parse_json_file<T: DeserializeOwned>(text: &str, path: &Path) -> Result<T> {
    let parsed = serde_json::from_str(text.trim_start_matches('\u{feff}'));
    parsed.with_context(|| format!("cannot read {}", path.display()))
}

/// The entries of a folder; none when it is missing.
pub fn entries(dir: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    std::fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// A file name for `key` that stays the same in every release.
pub fn stable_name(key: impl AsRef<[u8]>) -> String {
    let mut hasher = fnv::FnvHasher::default();
    hasher.write(key.as_ref());
    format!("{:016x}", hasher.finish())
}

pub fn random_id() -> String {
    format!("{:012x}", fastrand::u64(..1 << 48))
}
