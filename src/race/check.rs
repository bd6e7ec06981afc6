//! `--check`: the user's own command, run on a candidate.

use crate::crew::Crew;
use crate::git::LOCATION_VARIABLES;
use crate::identity::Identity;
use crate::pi::process::TAG_VARIABLE;
use crate::records::redact::Redactor;
use crate::runner::guard::{sweep, tag_prefix};
use crate::storage::{append_private, random_id};
use anyhow::{Context, Result};
use serde::Serialize;
use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

const TIME_LIMIT: Duration = Duration::from_secs(30 * 60);

#[derive(Serialize)]
pub struct Checked {
    pub passed: bool,
    /// "passed", or how it failed.
    pub result: String,
    /// Holds the command's output.
    pub log: PathBuf,
}

pub async fn run(script: &str, cwd: &Path, log: PathBuf, crew: &impl Crew) -> Checked {
    let failure = execute(script, cwd, &log, crew).await.unwrap_or_else(|error| Some(format!("{error:#}")));
    Checked { passed: failure.is_none(), result: failure.unwrap_or_else(|| "passed".into()), log }
}

async fn execute(script: &str, cwd: &Path, log: &Path, crew: &impl Crew) -> Result<Option<String>> {
    let (context, output) = (crew.context(), tempfile::tempfile()?);
    // The tag lets the guard end the command if this process is killed.
    let tag = tag_prefix(Identity::own()) + &random_id();
    let mut command = tokio::process::Command::new("/bin/sh");
    command
        .args(["-c", script])
        .current_dir(cwd)
        .env_clear()
        .envs(&context.environment.0)
        .env(TAG_VARIABLE, &tag);
    LOCATION_VARIABLES.iter().for_each(|name| _ = command.env_remove(name));
    command
        .stdin(Stdio::null())
        .stdout(output.try_clone()?)
        .stderr(output.try_clone()?)
        .process_group(0)
        .kill_on_drop(true);
    let failure = tokio::select! {
        biased;
        () = crew.interrupted() => Some("interrupted".into()),
        status = async { command.status().await } => match status.context("cannot start")?.code() {
            Some(0) => None,
            Some(code) => Some(format!("failed (exit {code})")),
            None => Some("failed (killed)".into()),
        },
        () = tokio::time::sleep(context.settings.run.max_time().unwrap_or(TIME_LIMIT)) => Some("timed out".into()),
    };
    let (log, redactor) = (append_private(log)?, Redactor::new(&context.environment));
    let finish = move || {
        sweep(&tag);
        store(output, log, &redactor)
    };
    tokio::task::spawn_blocking(finish).await?.context("cannot store its output")?;
    Ok(failure)
}

fn store(mut output: File, log: File, redactor: &Redactor) -> std::io::Result<()> {
    output.rewind()?;
    let mut log = BufWriter::new(log);
    for line in BufReader::new(output).split(b'\n') {
        writeln!(log, "{}", redactor.clean(&String::from_utf8_lossy(&line?)))?;
    }
    log.flush()
}
