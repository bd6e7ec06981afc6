//! The only writers to the terminal: results on standard output, progress on standard error.
//!
//! What is written during a run goes through a thread of its own. A reader that pauses, as a pager
//! does, then holds up neither the run's caps nor a signal.

use crate::text::printable;
use clap::builder::styling::{AnsiColor, Style};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use std::io::{ErrorKind, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use tokio::sync::SetOnce;

/// How long an interrupted command still waits for its reader.
const LAST_WAIT: Duration = Duration::from_millis(500);

static QUEUE: OnceLock<Queue> = OnceLock::new();
static FAILURE: SetOnce<ErrorKind> = SetOnce::const_new();

struct Queue {
    writes: mpsc::Sender<Box<dyn FnOnce() + Send>>,
    is_interrupted: Arc<AtomicBool>,
}

impl Queue {
    fn start() -> Self {
        let is_interrupted = Arc::<AtomicBool>::default();
        for signal in [SIGINT, SIGTERM, SIGHUP] {
            let _ = signal_hook::flag::register(signal, is_interrupted.clone());
        }
        let (writes, waiting) = mpsc::channel::<Box<dyn FnOnce() + Send>>();
        std::thread::spawn(move || {
            for write in waiting {
                write();
            }
        });
        Self { writes, is_interrupted }
    }

    fn add(write: impl FnOnce() + Send + 'static) {
        let _ = QUEUE.get_or_init(Self::start).writes.send(Box::new(write));
    }

    /// Only a command's last words wait, so nothing is left to clean up if the wait is interrupted.
    fn drain(&self) {
        let (marker, passed) = mpsc::channel::<()>();
        Self::add(move || drop(marker));
        while passed.recv_timeout(LAST_WAIT) == Err(RecvTimeoutError::Timeout) {
            if self.is_interrupted.load(Ordering::Relaxed) {
                std::process::exit(super::INTERRUPTED.into());
            }
        }
    }
}

/// A terminal gets no control characters. A pipe or a file gets the text as it is.
fn write_result(text: &str) -> std::io::Result<()> {
    let mut stdout = std::io::stdout().lock();
    if stdout.is_terminal() {
        stdout.write_all(printable(text).as_bytes())?;
    } else {
        stdout.write_all(text.as_bytes())?;
    }
    stdout.flush()
}

/// Returns once `text` and all before it have been written.
pub fn print(text: &str) -> std::io::Result<()> {
    let Some(queue) = QUEUE.get() else { return write_result(text) };
    stream(text.into());
    queue.drain();
    FAILURE.get().map_or(Ok(()), |kind| Err((*kind).into()))
}

/// Returns at once.
pub fn stream(text: String) {
    Queue::add(move || {
        if let Err(error) = write_result(&text) {
            let _ = FAILURE.set(error.kind());
        }
    });
}

/// Resolves once standard output has refused what was streamed.
pub async fn refusal() -> std::io::Error {
    (*FAILURE.wait().await).into()
}

pub fn progress(line: &str) {
    aside(Style::new().dimmed(), line);
}

pub fn failure(line: &str) {
    aside(AnsiColor::Red.on_default(), line);
}

/// A command's last words.
pub fn error(line: &str) {
    failure(line);
    QUEUE.get_or_init(Queue::start).drain();
}

fn aside(style: Style, line: &str) {
    let line = printable(line);
    Queue::add(move || drop(writeln!(anstream::stderr(), "{style}{line}{style:#}")));
}

pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe)
}
