//! `pi-bridge supervise`: serves requests until its Claude Code process has gone.

use crate::claude::agents::Agents;
use crate::claude::host::{Awaited, Host};
use crate::claude::protocol::{Event, Out, Request};
use crate::os::environment::Environment;
use crate::os::identity::Identity;
use crate::pi::decoder::parse_json;
use crate::records::store::project_of;
use crate::run::context::Context;
use crate::run::options::{MAX_PROMPT_BYTES, ensure_prompt_size};
use anyhow::{Context as _, Result, anyhow};
use serde::de::DeserializeOwned;
use std::os::fd::AsFd;
use std::sync::Arc;
use std::time::Duration;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{UnixListener, UnixStream};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;

const OWNER_CHECK: Duration = Duration::from_millis(500);
const SHUTDOWN_LIMIT: Duration = Duration::from_secs(2);
/// Room for the largest prompt with every character escaped.
const MAX_REQUEST_BYTES: usize = 3 * MAX_PROMPT_BYTES;
const UNREAD_LINES: usize = 8;

pub async fn supervise(owner: u32) -> Result<()> {
    let listener = UnixListener::from_std(std::io::stdin().as_fd().try_clone_to_owned()?.into())?;
    let (agents, awaited) = (Agents::new()?, Awaited::default());
    let (mut terminate, owner) = (signal(SignalKind::terminate())?, Identity::of(owner));
    let mut owner_check = tokio::time::interval(OWNER_CHECK);
    let mut requests = tokio::task::JoinSet::new();
    tokio::task::spawn_blocking(crate::records::prune::prune_daily);
    let cause = loop {
        tokio::select! {
            Ok((stream, _)) = listener.accept() => drop(requests.spawn(serve(stream, agents.clone(), awaited.clone()))),
            Some(_) = requests.join_next() => {}
            _ = terminate.recv() => break "pi-bridge was told to exit.",
            _ = owner_check.tick() => if !owner.is_some_and(Identity::is_alive) {
                break "Claude Code exited.";
            },
        }
    };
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

async fn serve(stream: UnixStream, agents: Arc<Agents>, awaited: Awaited) {
    let (reader, writer) = stream.into_split();
    let (mut reader, (out, lines)) = (BufReader::new(reader), mpsc::channel(UNREAD_LINES));
    let request = read_request(&mut reader).await;
    let handle = async move {
        let handled = async {
            let (environment, Request { cwd, root, settings, event }) = request?;
            if let Event::Done { id, value, error } = event {
                awaited.settle(id, error.map_or(Ok(value.unwrap_or_default()), |error| Err(anyhow!(error))));
                return Ok(());
            }
            agents
                .handle(
                    event,
                    &Host::new(
                        Context { cwd, project: project_of(&root), settings, environment },
                        out.clone(),
                        awaited,
                    ),
                )
                .await
        };
        if let Err(error) = handled.await {
            let _ = out.send(Out::Error { message: format!("{error:#}") }).await;
        }
    };
    // The client sends nothing more, so a read ends only when it has gone.
    let relay = async {
        tokio::select! {
            _ = write_lines(lines, writer) => {}
            _ = reader.read_u8() => {}
        }
    };
    tokio::join!(handle, relay);
}

async fn read_request(reader: &mut BufReader<OwnedReadHalf>) -> Result<(Environment, Request)> {
    Ok((read_line(reader).await?, read_line(reader).await?))
}

async fn read_line<T: DeserializeOwned>(reader: &mut BufReader<OwnedReadHalf>) -> Result<T> {
    let mut line = String::new();
    let read = reader.take(MAX_REQUEST_BYTES as u64).read_line(&mut line).await;
    if !line.ends_with('\n') {
        ensure_prompt_size(read.unwrap_or(MAX_REQUEST_BYTES))?;
    }
    parse_json(&line).context("the plugin's hooks and its binary do not match. Run /pi:setup")
}

async fn write_lines(mut lines: mpsc::Receiver<Out>, mut writer: OwnedWriteHalf) -> Result<()> {
    let mut waiting = vec![];
    while lines.recv_many(&mut waiting, UNREAD_LINES).await > 0 {
        let mut bytes = vec![];
        for out in waiting.drain(..) {
            serde_json::to_writer(&mut bytes, &out)?;
            bytes.push(b'\n');
        }
        writer.write_all(&bytes).await?;
    }
    Ok(())
}
