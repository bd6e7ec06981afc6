//! Slash commands, by name.

mod ask;
mod context;
mod line;
mod pace;
mod plan;
mod rescue;
mod review;
mod setup;
mod takeover;

use super::executor::AgentExecutor;
use crate::commands::{Output, apply, runs, usage};
use crate::text::{fenced, printable};
use crate::workflows::review::Stance;
use anyhow::{Result, anyhow, bail};
use line::parse;

pub async fn run(name: &str, args: &str, executor: &AgentExecutor) -> Output {
    let output =
        dispatch(name, args, executor).await.unwrap_or_else(|error| match error.downcast::<clap::Error>() {
            Ok(usage) => Output::text(fenced("", &usage.to_string())).exiting(usage.exit_code() as u8),
            Err(error) => Output::text(format!("{error:#}")).exiting(1),
        });
    Output { text: printable(&output.text), ..output }
}

async fn dispatch(name: &str, args: &str, executor: &AgentExecutor) -> Result<Output> {
    let project = &executor.host.context.project;
    let words = args.split_whitespace();
    let until_interrupted = async |work| {
        tokio::select! {
            output = work => output,
            () = executor.host.gone() => Err(anyhow!("interrupted")),
        }
    };
    match name {
        "status" => until_interrupted(parse::<runs::Status>(name, words)?.run(project)).await,
        "result" => parse::<runs::Stored>(name, words)?.run(&executor.host.context).await,
        "cancel" => parse::<runs::One>(name, words)?.cancel(project).await,
        "usage" => parse::<usage::Args>(name, words)?.run(project),
        "apply" => parse::<apply::Args>(name, words)?.run(executor).await,
        "setup" => setup::run(parse(name, words)?, executor).await,
        "review" => review::run(name, args, Stance::Plain, executor).await,
        "adversarial-review" => review::run(name, args, Stance::Adversarial, executor).await,
        "ask" => ask::run(name, args, executor).await,
        "takeover" => takeover::take_over(name, args, executor).await,
        "handback" => takeover::hand_back(name, args, executor).await,
        "rescue" => rescue::rescue(name, args, executor).await,
        "parallel-rescue" => rescue::parallel(name, args, executor).await,
        "plan" => plan::plan(name, args, executor).await,
        "exec" => plan::exec(name, args, executor).await,
        _ => bail!("pi-bridge has no command {name}"),
    }
}
