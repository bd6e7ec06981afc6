//! `pi-bridge supervise`: serves requests until its Claude Code process has gone.

use super::request::serve;
use crate::claude::agents::Agents;
use crate::claude::host::Awaited;
use crate::os::identity::Identity;
use anyhow::Result;
use std::os::fd::AsFd;
use std::time::Duration;
use tokio::net::UnixListener;
use tokio::signal::unix::{SignalKind, signal};
use tracing::Instrument;

const OWNER_CHECK: Duration = Duration::from_millis(500);
const SHUTDOWN_LIMIT: Duration = Duration::from_secs(2);

pub async fn supervise(owner: u32) -> Result<()> {
    tracing::info!(version = env!("CARGO_PKG_VERSION"), owner, "the supervisor began");
    let listener = UnixListener::from_std(std::io::stdin().as_fd().try_clone_to_owned()?.into())?;
    let agents = Agents::new()?;
    let awaited = Awaited::default();
    let mut terminate = signal(SignalKind::terminate())?;
    let owner = Identity::of(owner);
    let mut owner_check = tokio::time::interval(OWNER_CHECK);
    let mut requests = tokio::task::JoinSet::new();
    let mut number = 0u64;
    tokio::task::spawn_blocking(crate::records::prune::prune_daily);
    let cause = loop {
        tokio::select! {
            Ok((stream, _)) = listener.accept() => {
                number += 1;
                let span = tracing::trace_span!("request", number);
                requests.spawn(serve(stream, agents.clone(), awaited.clone()).instrument(span));
            }
            Some(_) = requests.join_next() => {}
            _ = terminate.recv() => break "pi-bridge was told to exit.",
            _ = owner_check.tick() => if !owner.is_some_and(Identity::is_alive) {
                break "Claude Code exited.";
            },
        }
    };
    tracing::info!(cause, "the supervisor is ending");
    // The guard would take it for a live socket while this process's last threads are still ending.
    if let Some(socket) = listener.local_addr()?.as_pathname() {
        let _ = std::fs::remove_file(socket);
    }
    agents.cancel_all(cause);
    requests.abort_all();
    // Whatever is left after this is the guard's to end.
    let _ = tokio::time::timeout(SHUTDOWN_LIMIT, agents.shut_down()).await;
    Ok(())
}
