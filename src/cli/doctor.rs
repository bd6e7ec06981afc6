//! `pi-bridge doctor`.

use crate::commands::doctor::{ClaudeSettings, Report, bug_report, claude, examine, live, programs};
use crate::commands::{Format, Output};
use crate::run::settings::non_blank;
use crate::workflows::executor::Executor;
use anyhow::Result;

#[derive(clap::Args)]
pub struct Args {
    /// Also send one small billed request, to test the login and the model's tool calls
    #[arg(long)]
    live: bool,
    /// The model for that request [default: the plugin's, else pi's]
    #[arg(long, short, value_name = "NAME", requires = "live")]
    model: Option<String>,
    /// Print what a bug report needs. It holds no prompt, code or secret
    #[arg(long, conflicts_with_all = ["live", "json"])]
    report: bool,
    #[command(flatten)]
    format: Format,
}

impl Args {
    pub async fn run(self, executor: &impl Executor) -> Result<Output> {
        let claude = ClaudeSettings::from_files(executor.context());
        let mut findings =
            vec![programs::CLAUDE.check(&executor.context().environment).await, claude::plugin(&claude)];
        let settings = claude.plugin_settings().unwrap_or_default();
        findings.extend(examine(executor, &claude, &settings).await);
        if self.report {
            return bug_report::text(&findings, &claude, executor.context()).map(Output::text);
        }
        if self.live {
            findings.push(live::check(self.model.or(non_blank(&settings.model)), executor).await);
        }
        Report::new(findings).output(self.format)
    }
}
