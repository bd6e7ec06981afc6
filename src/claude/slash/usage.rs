//! `/pi:usage`, and pi's line in `/cost`.

use super::line::parse;
use crate::claude::executor::AgentExecutor;
use crate::claude::protocol::action;
use crate::commands::Output;
use crate::commands::usage::{Args, Tally};
use crate::pi::models::ClaudePrice;
use crate::workflows::executor::Executor;
use anyhow::Result;

pub async fn run(args: Args, executor: &AgentExecutor) -> Result<Output> {
    let (tally, claude) = measure(args, executor).await?;
    args.output(&tally, claude.as_ref())
}

/// Empty where the session has not used pi.
pub async fn cost_line(executor: &AgentExecutor) -> Result<Output> {
    let (tally, claude) = measure(parse("usage", ["--session"])?, executor).await?;
    Ok(if tally.is_empty() { Output::default() } else { Output::text(tally.line(claude.as_ref())) })
}

async fn measure(args: Args, executor: &AgentExecutor) -> Result<(Tally, Option<ClaudePrice>)> {
    let context = executor.host.context.clone();
    let tally = tokio::task::spawn_blocking(move || args.tally(&context)).await??;
    let claude = if tally.is_empty() { None } else { sessions_price(executor).await };
    Ok((tally, claude))
}

/// The records are worth showing even where pi does not start.
async fn sessions_price(executor: &AgentExecutor) -> Option<ClaudePrice> {
    let (model, catalog) = tokio::join!(executor.host.act(action::Model {}), executor.catalog());
    catalog.ok()?.claude_price(&model.ok()?).cloned()
}
