//! `pi-bridge review`.

use crate::commands::{Format, Output, review};
use crate::workflows::executor::Executor;
use crate::workflows::review::{Severity, Stance, sarif};
use anyhow::{Result, ensure};

/// 1 is a failure and 2 a wrong argument.
const FINDINGS_EXIT_CODE: u8 = 3;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  pi-bridge review\n  pi-bridge review --base main --models kimi,glm --fail-on high\n  pi-bridge review --adversarial \"the retry logic\""
)]
pub struct Args {
    /// What to look at most closely
    focus: Vec<String>,
    /// Challenge the design as well
    #[arg(long)]
    adversarial: bool,
    #[command(flatten)]
    args: review::Args,
    #[command(flatten)]
    format: Format,
    /// Let --fix edit files and run commands, with nothing to approve them
    #[arg(long, requires = "fix")]
    write: bool,
    /// Print SARIF 2.1.0
    #[arg(long, conflicts_with = "json")]
    sarif: bool,
    /// Exit with 3 if a finding is this severe or worse
    #[arg(long, value_name = "SEVERITY", ignore_case = true)]
    fail_on: Option<Severity>,
}

impl Args {
    pub async fn run(self, executor: &impl Executor) -> Result<Output> {
        ensure!(
            self.write || !self.args.fix,
            "--fix lets pi edit files and run commands, with nothing to approve them. Add --write to allow that"
        );
        let stance = if self.adversarial { Stance::Adversarial } else { Stance::Plain };
        let report = self.args.report(stance, &self.focus.join(" "), executor).await?;
        let output = match (self.format.json, self.sarif) {
            (true, _) => Output::json(&report)?,
            (_, true) => Output::json(&sarif::of(&report))?,
            _ => Output::text(report.text()),
        };
        let exit_code = match self.fail_on {
            _ if report.has_failed() => 1,
            Some(severity) if report.has_finding_as_grave_as(severity) => FINDINGS_EXIT_CODE,
            _ => 0,
        };
        self.args.out_file.deliver(output.exiting(exit_code), &report.brief(), executor.context()).await
    }
}
