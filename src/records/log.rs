//! A run's event log: one JSON object a line, only ever appended to.

use crate::os::storage::append_private;
use crate::run::outcome::Ending;
use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Line {
    pub at: Timestamp,
    #[serde(flatten)]
    pub entry: Entry,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Entry {
    Start {
        version: u32,
        task: String,
    },
    /// A message that reached the run while it went on.
    Message {
        text: String,
    },
    Text {
        text: String,
    },
    Thinking {
        text: String,
    },
    Tool {
        text: String,
    },
    Notice {
        text: String,
    },
    End {
        ending: Ending,
    },
}

pub fn encode(entry: &Entry) -> Result<String> {
    Ok(serde_json::to_string(&Line { at: Timestamp::now(), entry: entry.clone() })? + "\n")
}

/// Starts on a new line, since a crash can leave half of one.
pub fn append_after_crash(path: &Path, entry: &Entry) -> Result<()> {
    Ok(append_private(path)?.write_all(format!("\n{}", encode(entry)?).as_bytes())?)
}

/// Yields the whole lines so far. Asked again later, it yields what has been added.
pub struct Reader {
    file: BufReader<File>,
    unfinished: Vec<u8>,
}

impl Reader {
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).with_context(|| format!("cannot open {}", path.display()))?;
        Ok(Self { file: BufReader::new(file), unfinished: vec![] })
    }

    /// The last stretch of pi's text.
    pub fn last_text(&mut self) -> String {
        let mut last = String::new();
        let mut is_open = false;
        for line in self {
            match line.entry {
                Entry::Text { text } if is_open => last += &text,
                Entry::Text { text } => {
                    last = text;
                    is_open = true;
                }
                _ => is_open = false,
            }
        }
        last
    }
}

impl Iterator for Reader {
    type Item = Line;

    fn next(&mut self) -> Option<Line> {
        loop {
            self.file.read_until(b'\n', &mut self.unfinished).ok()?;
            if !self.unfinished.ends_with(b"\n") {
                return None;
            }
            if let Ok(line) = serde_json::from_slice(&std::mem::take(&mut self.unfinished)) {
                return Some(line);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_torn_line_costs_no_other() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let text = Entry::Text { text: "kept".into() };
        let end = Entry::End { ending: Ending::Answered };
        std::fs::write(&file, encode(&text).unwrap() + r#"{"at":"20"#).unwrap();
        let mut reader = Reader::open(file.path()).unwrap();
        assert_eq!(reader.by_ref().map(|line| line.entry).collect::<Vec<_>>(), [text]);
        append_after_crash(file.path(), &end).unwrap();
        assert_eq!(reader.map(|line| line.entry).collect::<Vec<_>>(), [end]);
    }
}
