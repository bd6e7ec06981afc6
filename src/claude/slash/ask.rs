//! `/pi:ask`: one model's opinion on the conversation, or several models'.

use super::line::{split, unquoted};
use super::pace::Pace;
use crate::claude::executor::AgentExecutor;
use crate::commands::review::panel;
use crate::commands::{Effort, Format, Output};
use crate::run::options::{Options, Task};
use crate::run::settings::non_blank;
use crate::workflows::ask;
use anyhow::Result;

#[derive(clap::Args)]
struct Args {
    /// The models that answer, each by itself
    #[arg(long, short, visible_alias = "model", value_name = "A,B")]
    models: Option<String>,
    #[command(flatten)]
    effort: Effort,
    #[command(flatten)]
    pace: Pace,
    #[command(flatten)]
    format: Format,
}

pub async fn run(name: &str, line: &str, executor: &AgentExecutor) -> Result<Output> {
    let (args, text) = split::<Args>(name, line)?;
    let question = non_blank(&unquoted(text));
    let Some(question) = question else {
        anyhow::bail!("there is no question. Try: /pi:ask is this approach sound?")
    };
    let models = panel("--models", args.models.as_deref())?;
    let task = Task::new(question, Options { thinking: args.effort.thinking, ..Options::default() });
    let work = async {
        let answers = ask::run(task, models, executor).await;
        Ok(args
            .format
            .choose(&answers.json(), || answers.text())?
            .exiting(answers.failure().is_some().into()))
    };
    args.pace.run(work, executor).await
}
