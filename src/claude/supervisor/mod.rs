//! The detached process that holds one Claude Code process's pi agents, and the short-lived
//! client through which the hooks reach it.

pub mod client;
mod request;
pub mod server;

use crate::os::storage::socket_dir;
use anyhow::Result;
use std::fs::File;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

const SOCKET_PREFIX: &str = "claude-";

/// An updated plugin gets a supervisor of its own version.
fn socket_path(owner: u32) -> Result<PathBuf> {
    Ok(socket_dir()?.join(format!("{SOCKET_PREFIX}{owner}-{}", env!("CARGO_PKG_VERSION"))))
}

/// Held while a supervisor's socket is made or removed.
fn lock_sockets() -> Result<File> {
    let dir = File::open(socket_dir()?)?;
    dir.lock()?;
    Ok(dir)
}

/// Removes the sockets that no supervisor listens on.
pub fn remove_dead_sockets() -> Result<()> {
    let _lock = lock_sockets()?;
    for socket in crate::os::storage::entries(&socket_dir()?) {
        let is_supervisors =
            socket.file_name().is_some_and(|name| name.to_string_lossy().starts_with(SOCKET_PREFIX));
        let is_refused = |error: std::io::Error| error.kind() == std::io::ErrorKind::ConnectionRefused;
        if is_supervisors && UnixStream::connect(&socket).is_err_and(is_refused) {
            std::fs::remove_file(socket)?;
        }
    }
    Ok(())
}
