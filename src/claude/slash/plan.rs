//! `/pi:plan` and `/pi:exec`.

use super::context::ContextFlag;
use super::line::{split, unquoted};
use super::pace::Pace;
use crate::claude::executor::AgentExecutor;
use crate::claude::protocol::action::{self, Approval};
use crate::commands::Output;
use crate::commands::plan::{self, ExecArgs, PlanArgs};
use crate::run::options::Task;
use crate::workflows::executor::Executor;
use crate::workflows::plan::is_finished;
use anyhow::{Result, ensure};
use std::path::PathBuf;

/// A question has room for four choices. Any other plan can be typed.
const MOST_OFFERED: usize = 3;
const CANCEL: &str = "Cancel";

#[derive(clap::Args)]
struct Plan {
    #[command(flatten)]
    args: PlanArgs,
    #[command(flatten)]
    context: ContextFlag,
    #[command(flatten)]
    pace: Pace,
}

#[derive(clap::Args)]
struct Exec {
    #[command(flatten)]
    args: ExecArgs,
    /// Let pi edit files and run commands, under your permissions (the default)
    #[arg(long)]
    write: bool,
    #[command(flatten)]
    pace: Pace,
}

pub async fn plan(name: &str, line: &str, executor: &AgentExecutor) -> Result<Output> {
    let (Plan { args, context, pace }, goal) = split(name, line)?;
    let executor = &context.apply(executor);
    let goal = Task::parse(&unquoted(goal))?;
    let has_goal = !goal.text.trim().is_empty() || executor.shares_conversation;
    ensure!(has_goal, "there is no goal. Say what the plan should achieve, or add --context");
    pace.run(args.run(goal, executor), executor).await
}

pub async fn exec(name: &str, line: &str, executor: &AgentExecutor) -> Result<Output> {
    let (Exec { args, pace, .. }, named) = split(name, line)?;
    let mode = executor.host.act(action::Stand {}).await?.permission_mode;
    ensure!(
        mode.as_deref() != Some("plan"),
        "in plan mode pi can change nothing. Leave it with shift+tab first"
    );
    let path = if named.is_empty() {
        match approved(executor).await? {
            Some(path) => path,
            None => choose(executor).await?,
        }
    } else {
        plan::locate(&unquoted(named), executor.context())?
    };
    let order = args.order(path)?;
    let resume = |plan: &str| {
        let words = ["/pi:exec", line.trim(), if named.is_empty() { plan } else { "" }];
        words.into_iter().filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
    };
    pace.run(args.run(&order, resume, executor), executor).await
}

/// The plan last approved in plan mode, unless it has been rewritten or carried out since.
async fn approved(executor: &AgentExecutor) -> Result<Option<PathBuf>> {
    let Some(Approval { file, approved }) = executor.host.act(action::ApprovedPlan {}).await? else {
        return Ok(None);
    };
    let path = file.clone();
    let text = tokio::task::spawn_blocking(move || std::fs::read_to_string(path)).await?;
    let is_as_approved = text.is_ok_and(|text| approved.contains(text.trim()));
    Ok((is_as_approved && !is_finished(&file, executor.context()).await?).then_some(file))
}

/// Asks even about a single one: it may be a plan that was dropped long ago.
async fn choose(executor: &AgentExecutor) -> Result<PathBuf> {
    let choices = plan::choices(executor.context()).await?;
    let mut options: Vec<_> = choices.iter().take(MOST_OFFERED).cloned().collect();
    options.push(CANCEL.into());
    let question = "Which plan should pi carry out?".into();
    match executor.host.act(action::Ask { question, options }).await {
        Ok(answer) if answer != CANCEL => plan::locate(&answer, executor.context()),
        _ => Err(plan::none_named(&choices)),
    }
}
