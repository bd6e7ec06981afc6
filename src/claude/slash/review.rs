//! `/pi:review` and `/pi:adversarial-review`.

use super::context::ContextFlag;
use super::line;
use super::pace::Pace;
use crate::claude::executor::AgentExecutor;
use crate::commands::{Format, Output, review};
use crate::workflows::executor::Executor;
use crate::workflows::review::{Stance, Verdict};
use anyhow::Result;

#[derive(clap::Args)]
struct Review {
    #[command(flatten)]
    args: review::Args,
    #[command(flatten)]
    pace: Pace,
    #[command(flatten)]
    context: ContextFlag,
    #[command(flatten)]
    format: Format,
}

pub async fn run(name: &str, line: &str, stance: Stance, executor: &AgentExecutor) -> Result<Output> {
    let (Review { args, pace, context, format }, focus) = line::split(name, line)?;
    let executor = &context.apply(executor);
    let work = async {
        let report = args.report(stance, &line::unquoted(focus), executor).await?;
        let mut text = report.text();
        if report.verdict == Verdict::NothingToReview && !focus.is_empty() {
            text += "\n\nTo ask pi about this conversation or a plan, use /pi:ask.";
        }
        let output = format.choose(&report, || text)?.exiting(report.has_failed().into());
        args.out_file.deliver(output, &report.brief(), executor.context()).await
    };
    pace.run(work, executor).await
}
