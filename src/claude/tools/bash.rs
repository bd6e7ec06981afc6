//! `bash` as Bash, with pi's rules for output, exit codes and timeouts.

use super::Toolbox;
use super::spool::read_output;
use crate::claude::calls::Output;
use crate::claude::host::Host;
use crate::claude::protocol::{Action, Seat};
use crate::crew::Context;
use crate::pi::operation::{Command, Ruling};
use anyhow::{Result, bail, ensure};
use serde_json::{Value, json};
use std::fs::File;
use std::time::Duration;
use tokio::time::Instant;

/// pi's longest timeout, which stands for none. Claude Code lowers it to its own maximum.
const NO_TIMEOUT_MS: f64 = i32::MAX as f64;
const BACKGROUND_POLL: Duration = Duration::from_millis(100);

/// What a command printed, and its exit code unless it timed out.
pub(super) struct Ran {
    pub output: String,
    pub exit_code: Option<i32>,
}

/// Single quotes only: Claude Code asks about a command whose quoting it finds involved.
pub(super) fn quoted(word: &str) -> String {
    let is_plain = !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c));
    if is_plain { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

impl Toolbox {
    pub(super) async fn bash(
        &self,
        Command { mut command, timeout, variables }: Command,
        context: &Context,
    ) -> Result<Ruling> {
        ensure!(
            timeout.is_none_or(|seconds| seconds > 0.0),
            "Invalid timeout: must be a finite number of seconds"
        );
        // Only on demand: a prefix would keep every command from matching an allow rule.
        if command
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .any(|word| word == "PI_" || variables.contains_key(word))
        {
            let pairs = variables.iter().map(|(name, value)| format!("{name}={}", quoted(value)));
            command = format!("export {}\n{command}", pairs.collect::<Vec<_>>().join(" "));
        }
        if self.seat == Seat::Main && context.cwd != self.cwd {
            command = format!("cd {} || exit\n{command}", quoted(&self.cwd.to_string_lossy()));
        }
        let Ran { output, exit_code } = self.shell(&command, timeout, context).await?;
        ensure!(exit_code.is_some() || timeout.is_some(), "{output}\n\nClaude Code stopped the command.");
        Ok(Ruling::Ran { output, exit_code })
    }

    pub(super) async fn shell(&self, command: &str, timeout: Option<f64>, context: &Context) -> Result<Ran> {
        let timeout =
            timeout.map_or(NO_TIMEOUT_MS, |seconds| (seconds * 1000.0).min(NO_TIMEOUT_MS)).ceil() as u64;
        let spool = self.spool.watch(&context.environment);
        let mut ran = match self.call("Bash", json!({ "command": command, "timeout": timeout })).await {
            Ok(output) => succeeded(&output)?,
            Err(error) => failed(&error.to_string())?,
        };
        ran.output = spool.whole(&ran.output).unwrap_or(ran.output);
        Ok(ran)
    }
}

fn succeeded(Output { text, record, .. }: &Output) -> Result<Ran> {
    if let Some(file) = record["backgroundOutputPath"].as_str() {
        let output = read_output(&File::open(file)?)?;
        let Some((output, exit_code)) = split_ending(&output) else { bail!("{text}") };
        return Ok(Ran { output: output.into(), exit_code });
    }
    let stdout = record["stdout"].as_str().unwrap_or(text);
    let output = match record["persistedOutputPath"].as_str().filter(|file| text.contains(file)) {
        Some(file) => read_output(&File::open(file)?)?,
        None if stdout.is_empty() && text.ends_with("completed with no output)") => String::new(),
        // `text` is the output as the user's hooks left it.
        None => text.clone(),
    };
    // Claude Code takes exit code 1 of `grep`, `diff` and the like for a success.
    Ok(Ran { output, exit_code: Some(record["returnCodeInterpretation"].is_string().into()) })
}

/// An error that names no exit code is a refusal: the command never ran.
fn failed(error: &str) -> Result<Ran> {
    let (first, output) = error.split_once('\n').unwrap_or((error, ""));
    let Some(exit_code) = first.strip_prefix("Exit code ").and_then(|code| code.parse().ok()) else {
        bail!("{error}")
    };
    // Where background tasks are off, Claude Code ends a command at its timeout.
    Ok(match output.strip_prefix("Command timed out after ") {
        Some(rest) => Ran { output: rest.split_once('\n').unwrap_or_default().1.into(), exit_code: None },
        None => Ran { output: output.into(), exit_code: Some(exit_code) },
    })
}

/// Claude Code ends a background command's file with a line that says how it ended.
fn split_ending(output: &str) -> Option<(&str, Option<i32>)> {
    let (output, ending) = output.trim_end().rsplit_once("\n[")?;
    match ending.strip_suffix(']')? {
        "killed" => Some((output, None)),
        ending => Some((output, Some(ending.strip_prefix("exited with code ")?.parse().ok()?))),
    }
}

/// At its timeout Claude Code moves a command to the background, where pi would end it or wait
/// on. This holds the call open until the command has ended, and ends it at pi's own timeout.
pub async fn await_background(record: &Value, timeout_ms: Option<f64>, host: &Host) -> Result<()> {
    let (Some(id), Some(file)) =
        (record["backgroundTaskId"].as_str(), record["backgroundOutputPath"].as_str())
    else {
        return Ok(());
    };
    let left_ms =
        timeout_ms.unwrap_or(NO_TIMEOUT_MS) - record["timedOutAfterMs"].as_f64().unwrap_or_default();
    let deadline = Instant::now() + Duration::from_millis(left_ms as u64);
    let file = File::open(file)?;
    let ended = || async {
        while split_ending(&super::spool::read_tail(&file, 64)?).is_none() {
            tokio::time::sleep(BACKGROUND_POLL).await;
        }
        anyhow::Ok(())
    };
    tokio::select! {
        ended = ended() => return ended,
        () = host.gone() => return Ok(()),
        () = tokio::time::sleep_until(deadline) => {}
    }
    host.act(Action::StopTask { id: id.into() }).await?;
    tokio::time::timeout(Duration::from_secs(5), ended()).await?
}
