//! `/pi:rescue` and `/pi:parallel-rescue`.

use super::Pace;
use super::line::{quoted_texts, split, unquoted};
use crate::claude::crew::AgentCrew;
use crate::commands::Output;
use crate::commands::out_file::OutFile;
use crate::commands::runs::resumable;
use crate::crew::{Assignment, Crew};
use crate::race::{Field, Scripts};
use crate::roles::Role;
use crate::run::options::{Options, Task, Thinking};
use crate::text::one_line;
use anyhow::{Result, ensure};

#[derive(clap::Args)]
struct Common {
    /// A model's name, as `pi-bridge models` lists it or as you would say it
    #[arg(long, short, value_name = "NAME")]
    model: Option<String>,
    /// How hard the model thinks
    #[arg(long, visible_alias = "thinking", value_name = "LEVEL", ignore_case = true)]
    effort: Option<Thinking>,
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
            thinking: self.effort,
            read_only: self.read_only,
        });
        Ok(task)
    }

    async fn run_field(&self, field: Field, crew: &AgentCrew) -> Result<Output> {
        self.out_file.prepare(crew.context())?;
        let work = async {
            let report = field.run(crew).await?;
            self.out_file.deliver(report.output(), &report.brief(), crew.context()).await
        };
        self.pace.run(work, crew).await
    }

    async fn run_one(&self, assignment: Assignment, crew: &AgentCrew) -> Result<Output> {
        self.out_file.prepare(crew.context())?;
        let work = async {
            let finished = crew.run(assignment).await;
            let (report, has_failed) = (finished.report(), finished.outcome.cause().is_some());
            let opening =
                one_line(report.lines().find(|line| !line.trim().is_empty()).unwrap_or_default(), 200);
            let summary = format!("{opening}\n\n{}", finished.outcome.footer(finished.log.as_deref()));
            self.out_file
                .deliver(Output::text(report).exiting(has_failed.into()), &summary, crew.context())
                .await
        };
        self.pace.run(work, crew).await
    }
}

pub async fn rescue(name: &str, line: &str, crew: &AgentCrew) -> Result<Output> {
    let (Rescue { race, resume, common, .. }, text) = split(name, line)?;
    let task = common.task(&unquoted(if text.is_empty() && resume.is_some() {
        "Go on with the task."
    } else {
        text
    }))?;
    if let Some(models) = race {
        return common.run_field(Field::race(&task, &models, common.scripts.clone())?, crew).await;
    }
    ensure!(
        common.scripts.is_empty(),
        "--check and --setup are for the copies of a race. Add --race, or leave them out"
    );
    let continues = resume.map(|id| resumable(id.as_deref(), crew.context())).transpose()?;
    let assignment = Assignment::new(&one_line(&task.text, 32), Role::Worker, task, &crew.context().cwd);
    common.run_one(Assignment { continues, ..assignment }, crew).await
}

pub async fn parallel(name: &str, line: &str, crew: &AgentCrew) -> Result<Output> {
    let (common, text) = split::<Common>(name, line)?;
    let tasks = quoted_texts(text)?.iter().map(|text| common.task(text)).collect::<Result<_>>()?;
    common.run_field(Field::parallel(tasks, common.scripts.clone())?, crew).await
}
