//! pi-bridge's log of its own workings. An event's level says what it may hold:
//!
//! - `info` and above: our own words, numbers, and the names of models and agents. A bug report has these.
//! - `debug`: text from elsewhere, such as an error, which may quote a prompt or code.
//! - `trace`: the wire.

mod files;

pub use files::{log_file, shareable_lines};

use crate::os::environment::Environment;
use crate::os::sync::Shared;
use files::{Files, Line};
use std::sync::mpsc::{self, SyncSender};
use std::sync::{LazyLock, OnceLock};
use std::time::Duration;
use tracing::level_filters::LevelFilter;
use tracing::{Level, Metadata};
use tracing_subscriber::fmt::MakeWriter;

const LEVEL_VARIABLE: &str = "PI_BRIDGE_LOG";
/// Past this many, lines are dropped: a slow disk must hold up nothing.
const MOST_WAITING: usize = 4096;
const FLUSH_LIMIT: Duration = Duration::from_millis(500);

/// Its secrets are redacted.
static ENVIRONMENT: LazyLock<Shared<Option<Environment>>> = LazyLock::new(Shared::default);
/// The writer's thread starts with the first line.
static QUEUE: OnceLock<SyncSender<Message>> = OnceLock::new();

enum Message {
    Line(Line),
    /// Dropped once all before it is written.
    Flush(mpsc::Sender<()>),
}

fn level_named(name: Option<&str>) -> Option<LevelFilter> {
    name.map_or(Some(LevelFilter::DEBUG), |name| name.parse().ok())
}

/// Logs this process's events and panics from here on.
pub fn start() {
    let level = level_named(Environment::current().get(LEVEL_VARIABLE));
    let subscriber = tracing_subscriber::fmt().without_time().with_target(false).with_writer(Events);
    subscriber.with_max_level(level.unwrap_or(LevelFilter::DEBUG)).init();
    if level.is_none() {
        tracing::warn!("{LEVEL_VARIABLE} is none of off, error, warn, info, debug and trace");
    }
    let print = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        tracing::error!(at = panic.location().map(ToString::to_string), "panicked");
        tracing::debug!("{}", panic.payload_as_str().unwrap_or_default());
        flush();
        print(panic);
    }));
}

/// The supervisor outlives the environment that it started in.
pub fn redact_secrets_of(environment: &Environment) {
    *ENVIRONMENT.lock() = Some(environment.clone());
}

/// That it happened goes into a bug report; its words do not.
pub fn failure(error: &anyhow::Error) {
    let io = error.downcast_ref::<std::io::Error>().map(|error| error.kind().to_string());
    tracing::warn!(io, "failed");
    tracing::debug!("{error:#}");
}

/// Waits briefly until the events so far are on disk.
pub fn flush() {
    let (marker, passed) = mpsc::channel();
    if QUEUE.get().is_some_and(|queue| queue.try_send(Message::Flush(marker)).is_ok()) {
        let _ = passed.recv_timeout(FLUSH_LIMIT);
    }
}

fn start_writer() -> SyncSender<Message> {
    let (queue, messages) = mpsc::sync_channel(MOST_WAITING);
    let _ = std::thread::Builder::new().spawn(move || {
        let mut files = Files::default();
        while let Ok(first) = messages.recv() {
            let batch: Vec<_> = [first].into_iter().chain(messages.try_iter().take(MOST_WAITING)).collect();
            let environment = ENVIRONMENT.lock().clone();
            files.learn_secrets(&environment.unwrap_or_else(Environment::current));
            for message in batch {
                match message {
                    Message::Line(line) => drop(files.append(&line)),
                    Message::Flush(marker) => drop(marker),
                }
            }
        }
    });
    queue
}

struct Events;

/// Gets one whole event in one write.
struct Event {
    is_wire: bool,
}

impl MakeWriter<'_> for Events {
    type Writer = Event;

    fn make_writer(&self) -> Event {
        Event { is_wire: false }
    }

    fn make_writer_for(&self, event: &Metadata<'_>) -> Event {
        Event { is_wire: *event.level() == Level::TRACE }
    }
}

impl std::io::Write for Event {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        let text = String::from_utf8_lossy(bytes).into_owned();
        let line = Line { at: jiff::Timestamp::now(), is_wire: self.is_wire, text };
        let _ = QUEUE.get_or_init(start_writer).try_send(Message::Line(line));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_level_is_read_in_any_case() {
        assert_eq!(level_named(None), Some(LevelFilter::DEBUG));
        assert_eq!(level_named(Some("TRACE")), Some(LevelFilter::TRACE));
        assert_eq!(level_named(Some("Off")), Some(LevelFilter::OFF));
        assert_eq!(level_named(Some("everything")), None);
    }
}
