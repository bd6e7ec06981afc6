//! `bash` as Bash. pi's model sees Claude Code's final result, with pi's exit codes and timeouts.

use super::Toolbox;
use crate::claude::calls::Output;
use crate::claude::protocol::action;
use crate::os::shell::{exports, quoted};
use crate::pi::operation::{Command, Ruling};
use anyhow::{Result, bail, ensure};
use serde_json::json;
use std::io::Read;

/// pi's longest timeout, which stands for none. Claude Code lowers it to the user's limit.
const NO_TIMEOUT_MS: f64 = i32::MAX as f64;
/// Past this, pi would save what it was given and call that the full output.
const MOST_LINES_OF_A_PART: usize = 1900;
/// Short enough for Claude Code to show whole.
const END_BYTES: usize = 16_000;
pub const CUT_MARK: &str = " characters truncated] ...";

impl Toolbox {
    pub(super) async fn bash(&self, command: Command) -> Result<Ruling> {
        let timeout = command.timeout;
        ensure!(
            timeout.is_none_or(|seconds| seconds > 0.0),
            "Invalid timeout: must be a finite number of seconds"
        );
        let timeout_ms =
            timeout.map_or(NO_TIMEOUT_MS, |seconds| (seconds * 1000.0).min(NO_TIMEOUT_MS)).ceil();
        let mut input = json!({ "command": self.script(command), "timeout": timeout_ms as u64 });
        if let Some(label) = &self.membership.label {
            input["description"] = json!(format!("For {label}"));
        }
        let output = match self.call("Bash", input).await {
            Ok(output) => output,
            Err(error) => return failed(&error.to_string(), timeout.is_some()),
        };
        if let Some(task) = output.record["backgroundTaskId"].as_str() {
            return self.moved_to_background(task, &output, timeout_ms).await;
        }
        // Claude Code takes exit code 1 of `grep`, `diff` and the like for a success.
        let exit_code = Some(output.record["returnCodeInterpretation"].is_string().into());
        let saved = output.record["persistedOutputPath"].as_str().filter(|file| previews(&output.text, file));
        let output = match saved {
            Some(file) => self.end_of(file).await.unwrap_or_else(|_| output.text.clone()),
            None if output.text == "(Bash completed with no output)" => String::new(),
            None => output.text,
        };
        Ok(Ruling::Ran { output, exit_code })
    }

    /// Each line that is added could keep an allow rule from matching, so none is added without need.
    fn script(&self, Command { mut command, variables, .. }: Command) -> String {
        let mut words = command.split(|c: char| !c.is_alphanumeric() && c != '_');
        if words.any(|word| word == "PI_" || variables.contains_key(word)) {
            let pairs = variables.iter().map(|(name, value)| format!("{name}={}", quoted(value)));
            command = format!("export {}\n{command}", pairs.collect::<Vec<_>>().join(" "));
        }
        if let Some(confinement) = &self.membership.confinement {
            command = exports(&confinement.variables) + &command;
        }
        if self.context.cwd != self.cwd {
            command = format!("cd {} &&\n{command}", quoted(&self.cwd.to_string_lossy()));
        }
        command
    }

    /// At pi's own timeout the command ends, as pi's model was promised. At the user's limit it
    /// goes on, as Claude's would, until the run ends.
    async fn moved_to_background(&self, task: &str, output: &Output, timeout_ms: f64) -> Result<Ruling> {
        if !output.record["timedOutAfterMs"].as_f64().is_some_and(|waited| waited >= timeout_ms) {
            self.outstanding.background.lock().push(task.into());
            bail!("{}", output.text);
        }
        let stop = action::StopTask { id: task.into() };
        // It fails for a command that has ended since.
        let _ = self.with_host(|host| async move { host.act(stop).await }).await;
        let printed = output.text.rsplit_once("Command did not complete").map_or("", |(printed, _)| printed);
        Ok(Ruling::Ran { output: printed.into(), exit_code: None })
    }

    /// Claude Code shows the start of a long output, and pi's model expects the end. That is fetched
    /// by a command, so whatever guards a command's output guards this too.
    async fn end_of(&self, file: &str) -> Result<String> {
        let end =
            self.call("Bash", json!({ "command": format!("tail -c {END_BYTES} {}", quoted(file)) })).await?;
        // The first line may be half of something that a guard would have known whole.
        let Some((_, lines)) = end.text.split_once('\n') else { bail!("the output has no whole line") };
        Ok(format!("{}\n\n[Showing the end. Full output: {file}]", last_lines(lines)))
    }
}

/// Whether `text` still names `file` and shows how it starts. If not, a guard has had something to
/// hide in this output, and might not know its end under another command.
fn previews(text: &str, file: &str) -> bool {
    let preview =
        text.split_once("\nPreview (").and_then(|(_, rest)| rest.split_once('\n')?.1.rsplit_once("\n..."));
    let Some((preview, _)) = preview.filter(|_| text.contains(file)) else { return false };
    let mut start = vec![];
    let read = std::fs::File::open(file).and_then(|file| file.take(END_BYTES as u64).read_to_end(&mut start));
    read.is_ok() && String::from_utf8_lossy(&start).trim_start().starts_with(preview.trim())
}

fn last_lines(text: &str) -> &str {
    text.rmatch_indices('\n').nth(MOST_LINES_OF_A_PART).map_or(text, |(at, _)| &text[at + 1..])
}

/// An error that names no exit code is a refusal: the command never ran.
fn failed(error: &str, has_own_timeout: bool) -> Result<Ruling> {
    let (first, output) = error.split_once('\n').unwrap_or((error, ""));
    let Some(exit_code) = first.strip_prefix("Exit code ").and_then(|code| code.parse().ok()) else {
        bail!("{error}")
    };
    // Where background tasks are off, Claude Code ends a command at its timeout.
    if let Some(rest) = output.strip_prefix("Command timed out after ").filter(|_| has_own_timeout) {
        return Ok(Ruling::Ran {
            output: rest.split_once('\n').unwrap_or_default().1.into(),
            exit_code: None,
        });
    }
    let output = match output.contains(CUT_MARK) {
        true => format!(
            "{}\n\n[This output was cut, and its end may be missing. To see the end, add `2>&1 | tail -n 200`.]",
            last_lines(output)
        ),
        false => output.into(),
    };
    Ok(Ruling::Ran { output, exit_code: Some(exit_code) })
}
