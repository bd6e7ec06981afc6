//! One request, from its two lines to the last line of its answer.

use crate::claude::agents::Agents;
use crate::claude::host::{Awaited, Host};
use crate::claude::protocol::{Chunk, Event, Out, Request};
use crate::os::environment::Environment;
use crate::os::threads::apart;
use crate::pi::decoder::parse_json;
use crate::records::diagnostics;
use crate::records::store::project_of;
use crate::run::context::Context;
use crate::run::options::{MAX_PROMPT_BYTES, ensure_prompt_size};
use anyhow::{Context as _, Result, anyhow};
use std::sync::Arc;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};
use tokio::sync::mpsc;

/// Room for the largest prompt with every character escaped.
const MAX_REQUEST_BYTES: usize = 3 * MAX_PROMPT_BYTES;
const UNREAD_LINES: usize = 8;
const MISMATCH: &str = "the plugin's hooks and its binary do not match. Run /pi:setup";

pub async fn serve(stream: UnixStream, agents: Arc<Agents>, awaited: Awaited) {
    let (reader, writer) = stream.into_split();
    let mut reader = BufReader::new(reader);
    let (out, lines) = mpsc::channel(UNREAD_LINES);
    let request = read(&mut reader).await;
    let answering = async move {
        let answered = async { answer(request?, agents, out.clone(), awaited).await };
        if let Err(error) = answered.await {
            diagnostics::failure(&error);
            let _ = out.send(Out::Error { message: format!("{error:#}") }).await;
        }
    };
    // The client sends nothing more, so a read ends only when it has gone.
    let relaying = async {
        tokio::select! {
            _ = write_lines(lines, writer) => {}
            _ = reader.read_u8() => {}
        }
    };
    tokio::join!(answering, relaying);
}

async fn answer(
    (context, event): (Context, Event),
    agents: Arc<Agents>,
    out: mpsc::Sender<Out>,
    awaited: Awaited,
) -> Result<()> {
    if let Event::Done { id, value, error } = event {
        awaited.settle(id, error.map_or(Ok(value.unwrap_or_default()), |error| Err(anyhow!(error))));
        return Ok(());
    }
    let host = Host::new(context, out, awaited);
    if takes_a_turn(&event) {
        agents.handle(event, &host).await
    } else {
        apart(async move { agents.handle(event, &host).await }).await?
    }
}

/// These hand an agent's turn to each other, in the order that one thread gives them, and must not
/// wait for the disk there. Any other request has a thread of its own, and may.
fn takes_a_turn(event: &Event) -> bool {
    use Event::{Attend, Message, Pause, Send, Step, TurnEnd};
    matches!(event, Step(_) | Pause { .. } | TurnEnd { .. } | Send { .. } | Message { .. } | Attend { .. })
}

async fn read(reader: &mut BufReader<OwnedReadHalf>) -> Result<(Context, Event)> {
    let environment = read_line(reader).await?;
    let request = read_line(reader).await?;
    let span = tracing::Span::current();
    tokio::task::spawn_blocking(move || span.in_scope(|| parse(&environment, &request))).await?
}

async fn read_line(reader: &mut BufReader<OwnedReadHalf>) -> Result<String> {
    let mut line = String::new();
    let read = reader.take(MAX_REQUEST_BYTES as u64).read_line(&mut line).await;
    if !line.ends_with('\n') {
        ensure_prompt_size(read.unwrap_or(MAX_REQUEST_BYTES))?;
    }
    Ok(line)
}

fn parse(environment: &str, request: &str) -> Result<(Context, Event)> {
    let environment: Environment = parse_json(environment).context(MISMATCH)?;
    diagnostics::redact_secrets_of(&environment);
    tracing::trace!("from the hooks: {request}");
    let Request { cwd, root, settings, event } = parse_json(request).context(MISMATCH)?;
    Ok((Context { cwd, project: project_of(&root), settings, environment }, event))
}

async fn write_lines(mut lines: mpsc::Receiver<Out>, mut writer: OwnedWriteHalf) -> Result<()> {
    let mut waiting = vec![];
    while lines.recv_many(&mut waiting, UNREAD_LINES).await > 0 {
        let mut bytes = vec![];
        for out in waiting.drain(..) {
            trace(&out);
            serde_json::to_writer(&mut bytes, &out)?;
            bytes.push(b'\n');
        }
        writer.write_all(&bytes).await?;
    }
    Ok(())
}

fn trace(out: &Out) {
    match out {
        // A secret that is split over chunks could not be redacted.
        Out::Chunk { chunk: Chunk::Text { index, text } | Chunk::Thinking { index, text } } => {
            tracing::trace!("to the hooks: {} bytes of block {index}", text.len());
        }
        _ => tracing::trace!("to the hooks: {}", serde_json::to_string(out).unwrap_or_default()),
    }
}
