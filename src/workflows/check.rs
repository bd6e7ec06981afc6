//! Running one of the user's own commands, such as a check, and telling how it fared.

use crate::os::storage::append_private;
use crate::records::redact::Redactor;
use crate::run::settings::RunSettings;
use crate::text::{fenced, pattern, printable};
use crate::workflows::executor::{Executor, Exit, Script};
use crate::workflows::group::Group;
use anyhow::{Context, Result, ensure};
use serde::Serialize;
use std::collections::VecDeque;
use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

const TIME_LIMIT: Duration = Duration::from_secs(30 * 60);
const LAST_LINES: usize = 15;
const LONGEST_LINE: usize = 200;
/// Of the output's end, as a model gets it.
const END_LINES: usize = 200;
const LONGEST_END_LINE: usize = 500;

#[derive(Serialize)]
pub struct Checked {
    pub passed: bool,
    /// "passed", or how it failed.
    pub result: String,
    /// Holds the command's output.
    pub log: PathBuf,
    pub last_lines: String,
    /// More of them, for a model that has to mend the failure.
    #[serde(skip)]
    pub end: String,
    #[serde(skip)]
    pub has_started: bool,
    #[serde(skip)]
    pub was_refused: bool,
}

impl Checked {
    /// For a check that is tried before the work.
    pub fn ensure_allowed(&self) -> Result<()> {
        ensure!(
            !self.was_refused,
            "the check was not allowed to run, so no model was asked. Approve it, or allow it by a Bash rule.\n{}",
            fenced("", &self.last_lines)
        );
        Ok(())
    }
}

pub fn time_limit(settings: &RunSettings) -> Duration {
    settings.max_time().unwrap_or(TIME_LIMIT)
}

/// The shell's two codes for it, and the words of launchers that have none.
fn never_started(code: i32, last_lines: &str) -> bool {
    let launchers = pattern!(
        r"(?m)(Missing script: |npm (error|ERR!) (code )?ENOENT|ERR_PNPM_NO_SCRIPT|^error Command .* not found|python[\d.]*: (No module named|can't open file)|^error: (could not find `Cargo.toml`|no such command|Failed to spawn)|^make: \*\*\* No (rule to make target '[^']*'\.|targets)|sh: \d+: cannot open )"
    );
    matches!(code, 126 | 127) || (code != 0 && launchers.is_match(last_lines))
}

/// Tells the user that it runs, and how it fared.
pub async fn run(script: &Script, log: PathBuf, group: &Group, executor: &impl Executor) -> Checked {
    executor.show_stage(Some(&format!("running {}", script.purpose))).await;
    let checked = run_quietly(script, log, group, executor).await;
    executor.show_stage(Some(&format!("{}: {}", script.purpose, checked.result))).await;
    executor.show_stage(None).await;
    checked
}

pub async fn run_quietly(script: &Script, log: PathBuf, group: &Group, executor: &impl Executor) -> Checked {
    let (exit, end) = match execute(script, &log, group, executor).await {
        Ok(ran) => ran,
        Err(error) => (Exit::Refused(format!("{error:#}")), vec![]),
    };
    let last = end[end.len().saturating_sub(LAST_LINES)..].iter();
    let last_lines =
        last.map(|line| &line[..line.floor_char_boundary(LONGEST_LINE)]).collect::<Vec<_>>().join("\n");
    let has_started = match exit {
        Exit::Code(code) => !never_started(code, &last_lines),
        Exit::Refused(_) => false,
        _ => true,
    };
    let result = match &exit {
        Exit::Code(0) => "passed".into(),
        Exit::Code(code) => format!("failed (exit {code})"),
        Exit::Killed => "failed (killed)".into(),
        Exit::TimedOut => "timed out".into(),
        Exit::Interrupted => "interrupted".into(),
        Exit::Refused(_) => "not run".into(),
    };
    let passed = matches!(exit, Exit::Code(0));
    let was_refused = matches!(exit, Exit::Refused(_));
    let last_lines = if let Exit::Refused(reason) = exit { printable(&reason) } else { last_lines };
    Checked { passed, result, log, last_lines, end: end.join("\n"), has_started, was_refused }
}

async fn execute(
    script: &Script,
    log: &Path,
    group: &Group,
    executor: &impl Executor,
) -> Result<(Exit, Vec<String>)> {
    let output = tempfile::tempfile()?;
    let exit = if group.is_stopped(executor) {
        Exit::Interrupted
    } else {
        executor.run_script(script, &output, group.stopped(executor)).await?
    };
    let log = append_private(log)?;
    let redactor = Redactor::new(&executor.context().environment);
    let stored = tokio::task::spawn_blocking(move || store(output, log, &redactor)).await?;
    Ok((exit, stored.context("cannot store its output")?))
}

/// Returns the last lines.
fn store(mut output: File, log: File, redactor: &Redactor) -> std::io::Result<Vec<String>> {
    output.rewind()?;
    let mut log = BufWriter::new(log);
    let mut last = VecDeque::new();
    for line in BufReader::new(output).split(b'\n') {
        let line = line?;
        let plain = anstream::adapter::strip_str(&String::from_utf8_lossy(&line)).to_string();
        let line = redactor.clean(&plain);
        writeln!(log, "{line}")?;
        if !line.trim().is_empty() {
            last.push_back(printable(&line[..line.floor_char_boundary(LONGEST_END_LINE)]));
        }
        if last.len() > END_LINES {
            last.pop_front();
        }
    }
    log.flush()?;
    Ok(last.into())
}
