//! The arguments of `plan` and `exec`, in Claude Code and in the terminal.

use super::out_file::OutFile;
use super::review::panel;
use super::{Effort, Format, Output};
use crate::run::context::Context;
use crate::run::options::{Options, Task};
use crate::run::settings::non_blank;
use crate::workflows::executor::Executor;
use crate::workflows::plan::{self, FOLDER, Order};
use anyhow::{Context as _, Result, ensure};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct PlanArgs {
    /// The model that plans
    #[arg(long, short, value_name = "NAME")]
    model: Option<String>,
    #[command(flatten)]
    effort: Effort,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Args)]
pub struct ExecArgs {
    /// The model that does the tasks
    #[arg(long, short, value_name = "NAME")]
    model: Option<String>,
    #[command(flatten)]
    effort: Effort,
    /// Run this shell command after each task, in place of the plan's validation commands
    #[arg(long, value_name = "COMMAND")]
    check: Option<String>,
    /// Do not try the check beforehand, since the plan will create it
    #[arg(long)]
    no_preflight: bool,
    /// The model of a task's third and last attempt
    #[arg(long, value_name = "NAME")]
    escalate: Option<String>,
    /// The models that review the whole change
    #[arg(long, value_name = "A,B")]
    review_models: Option<String>,
    /// Do not review the change
    #[arg(long, conflicts_with = "review_models")]
    tasks_only: bool,
    #[command(flatten)]
    out_file: OutFile,
    #[command(flatten)]
    format: Format,
}

impl PlanArgs {
    pub async fn run(&self, mut goal: Task, executor: &impl Executor) -> Result<Output> {
        goal.options.update(Options {
            model: self.model.clone(),
            thinking: self.effort.thinking,
            read_only: true,
        });
        let draft = plan::draft(goal, executor).await?;
        Ok(self.format.choose(&draft, || draft.text.clone())?.exiting(draft.has_failed().into()))
    }
}

impl ExecArgs {
    pub fn order(&self, plan: PathBuf) -> Result<Order> {
        let given = |flag: &str, value: &Option<String>| match value {
            Some(value) => non_blank(value).map(Some).with_context(|| format!("{flag} is empty")),
            None => Ok(None),
        };
        let reviewers = panel("--review-models", self.review_models.as_deref())?;
        Ok(Order {
            plan,
            options: Options {
                model: given("--model", &self.model)?,
                thinking: self.effort.thinking,
                read_only: false,
            },
            escalate: given("--escalate", &self.escalate)?,
            check: given("--check", &self.check)?,
            no_preflight: self.no_preflight,
            review_models: (!self.tasks_only).then_some(reviewers),
        })
    }

    pub async fn run(
        &self,
        order: &Order,
        resume: impl FnOnce(&str) -> String,
        executor: &impl Executor,
    ) -> Result<Output> {
        self.out_file.prepare(executor.context())?;
        let report = plan::carry_out(order, resume, executor).await?;
        let output = self.format.choose(&report, || report.text())?.exiting(report.error.is_some().into());
        self.out_file.deliver(output, &report.brief(), executor.context()).await
    }
}

/// The plan at a path, or of that name in the project's folder of plans.
pub fn locate(name: &str, context: &Context) -> Result<PathBuf> {
    let name = name.trim();
    // Claude Code completes a path after an @.
    let path = context.environment.expand(name.strip_prefix('@').unwrap_or(name));
    let folder = context.project.join(FOLDER);
    let readings =
        [context.cwd.join(&path), folder.join(&path), folder.join(&path).with_added_extension("md")];
    readings.into_iter().find(|path| path.exists()).with_context(|| format!("there is no plan at {name}"))
}

/// The plans to choose from. There is at least one.
pub async fn choices(context: &Context) -> Result<Vec<String>> {
    let plans = plan::unfinished(context).await?;
    ensure!(
        !plans.is_empty(),
        "{FOLDER} holds no unfinished plan. Name one, or have `plan <goal>` write one"
    );
    Ok(plans)
}

pub fn none_named(choices: &[String]) -> anyhow::Error {
    anyhow::anyhow!("name the plan to carry out. Unfinished: {}", crate::text::listed(choices))
}
