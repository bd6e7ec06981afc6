//! The user's own command as a Bash call of the main conversation, under its rules, hooks and sandbox.

use super::host::Host;
use super::protocol::action::{self, Called, Verdict};
use super::tools::CUT_MARK;
use crate::os::shell::{exports, quoted};
use crate::text::pattern;
use crate::workflows::executor::{Exit, Script};
use anyhow::Result;
use serde_json::json;
use std::io::Write;
use std::path::Path;

/// Of a failed command's output, Claude Code keeps the two ends of this many first characters.
const KEPT_CHARACTERS: usize = 30_000;
const DENIED: &str = "A permission rule denies it.";

/// `text` as one link in a chain of `&&`. Where it can, it stays as typed, so that a rule can match it.
fn chainable(text: &str) -> String {
    let bare = text.replace("&&", "").replace(">&", "");
    match bare.contains([';', '&', '#', '\n']) || bare.contains("||") {
        true => format!("sh -c {}", quoted(text)),
        false => text.into(),
    }
}

fn lacks_its_end(output: &str) -> bool {
    let cut =
        output.split_once(CUT_MARK).and_then(|(before, _)| before.rsplit('[').next()?.parse::<usize>().ok());
    // What is left of the output is a little over or under its limit.
    cut.is_some_and(|cut| cut + output.chars().count() + 200 >= KEPT_CHARACTERS)
}

pub async fn run(
    script: &Script,
    mut output: &std::fs::File,
    host: &Host,
    stopped: impl Future<Output = ()>,
) -> Result<Exit> {
    let call = crate::os::storage::random_id();
    tokio::select! {
        biased;
        () = stopped => {
            let _ = host.act(action::StopShell { call }).await;
            Ok(Exit::Interrupted)
        }
        ran = run_to_end(script, &call, host) => {
            let (exit, printed) = ran?;
            output.write_all(printed.as_bytes())?;
            Ok(exit)
        }
    }
}

pub async fn foresee_refusal(trial: &Script, host: &Host) -> Result<Option<String>> {
    if host.act(action::Stand {}).await?.is_interactive {
        return Ok(is_denied(trial, host).await?.then(|| DENIED.into()));
    }
    // With nobody to ask, only a call shows what the mode and the hooks make of a question.
    match run_to_end(trial, &crate::os::storage::random_id(), host).await? {
        (Exit::Refused(reason), _) => Ok(Some(reason)),
        _ => Ok(None),
    }
}

async fn is_denied(script: &Script, host: &Host) -> Result<bool> {
    Ok(host.check("Bash", vec![json!({ "command": script.text })]).await?.iter().any(Verdict::is_deny))
}

async fn run_to_end(script: &Script, call: &str, host: &Host) -> Result<(Exit, String)> {
    if is_denied(script, host).await? {
        return Ok((Exit::Refused(DENIED.into()), String::new()));
    }
    let called = call_bash(script, "", call, host).await?;
    if let Some(refusal) = called.deny {
        return Ok((Exit::Refused(refusal), String::new()));
    }
    if called.task.is_some() {
        return Ok((Exit::TimedOut, String::new()));
    }
    if !called.is_error {
        return Ok((Exit::Code(0), called.text));
    }
    let (first, printed) = called.text.split_once('\n').unwrap_or((&called.text, ""));
    let Some(code) = first.strip_prefix("Exit code ").and_then(|code| code.parse().ok()) else {
        return Ok((Exit::Refused(called.text), String::new()));
    };
    let mut printed = printed.to_owned();
    if printed.starts_with("Command timed out after ") {
        return Ok((Exit::TimedOut, printed));
    }
    if lacks_its_end(&printed) {
        let again = call_bash(script, " 2>&1 | tail -n 60", call, host).await?;
        printed += "\n[Claude Code cut this output. The end of a second run:]\n";
        printed += &again.deny.unwrap_or(again.text);
    }
    Ok((Exit::Code(code), printed))
}

/// Claude Code asks about a subshell whatever the rules allow, and stays in the directory that a
/// command ends in if it succeeds. So the command goes back by itself. It also asks about any git
/// command that follows a `cd`, so there is none that is not needed.
fn command_line(script: &Script, filter: &str, home: &str) -> String {
    let command = format!("{}{}{filter}", exports(&script.variables), chainable(&script.text));
    let may_move = pattern!(r"\b(cd|pushd|source)\b|(^|\s)\.\s").is_match(&script.text);
    if script.cwd == Path::new(home) && !may_move {
        return command;
    }
    format!("cd {} && {command} && cd {}", quoted(&script.cwd.to_string_lossy()), quoted(home))
}

async fn call_bash(script: &Script, filter: &str, call: &str, host: &Host) -> Result<Called> {
    let command = command_line(script, filter, &host.act(action::Directory {}).await?);
    let timeout = script.time_limit.as_millis().min(i32::MAX as u128) as u64;
    let input = json!({ "command": command, "description": script.purpose, "timeout": timeout });
    let called = host.act(action::Shell { call: call.into(), input }).await?;
    if let Some(id) = called.task.clone() {
        // It fails for a command that has ended since.
        let _ = host.act(action::StopTask { id }).await;
    }
    Ok(called)
}
