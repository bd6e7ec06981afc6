//! Slash commands, by name.

mod ask;
mod configure;
mod context;
mod help;
mod line;
mod pace;
mod plan;
mod rescue;
mod review;
mod route;
mod setup;
mod takeover;
mod usage;

use super::executor::AgentExecutor;
use crate::commands::{Output, apply, logs, models, runs, table};
use crate::text::{fenced, printable};
use crate::workflows::review::Stance;
use anyhow::{Result, anyhow, bail};
use line::parse;

/// `pane` is the width of the terminal that will draw the output.
pub async fn run(name: &str, args: &str, pane: Option<usize>, executor: &AgentExecutor) -> Output {
    let output = dispatch(name, args, pane, executor).await.unwrap_or_else(|error| {
        match error.downcast::<clap::Error>() {
            Ok(usage) => Output::text(usage_text(&usage, pane)).exiting(usage.exit_code() as u8),
            Err(error) => Output::text(format!("{error:#}")).exiting(1),
        }
    });
    Output { text: table::fitted(&printable(&output.text), pane), ..output }
}

/// Markdown would take `<NAME>` for a tag, and the help's columns need a code block.
fn usage_text(usage: &clap::Error, pane: Option<usize>) -> String {
    match pane {
        None => usage.to_string(),
        Some(_) if usage.use_stderr() => table::escaped(&usage.to_string()),
        Some(_) => fenced("", &usage.to_string()),
    }
}

async fn dispatch(name: &str, args: &str, pane: Option<usize>, executor: &AgentExecutor) -> Result<Output> {
    let project = &executor.host.context.project;
    let pane = pane.map(|width| format!("--pane={width}"));
    let words = args.split_whitespace();
    let in_pane = pane.as_deref().into_iter().chain(words.clone());
    match name {
        "status" => until_gone(parse::<runs::Status>(name, in_pane)?.run(project), executor).await,
        "logs" => until_gone(parse::<logs::Args>(name, words)?.tail(project), executor).await,
        "models" => parse::<models::Args>(name, in_pane)?.run(executor).await,
        "route" => route::run(parse(name, in_pane)?, executor).await,
        "help" => help::run(parse(name, words)?, &executor.host.context.environment),
        "result" => parse::<runs::Stored>(name, words)?.run(&executor.host.context).await,
        "cancel" => parse::<runs::One>(name, words)?.cancel(project).await,
        "usage" => usage::run(parse(name, in_pane)?, executor).await,
        "cost" => usage::cost_line(executor).await,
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

async fn until_gone(work: impl Future<Output = Result<Output>>, executor: &AgentExecutor) -> Result<Output> {
    tokio::select! {
        output = work => output,
        () = executor.host.gone() => Err(anyhow!("interrupted")),
    }
}
