//! The slash commands that ask pi for a second opinion: reviews, rescues and the review gate.

mod line;
mod rescue;

use super::crew::AgentCrew;
use super::protocol::Action;
use crate::commands::Output;
use crate::crew::Crew;
use crate::review::{self, Stance, gate};
use crate::run::outcome::FAILURE_PREFIX;
use crate::text::printable;
use anyhow::{Result, bail};

#[derive(clap::Args)]
struct Pace {
    /// Return at once, and show the result when it is there
    #[arg(long)]
    background: bool,
    /// Wait for the result (the default)
    #[arg(long, conflicts_with = "background")]
    wait: bool,
}

#[derive(clap::Args)]
struct Review {
    #[command(flatten)]
    args: review::Args,
    #[command(flatten)]
    pace: Pace,
}

pub async fn run(name: &str, line: &str, crew: &AgentCrew) -> Result<Output> {
    match name {
        "review" => review(name, line, Stance::Plain, crew).await,
        "adversarial-review" => review(name, line, Stance::Adversarial, crew).await,
        "rescue" => rescue::rescue(name, line, crew).await,
        "parallel-rescue" => rescue::parallel(name, line, crew).await,
        // Only `hooks/gate.ts` sends these two.
        "gate-begin" => Output::json(&gate::begin_turn(crew.context()).await),
        "gate-end" => Output::json(&gate::end_turn(serde_json::from_str(line)?, crew).await),
        _ => bail!("pi-bridge has no command {name}"),
    }
}

async fn review(name: &str, line: &str, stance: Stance, crew: &AgentCrew) -> Result<Output> {
    let (Review { args, pace }, focus) = line::split(name, line)?;
    let work = async {
        let report = args.report(stance, &line::unquoted(focus), crew).await?;
        let output = Output::text(report.text()).exiting(report.has_failed().into());
        args.out_file.deliver(output, &report.brief(), crew.context()).await
    };
    pace.run(work, crew).await
}

impl Pace {
    async fn run(&self, work: impl Future<Output = Result<Output>>, crew: &AgentCrew) -> Result<Output> {
        if !self.background {
            return work.await;
        }
        let started =
            "pi is working in the background. The result will appear here; /pi:status shows the progress.";
        crew.host.reply(Output::text(started)).await;
        let text =
            work.await.map_or_else(|error| format!("{FAILURE_PREFIX} {error:#}"), |output| output.text);
        let text = printable(&format!("The result of a background pi command:\n\n{text}"));
        crew.host.act(Action::Tell { text }).await.map(|_| Output::default())
    }
}
