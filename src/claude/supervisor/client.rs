//! `pi-bridge step`: one request in, the supervisor's lines out. It parses nothing and starts no
//! runtime, since it runs once for every step.

use super::{lock_sockets, socket_path};
use crate::os::environment::Environment;
use crate::os::storage::listen_privately;
use anyhow::{Context, Result};
use std::io::{Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

pub fn step() -> Result<()> {
    let environment = Environment::current();
    let owner = environment.get("CLAUDE_PID").and_then(|pid| pid.parse().ok());
    let mut supervisor = connect(owner.context("only the plugin's hooks run `pi-bridge step`")?)?;
    let mut request = serde_json::to_vec(&environment)?;
    request.push(b'\n');
    std::io::stdin().read_to_end(&mut request)?;
    request.push(b'\n');
    // A supervisor that refuses a request stops reading it, and says why.
    let _ = supervisor.write_all(&request);
    drop(request);
    let mut stdout = std::io::stdout().lock();
    let mut piece = vec![0; 64 << 10];
    while let Ok(length @ 1..) = supervisor.read(&mut piece) {
        stdout.write_all(&piece[..length])?;
    }
    Ok(stdout.flush()?)
}

/// The client binds the socket and hands it over, so there is no start-up to wait for.
fn connect(owner: u32) -> Result<UnixStream> {
    let socket = socket_path(owner)?;
    UnixStream::connect(&socket).or_else(|_| {
        let _lock = lock_sockets()?;
        UnixStream::connect(&socket).or_else(|_| {
            let _ = std::fs::remove_file(&socket);
            let listener = OwnedFd::from(listen_privately(&socket)?);
            launch("detach", owner, listener.into())?.wait()?;
            Ok(UnixStream::connect(&socket)?)
        })
    })
}

/// Starts the supervisor and exits, so that it is no descendant of a step: Claude Code ends an
/// aborted step's whole process tree.
pub fn detach(owner: u32) -> Result<()> {
    launch("supervise", owner, Stdio::inherit()).map(drop)
}

fn launch(role: &str, owner: u32, listener: Stdio) -> Result<Child> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args([role, &owner.to_string()]).current_dir("/").process_group(0);
    command.stdin(listener).stdout(Stdio::null()).stderr(Stdio::null());
    command.spawn().context("cannot start pi-bridge's supervisor")
}
