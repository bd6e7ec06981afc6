//! `logs`: what a run has done.

use super::{Format, Output};
use crate::records::log::{Entry, Reader};
use crate::records::store::Store;
use crate::records::watch::Watch;
use crate::run::outcome::{Ending, FAILURE_PREFIX, STOP_PREFIX};
use crate::text::{fenced, last_words};
use anyhow::Result;
use std::path::Path;

const MOST_BYTES: usize = 8000;

#[derive(clap::Args)]
pub struct Args {
    /// A run's id or its first characters [default: this project's latest run]
    id: Option<String>,
    /// Keep printing until the run ends
    #[arg(long, short)]
    follow: bool,
    #[command(flatten)]
    format: Format,
}

impl Args {
    /// The end of the log, for a reader that gets it all at once.
    pub async fn tail(self, project: &Path) -> Result<Output> {
        let is_json = self.format.json;
        let mut whole = String::new();
        let keep = |text: &str| {
            whole += text;
            Ok(())
        };
        self.print(project, keep).await?;
        if is_json {
            return Ok(Output::text(whole));
        }
        let end = last_words(&whole, MOST_BYTES);
        let notice =
            if end.len() < whole.len() { "The log's end. `pi-bridge logs` prints all of it.\n" } else { "" };
        Ok(Output::text(format!("{notice}{}", fenced("", end))))
    }

    pub async fn print(self, project: &Path, mut print: impl FnMut(&str) -> Result<()>) -> Result<()> {
        let store = Store::open()?;
        store.close_orphans();
        let dir = store.find(self.id.as_deref(), project)?;
        let mut watch = if self.follow { Some(Watch::new(&store, &dir)?) } else { None };
        let mut log = Reader::open(&dir.log_file())?;
        let mut streaming = None;
        loop {
            let has_ended = !dir.record()?.is_running();
            for line in log.by_ref() {
                let json = || serde_json::to_string(&line).map(|json| json + "\n");
                print(&if self.format.json { json()? } else { render(&line.entry, &mut streaming) })?;
            }
            match &mut watch {
                Some(watch) if !has_ended => watch.changed().await,
                _ => return Ok(()),
            }
        }
    }
}

/// `streaming` is the heading of the text or thinking that the last entry left unfinished.
fn render(entry: &Entry, streaming: &mut Option<&'static str>) -> String {
    let (heading, text, is_stream) = match entry {
        Entry::Start { task, .. } => ("task", task.as_str(), false),
        Entry::Message { text } => ("message", text.as_str(), false),
        Entry::Text { text } => ("pi", text.as_str(), true),
        Entry::Thinking { text } => ("thinking", text.as_str(), true),
        Entry::Tool { text } => ("tool", text.as_str(), false),
        Entry::Notice { text } => ("notice", text.as_str(), false),
        Entry::End { ending: Ending::Answered } => ("end", "answered", false),
        Entry::End { ending: Ending::Failed { cause } } => {
            (FAILURE_PREFIX.trim_end_matches(':'), cause.as_str(), false)
        }
        Entry::End { ending: Ending::Cancelled { cause } } => {
            (STOP_PREFIX.trim_end_matches(':'), cause.as_str(), false)
        }
    };
    match std::mem::replace(streaming, is_stream.then_some(heading)) {
        Some(open) if open == heading => text.into(),
        open => format!(
            "{}{heading}: {text}{}",
            if open.is_some() { "\n" } else { "" },
            if is_stream { "" } else { "\n" }
        ),
    }
}
