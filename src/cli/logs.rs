//! `pi-bridge logs`.

use super::output;
use crate::commands::{Format, Output};
use crate::records::log::{Entry, Reader};
use crate::records::store::Store;
use crate::records::watch::Watch;
use crate::run::outcome::{Ending, FAILURE_PREFIX, STOP_PREFIX};
use anyhow::Result;
use std::path::Path;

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
    pub async fn run(self, project: &Path) -> Result<Output> {
        let store = Store::open()?;
        store.close_orphans();
        let dir = store.find(self.id.as_deref(), project)?;
        let mut watch = if self.follow { Some(Watch::new(&store, &dir)?) } else { None };
        let (mut log, mut streaming) = (Reader::open(&dir.log_file())?, None);
        loop {
            let has_ended = !dir.record()?.is_running();
            for line in log.by_ref() {
                let json = || serde_json::to_string(&line).map(|json| json + "\n");
                output::print(&if self.format.json { json()? } else { render(&line.entry, &mut streaming) })?;
            }
            match &mut watch {
                Some(watch) if !has_ended => watch.changed().await,
                _ => return Ok(Output::default()),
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
