//! `--check` and `--setup`: the user's own commands, run in a copy.

use crate::os::storage::append_private;
use crate::records::redact::Redactor;
use crate::text::{pattern, printable};
use crate::workflows::executor::{Executor, Exit, Script};
use crate::workflows::group::Group;
use anyhow::{Context, Result, ensure};
use serde::Serialize;
use std::collections::VecDeque;
use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

pub const TIME_LIMIT: Duration = Duration::from_secs(30 * 60);
const LAST_LINES: usize = 15;
const LONGEST_LINE: usize = 200;

#[derive(Clone, clap::Args)]
pub struct Scripts {
    /// Run this shell command on each result, and rank by it
    #[arg(long, value_name = "COMMAND")]
    pub check: Option<String>,
    /// Run this shell command in each copy first, to install or build what it lacks
    #[arg(long, value_name = "COMMAND")]
    pub setup: Option<String>,
    /// Do not try the check beforehand, since the task will create it
    #[arg(long, requires = "check")]
    pub no_preflight: bool,
}

#[derive(Serialize)]
pub struct Checked {
    pub passed: bool,
    /// "passed", or how it failed.
    pub result: String,
    /// Holds the command's output.
    pub log: PathBuf,
    pub last_lines: String,
    #[serde(skip)]
    pub has_started: bool,
    #[serde(skip)]
    pub was_refused: bool,
}

impl Scripts {
    pub fn is_empty(&self) -> bool {
        self.check.is_none() && self.setup.is_none()
    }

    pub fn validate(&self, writes: bool) -> Result<()> {
        for (flag, script) in [("--check", &self.check), ("--setup", &self.setup)] {
            let Some(script) = script else { continue };
            ensure!(writes, "{flag} is for a task that makes changes, and this one is read-only");
            ensure!(!script.trim().is_empty(), "{flag} names no command");
        }
        Ok(())
    }
}

/// The shell's two codes for it, and the words of launchers that have none.
fn never_started(code: i32, last_lines: &str) -> bool {
    let launchers = pattern!(
        r"(?m)(Missing script: |npm (error|ERR!) (code )?ENOENT|ERR_PNPM_NO_SCRIPT|^error Command .* not found|python[\d.]*: (No module named|can't open file)|^error: (could not find `Cargo.toml`|no such command|Failed to spawn)|^make: \*\*\* No (rule to make target '[^']*'\.|targets)|sh: \d+: cannot open )"
    );
    matches!(code, 126 | 127) || (code != 0 && launchers.is_match(last_lines))
}

pub async fn run(script: &Script, log: PathBuf, group: &Group, executor: &impl Executor) -> Checked {
    let (exit, last_lines) = match execute(script, &log, group, executor).await {
        Ok(ran) => ran,
        Err(error) => (Exit::Refused(format!("{error:#}")), String::new()),
    };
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
    Checked { passed, result, log, last_lines, has_started, was_refused }
}

async fn execute(
    script: &Script,
    log: &Path,
    group: &Group,
    executor: &impl Executor,
) -> Result<(Exit, String)> {
    let output = tempfile::tempfile()?;
    let exit = match group.is_stopped(executor) {
        true => Exit::Interrupted,
        false => executor.run_script(script, &output, group.stopped(executor)).await?,
    };
    let log = append_private(log)?;
    let redactor = Redactor::new(&executor.context().environment);
    let stored = tokio::task::spawn_blocking(move || store(output, log, &redactor)).await?;
    Ok((exit, stored.context("cannot store its output")?))
}

/// Returns the last lines.
fn store(mut output: File, log: File, redactor: &Redactor) -> std::io::Result<String> {
    output.rewind()?;
    let mut log = BufWriter::new(log);
    let mut last = VecDeque::new();
    for line in BufReader::new(output).split(b'\n') {
        let line =
            redactor.clean(&anstream::adapter::strip_str(&String::from_utf8_lossy(&line?)).to_string());
        writeln!(log, "{line}")?;
        if !line.trim().is_empty() {
            last.push_back(printable(&line[..line.floor_char_boundary(LONGEST_LINE)]));
        }
        if last.len() > LAST_LINES {
            last.pop_front();
        }
    }
    log.flush()?;
    Ok(Vec::from(last).join("\n"))
}
