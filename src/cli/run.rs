//! `pi-bridge run`: one task, for scripts, CI and other agents.

use super::executor::TerminalExecutor;
use super::output;
use crate::commands::runs::resumable;
use crate::commands::{Effort, Format, Output};
use crate::run::machine::Progress;
use crate::run::options::{MAX_PROMPT_BYTES, Options, Task, ensure_prompt_size};
use crate::run::roles::Role;
use crate::workflows::executor::{Assignment, Executor};
use crate::workflows::json::RunJson;
use anyhow::{Context, Result, ensure};
use std::io::{IsTerminal, Read};
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  pi-bridge run \"explain src/main.rs\"\n  git diff | pi-bridge run --model kimi \"write a commit message\""
)]
pub struct Args {
    /// What pi should do. Anything piped in is added to it
    task: Vec<String>,
    /// Let pi edit files and run commands, with nothing to approve them
    #[arg(long)]
    write: bool,
    /// A model's name, as `pi-bridge models` lists it or as you would say it
    #[arg(long, short, value_name = "NAME")]
    model: Option<String>,
    #[command(flatten)]
    effort: Effort,
    /// Continue the conversation of this run, or of the latest
    #[arg(long, value_name = "ID", num_args = 0..=1, require_equals = true)]
    resume: Option<Option<String>>,
    #[command(flatten)]
    format: Format,
}

/// The task from the arguments and from standard input. Piped text is material when there are
/// arguments too, so it is not searched for option lines.
pub fn read_task(words: &[String]) -> Result<Task> {
    let (stdin, words, mut piped) = (std::io::stdin(), words.join(" "), vec![]);
    // Other agents' shells often leave a socket open here that never ends.
    let kind = std::fs::File::from(stdin.as_fd().try_clone_to_owned()?).metadata()?.file_type();
    let is_stdins = words.is_empty() || words == "-";
    if !stdin.is_terminal() && (is_stdins || !kind.is_socket()) {
        stdin.take(MAX_PROMPT_BYTES as u64 + 1).read_to_end(&mut piped)?;
    }
    ensure_prompt_size(words.len() + piped.len())?;
    let piped = String::from_utf8(piped).context("standard input is not UTF-8 text")?;
    let mut task = Task::parse(if is_stdins { &piped } else { &words })?;
    if !is_stdins && !piped.trim().is_empty() {
        task.text.extend(["\n\n", piped.trim_start_matches('\u{feff}')]);
    }
    ensure!(!task.text.trim().is_empty(), "there is no task. Give it as an argument or on standard input");
    Ok(task)
}

impl Args {
    pub fn task(&self) -> Result<Task> {
        let mut task = read_task(&self.task)?;
        task.options.update(Options {
            model: self.model.clone(),
            thinking: self.effort.thinking,
            read_only: !self.write,
        });
        Ok(task)
    }

    pub async fn run(self, task: Task, executor: &TerminalExecutor) -> Result<Output> {
        let context = executor.context();
        let continues = self.resume.map(|id| resumable(id.as_deref(), context)).transpose()?;
        let assignment = Assignment { continues, ..Assignment::new("run", Role::Worker, task, &context.cwd) };
        let mut is_mid_line = false;
        let print = |text: &str| output::stream(if self.format.json { String::new() } else { text.into() });
        let show = |progress| match progress {
            Progress::Text(text) => {
                is_mid_line = text.chars().last().map_or(is_mid_line, |last| last != '\n');
                print(&text);
            }
            Progress::Replied { .. } if std::mem::take(&mut is_mid_line) => print("\n"),
            Progress::ToolStarted(line) | Progress::Notice(line) => output::progress(&line),
            _ => {}
        };
        let finished = {
            let mut running = std::pin::pin!(executor.run_showing(assignment, show));
            tokio::select! {
                finished = &mut running => finished,
                refusal = output::refusal() => {
                    executor.interrupt();
                    running.await;
                    return Err(refusal.into());
                }
            }
        };
        print(if is_mid_line { "\n" } else { "" });
        let exit_code = finished.outcome.cause().is_some().into();
        if self.format.json {
            return Ok(Output::json(&RunJson::of_finished(&finished))?.exiting(exit_code));
        }
        if let Some(headline) = finished.outcome.headline() {
            output::failure(&headline);
        }
        finished.outcome.footer(finished.log.as_deref()).lines().for_each(output::progress);
        Ok(Output::default().exiting(exit_code))
    }
}
