//! One running pi: its three pipes and our extension's socket.

use super::config::{REFRESH_LIMIT, is_refreshing_login};
use super::decoder::{Decoded, Decoder, MAX_EVENT_BYTES, parse_json};
use super::events::Event;
use super::launch::{Launch, Mode, Session};
use super::link::{Ask, Asked};
use super::models::Catalog;
use crate::os::storage::{listen_privately, socket_dir};
use crate::os::threads::spawn_alone;
use crate::text::last_words;
use anyhow::{Context, Result};
use futures_util::StreamExt;
use rustix::process::{Pid, Signal, kill_process};
use serde::Serialize;
use serde_json::{Value, json};
use std::process::Stdio;
use std::time::Duration;
use tempfile::TempPath;
use tokio::io::{AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::UnixListener;
use tokio::process::{Child, ChildStderr, ChildStdout};
use tokio::sync::{OwnedSemaphorePermit, mpsc, watch};
use tokio::time::{Instant, timeout};
use tokio_util::codec::{FramedRead, LinesCodec};
use tracing::Instrument;

/// pi and all that it starts carry this variable, however they detach.
pub const TAG_VARIABLE: &str = "PI_BRIDGE_PROCESS";
const STDERR_KEPT: usize = 2000;
/// A child of pi can hold its pipes open after pi has gone.
const LAST_OUTPUT_WAIT: Duration = Duration::from_millis(50);

#[derive(Debug)]
pub enum Heard {
    Output(Decoded),
    Asked(Asked),
    /// How pi ended, with the last of its standard error.
    Exited(String),
}

pub struct Pi {
    pub tag: String,
    /// Known once pi has started.
    pub catalog: Option<Catalog>,
    launch: Launch,
    child: Child,
    is_terminating: bool,
    stdin: Option<mpsc::UnboundedSender<String>>,
    stdout: FramedRead<ChildStdout, Decoder>,
    stderr: watch::Receiver<String>,
    asks: mpsc::Receiver<Asked>,
    replies: Replies,
    /// A place among the cold starts, held until pi is ready.
    starting: Option<OwnedSemaphorePermit>,
}

/// Answers our extension, from any task.
#[derive(Clone)]
pub struct Replies(mpsc::UnboundedSender<String>);

impl Replies {
    pub fn send(&self, id: u64, reply: Result<impl Serialize>) {
        let line = match reply {
            Ok(value) => json!({ "id": id, "value": value }),
            Err(error) => json!({ "id": id, "error": format!("{error:#}") }),
        };
        // Node's line reader would also split at these two.
        let line = format!("{line}\n").replace('\u{2028}', "\\u2028").replace('\u{2029}', "\\u2029");
        // A pi that has gone needs no answer.
        let _ = self.0.send(line);
    }
}

impl Pi {
    pub fn start(
        launch: &Launch,
        session: &Session,
        tag: String,
        starting: OwnedSemaphorePermit,
    ) -> Result<Self> {
        let socket = TempPath::try_from_path(socket_dir()?.join(&tag))?;
        let listener = UnixListener::from_std(listen_privately(&socket)?)?;
        let mut command = launch.command(session, &socket)?;
        command.env(TAG_VARIABLE, &tag).process_group(0);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = spawn_alone(|| command.spawn()).context("cannot start pi")?;

        let span = tracing::trace_span!(parent: None, "pi", %tag);
        let (stdin, lines) = mpsc::unbounded_channel();
        let writing = write_lines(child.stdin.take().context("pi has no stdin")?, lines);
        tokio::spawn(writing.instrument(span.clone()));
        let (stderr_tail, stderr) = watch::channel(String::new());
        tokio::spawn(keep_tail(child.stderr.take().context("pi has no stderr")?, stderr_tail));
        let (ask, asks) = mpsc::channel(16);
        let (replies, lines) = mpsc::unbounded_channel();
        tokio::spawn(serve_link(listener, socket, ask, lines).instrument(span));
        let stdout = child.stdout.take().context("pi has no stdout")?;
        Ok(Self {
            tag,
            catalog: None,
            launch: launch.clone(),
            child,
            is_terminating: false,
            stdin: Some(stdin),
            stdout: FramedRead::with_capacity(stdout, Decoder::with_limit(MAX_EVENT_BYTES), 32 << 10),
            stderr,
            asks,
            replies: Replies(replies),
            starting: Some(starting),
        })
    }

    /// Safe to cancel.
    pub async fn hear(&mut self) -> Heard {
        let heard = tokio::select! {
            biased;
            Some(Ok(output)) = self.stdout.next() => Heard::Output(output),
            Some(asked) = self.asks.recv() => Heard::Asked(asked),
            status = self.child.wait() => match timeout(LAST_OUTPUT_WAIT, self.stdout.next()).await {
                Ok(Some(Ok(output))) => Heard::Output(output),
                _ => {
                    let _ = timeout(LAST_OUTPUT_WAIT, self.stderr.wait_for(|_| false)).await;
                    let status = status.map_or_else(|error| error.to_string(), |status| status.to_string());
                    if !self.is_terminating {
                        tracing::info!(pi = self.tag, status, "pi exited");
                    }
                    Heard::Exited(format!("({status}) {}", self.stderr.borrow().trim()).trim_end().into())
                }
            },
        };
        if let Heard::Asked(Asked { ask: Ask::Ready { catalog } | Ask::Prompt { catalog, .. }, .. }) = &heard
        {
            let configured = catalog.configured.clone();
            let configured = configured.or_else(|| super::config::default_model(&self.launch.environment));
            self.catalog = Some(Catalog { configured, ..catalog.clone() });
            self.starting = None;
        }
        heard
    }

    /// Hears one thing between runs, when nothing may happen. Fails once pi is no longer fit for a run.
    pub async fn hear_idly(&mut self) -> Result<()> {
        match self.hear().await {
            Heard::Exited(how) => anyhow::bail!("pi exited {how}"),
            Heard::Output(Decoded::Event(Event::AgentStart)) => {
                anyhow::bail!("a pi extension started a run of its own")
            }
            Heard::Output(Decoded::Event(Event::ExtensionUiRequest(dialog))) if dialog.awaits_answer() => {
                self.send(&dialog.response(None));
            }
            Heard::Asked(Asked { id, ask: Ask::Ready { .. } }) => self.replies.send(id, Ok(true)),
            Heard::Asked(asked) => {
                self.replies.send(asked.id, Err::<(), _>(anyhow::anyhow!("no task is running")))
            }
            Heard::Output(_) => {}
        }
        Ok(())
    }

    pub fn replies(&self) -> &Replies {
        &self.replies
    }

    /// Sends an RPC command.
    pub fn send(&self, command: &Value) {
        if let Some(stdin) = &self.stdin {
            let _ = stdin.send(format!("{command}\n"));
        }
    }

    pub fn takes_prompts(&self) -> bool {
        self.stdin.is_some()
    }

    pub fn prompt(&mut self, text: &str, images: Vec<super::operation::Image>) {
        let block = |image: &super::operation::Image| json!({ "type": "image", "data": image.data, "mimeType": image.mime_type });
        let images: Vec<_> = images.iter().map(block).collect();
        let text = self.launch.as_plain_text(text);
        match self.launch.mode {
            Mode::Rpc => self.send(&json!({ "type": "prompt", "message": text, "images": images })),
            Mode::Json => {
                // The prompt ends where standard input does.
                if let Some(stdin) = self.stdin.take() {
                    let _ = stdin.send(text);
                }
            }
        }
    }

    /// Ends the provider request and any running tool. pi then settles or exits.
    pub fn abort(&mut self) {
        if self.takes_prompts() {
            self.send(&json!({ "type": "clear_queue" }));
            self.send(&json!({ "type": "abort" }));
        } else {
            self.terminate();
        }
    }

    /// Asks pi to end its own children and exit. A second signal would cut that short.
    pub fn terminate(&mut self) {
        self.stdin = None;
        if std::mem::replace(&mut self.is_terminating, true) {
            return;
        }
        // The pid is safe to signal: `id` answers only until the child has been reaped.
        if let Some(pid) = self.child.id().and_then(|pid| Pid::from_raw(pid.cast_signed())) {
            let _ = kill_process(pid, Signal::TERM);
        }
    }

    pub fn may_be_refreshing_login(&self) -> bool {
        self.child.id().is_some() && is_refreshing_login(&self.launch.environment)
    }

    /// Kills pi if it has not exited within `grace`, not counting the refresh of a login.
    pub async fn end(mut self, grace: Duration) {
        self.terminate();
        let deadline = Instant::now() + REFRESH_LIMIT;
        loop {
            let exited = async { while !matches!(self.hear().await, Heard::Exited(_)) {} };
            if timeout(grace, exited).await.is_ok() {
                return;
            }
            if !self.may_be_refreshing_login() || Instant::now() > deadline {
                tracing::warn!(pi = self.tag, "killing a pi that did not exit");
                let _ = self.child.kill().await;
                return;
            }
        }
    }
}

impl Drop for Pi {
    /// Never a kill, which could cost a login. A pi that stays is the guard's to end.
    fn drop(&mut self) {
        self.terminate();
    }
}

async fn write_lines(mut pipe: impl AsyncWrite + Unpin, mut lines: mpsc::UnboundedReceiver<String>) {
    while let Some(line) = lines.recv().await {
        tracing::trace!("to pi: {line}");
        if pipe.write_all(line.as_bytes()).await.is_err() {
            break;
        }
    }
}

async fn keep_tail(mut stderr: ChildStderr, kept: watch::Sender<String>) {
    let mut piece = vec![0; 4096];
    while let Ok(length @ 1..) = stderr.read(&mut piece).await {
        let text = String::from_utf8_lossy(&piece[..length]);
        kept.send_modify(|kept| *kept = last_words(&format!("{kept}{text}"), STDERR_KEPT).into());
    }
}

/// Takes one connection only, and removes the socket as soon as it has it.
async fn serve_link(
    listener: UnixListener,
    socket: TempPath,
    asks: mpsc::Sender<Asked>,
    replies: mpsc::UnboundedReceiver<String>,
) {
    let accepted = tokio::select! {
        Ok((stream, _)) = listener.accept() => stream,
        () = asks.closed() => return,
    };
    drop((listener, socket));
    let (reader, writer) = accepted.into_split();
    let writing = tokio::spawn(write_lines(writer, replies).in_current_span());
    let mut lines = FramedRead::new(reader, LinesCodec::new_with_max_length(MAX_EVENT_BYTES));
    while let Some(Ok(line)) = lines.next().await {
        tracing::trace!("from our extension: {line}");
        let Ok(asked) = parse_json(&line) else {
            tracing::warn!("our extension sent a line that cannot be read");
            break;
        };
        if asks.send(asked).await.is_err() {
            break;
        }
    }
    // With the link closed, the extension refuses every tool call.
    writing.abort();
}
