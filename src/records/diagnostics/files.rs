//! The log's files, which all of a user's pi-bridge processes share. An event is one line.

use crate::os::environment::Environment;
use crate::os::storage::{append_private, create_private_dir, state_dir};
use crate::records::redact::Redactor;
use crate::text::printable;
use anyhow::Result;
use jiff::Timestamp;
use std::io::Write;
use std::path::{Path, PathBuf};

const LOG_BYTES: u64 = 1 << 20;
const WIRE_BYTES: u64 = 8 << 20;
const LONGEST_LINE: usize = 16 << 10;

pub(super) struct Line {
    pub at: Timestamp,
    /// The wire has a file of its own, so that it pushes nothing else out.
    pub is_wire: bool,
    /// Starts with the level.
    pub text: String,
}

#[derive(Default)]
pub(super) struct Files {
    redactor: Redactor,
}

pub fn log_file() -> Result<PathBuf> {
    Ok(state_dir("diagnostics")?.join("pi-bridge.log"))
}

fn older(file: &Path) -> PathBuf {
    file.with_added_extension("old")
}

/// The last lines of `log` that hold no text from elsewhere.
pub fn shareable_lines(log: &Path, count: usize) -> Vec<String> {
    let bytes = [older(log), log.into()].map(|file| std::fs::read(file).unwrap_or_default()).concat();
    let text = String::from_utf8_lossy(&bytes);
    let is_shareable = |line: &&str| matches!(line.split(' ').nth(2), Some("INFO" | "WARN" | "ERROR"));
    let mut lines: Vec<_> = text.lines().rev().filter(is_shareable).take(count).map(String::from).collect();
    lines.reverse();
    lines
}

impl Files {
    pub fn learn_secrets(&mut self, environment: &Environment) {
        self.redactor.learn_from(environment);
    }

    pub fn append(&self, line: &Line) -> Result<()> {
        let log = log_file()?;
        if line.is_wire {
            append_capped(&log.with_file_name("wire.log"), &self.encode(line), WIRE_BYTES)
        } else {
            append_capped(&log, &self.encode(line), LOG_BYTES)
        }
    }

    /// Cut only once it is clean: half of a secret could no longer be found.
    fn encode(&self, line: &Line) -> String {
        let clean = self.redactor.clean(line.text.trim());
        let (kept, cut) = clean.split_at(clean.floor_char_boundary(LONGEST_LINE));
        let kept = printable(kept).replace('\n', "\\n");
        let rest = if cut.is_empty() { String::new() } else { format!(" [{} more bytes]", cut.len()) };
        format!("{:.3} {} {kept}{rest}\n", line.at, std::process::id())
    }
}

/// A full file takes the place of the one before it.
fn append_capped(file: &Path, line: &str, cap: u64) -> Result<()> {
    create_private_dir(file.parent().unwrap_or(file))?;
    if file.metadata().is_ok_and(|found| found.len() + line.len() as u64 > cap) {
        std::fs::rename(file, older(file))?;
    }
    Ok(append_private(file)?.write_all(line.as_bytes())?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn encoded(files: &Files, text: &str) -> String {
        files.encode(&Line { at: Timestamp::UNIX_EPOCH, is_wire: false, text: text.into() })
    }

    #[test]
    fn the_log_stays_within_its_cap_and_text_from_elsewhere_is_never_shared() {
        let dir = tempfile::tempdir().unwrap();
        let log = dir.path().join("log");
        let files = Files::default();
        for number in 0..100 {
            let forged = "DEBUG a prompt\nwhose second INFO line\r\nlooks like ERROR ours\n";
            for text in [&format!(" INFO event {number}\n"), forged] {
                append_capped(&log, &encoded(&files, text), 1000).unwrap();
            }
        }
        let sizes: Vec<_> =
            crate::os::storage::entries(dir.path()).map(|file| file.metadata().unwrap().len()).collect();
        assert!(sizes.len() == 2 && sizes.iter().all(|size| *size <= 1000), "{sizes:?}");
        let shared = shareable_lines(&log, 5);
        let events: Vec<_> = shared.iter().map(|line| line.split_once(" INFO event ").unwrap().1).collect();
        assert_eq!(events, ["95", "96", "97", "98", "99"]);
    }

    #[test]
    fn a_secret_across_the_cut_of_a_long_line_is_redacted() {
        let mut files = Files::default();
        let variables = [("API_KEY", "sk-0123456789abcdef"), ("HOME", "/nonexistent")];
        files.learn_secrets(&Environment(variables.map(|(name, value)| (name.into(), value.into())).into()));
        let line = encoded(&files, &format!("{}sk-0123456789abcdef and more", "x".repeat(LONGEST_LINE - 10)));
        assert!(line.ends_with("x[redacted] [9 more bytes]\n"));
    }
}
