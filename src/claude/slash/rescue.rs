//! `/pi:rescue` and `/pi:parallel-rescue`.

use super::context::ContextFlag;
use super::line::{quoted_texts, split, unquoted};
use super::pace::Pace;
use crate::claude::executor::AgentExecutor;
use crate::commands::out_file::OutFile;
use crate::commands::runs::resumable;
use crate::commands::{Effort, Format, Output};
use crate::run::options::{Options, Task};
use crate::run::roles::Role;
use crate::text::one_line;
use crate::workflows::executor::{Assignment, Executor};
use crate::workflows::json::RunJson;
use crate::workflows::race::{Race, Scripts};
use anyhow::{Result, ensure};

#[derive(clap::Args)]
struct Common {
    /// A model's name, as `pi-bridge models` lists it or as you would say it
    #[arg(long, short, value_name = "NAME")]
    model: Option<String>,
    #[command(flatten)]
    effort: Effort,
    /// Let pi read and search, and no more
    #[arg(long)]
    read_only: bool,
    /// Let pi edit files and run commands, under your permissions (the default)
    #[arg(long, conflicts_with = "read_only")]
    write: bool,
    #[command(flatten)]
    scripts: Scripts,
    #[command(flatten)]
    out_file: OutFile,
    #[command(flatten)]
    pace: Pace,
    #[command(flatten)]
    context: ContextFlag,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Args)]
struct Rescue {
    /// Give the task to each of these models, and compare the results
    #[arg(long, value_name = "A,B", conflicts_with_all = ["model", "resume"])]
    race: Option<String>,
    /// Continue the conversation of this run, or of this project's latest task
    #[arg(long, value_name = "ID", num_args = 0..=1, require_equals = true)]
    resume: Option<Option<String>>,
    /// Start a new conversation (the default)
    #[arg(long, conflicts_with = "resume")]
    fresh: bool,
    #[command(flatten)]
    common: Common,
}

impl Common {
    fn task(&self, text: &str) -> Result<Task> {
        let mut task = Task::parse(text)?;
        ensure!(!task.text.trim().is_empty(), "there is no task. Say what pi should do");
        task.options.update(Options {
            model: self.model.clone(),
            thinking: self.effort.thinking,
            read_only: self.read_only,
        });
        Ok(task)
    }

    async fn run_race(&self, race: Race, executor: &AgentExecutor) -> Result<Output> {
        self.out_file.prepare(executor.context())?;
        let work = async {
            let report = race.run(executor).await?;
            let output =
                self.format.choose(&report, || report.text())?.exiting(report.failure().is_some().into());
            self.out_file.deliver(output, &report.brief(), executor.context()).await
        };
        self.pace.run(work, executor).await
    }

    async fn run_one(&self, assignment: Assignment, executor: &AgentExecutor) -> Result<Output> {
        self.out_file.prepare(executor.context())?;
        let work = async {
            let finished = executor.run(assignment).await;
            let report = finished.report();
            let has_failed = finished.outcome.cause().is_some();
            let opening =
                one_line(report.lines().find(|line| !line.trim().is_empty()).unwrap_or_default(), 200);
            let summary = format!("{opening}\n\n{}", finished.outcome.footer(finished.log.as_deref()));
            self.out_file
                .deliver(
                    self.format
                        .choose(&RunJson::of_finished(&finished), || report)?
                        .exiting(has_failed.into()),
                    &summary,
                    executor.context(),
                )
                .await
        };
        self.pace.run(work, executor).await
    }
}

pub async fn rescue(name: &str, line: &str, executor: &AgentExecutor) -> Result<Output> {
    let (Rescue { race, resume, common, .. }, text) = split(name, line)?;
    let executor = &common.context.apply(executor);
    let task = common.task(&unquoted(if text.is_empty() && resume.is_some() {
        "Go on with the task."
    } else {
        text
    }))?;
    if let Some(models) = race {
        return common.run_race(Race::of_models(&task, &models, common.scripts.clone())?, executor).await;
    }
    ensure!(
        common.scripts.is_empty(),
        "--check and --setup are for the copies of a race. Add --race, or leave them out"
    );
    let continues = resume.map(|id| resumable(id.as_deref(), executor.context())).transpose()?;
    let assignment = Assignment::new(&one_line(&task.text, 32), Role::Worker, task, &executor.context().cwd);
    common.run_one(Assignment { continues, ..assignment }, executor).await
}

pub async fn parallel(name: &str, line: &str, executor: &AgentExecutor) -> Result<Output> {
    let (common, text) = split::<Common>(name, line)?;
    let executor = &common.context.apply(executor);
    let tasks = quoted_texts(text)?.iter().map(|text| common.task(text)).collect::<Result<_>>()?;
    common.run_race(Race::of_tasks(tasks, common.scripts.clone())?, executor).await
}
