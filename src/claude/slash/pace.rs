//! Whether a slash command waits for its work.

use crate::claude::executor::AgentExecutor;
use crate::claude::protocol::{Reply, action};
use crate::commands::{Output, table};
use crate::run::outcome::FAILURE_PREFIX;
use crate::text::printable;
use anyhow::Result;

#[derive(clap::Args)]
pub struct Pace {
    /// Return at once, and show the result when it is there
    #[arg(long)]
    background: bool,
    /// Wait for the result (the default)
    #[arg(long, conflicts_with = "background")]
    wait: bool,
}

impl Pace {
    pub async fn run(
        &self,
        work: impl Future<Output = Result<Output>>,
        executor: &AgentExecutor,
    ) -> Result<Output> {
        // A headless session ends with the reply, and can then start no agent.
        if !self.background || !executor.host.act(action::Stand {}).await?.is_interactive {
            return work.await;
        }
        let started =
            "pi is working in the background. The result will appear here; /pi:status shows the progress.";
        executor.host.reply(Reply::Command(Output::text(started))).await;
        let text =
            work.await.map_or_else(|error| format!("{FAILURE_PREFIX} {error:#}"), |output| output.text);
        let text = printable(&format!("The result of a background pi command:\n\n{text}"));
        let text = table::fitted(&text, executor.host.act(action::Stand {}).await?.pane);
        executor.host.act(action::Tell { text }).await.map(|()| Output::default())
    }
}
