//! A review's arguments, in Claude Code and in the terminal.

use super::finding::Severity;
use super::panel::Review;
use super::prompt::Stance;
use super::report::Report;
use super::sarif;
use super::target::Target;
use crate::commands::out_file::OutFile;
use crate::commands::{Format, Output};
use crate::crew::Crew;
use crate::run::options::Thinking;
use crate::settings::non_blank;
use crate::text::comma_list;
use anyhow::{Result, bail, ensure};
use std::collections::HashSet;

/// 1 is a failure and 2 a wrong argument.
const FINDINGS_EXIT_CODE: u8 = 3;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Scope {
    WorkingTree,
    Branch,
    Auto,
}

#[derive(clap::Args)]
#[group(id = "review")]
pub struct Args {
    /// Review the commits since the branch left REF, not the working tree
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// `branch` compares with the default branch; `auto` does so when the working tree is clean
    #[arg(long, ignore_case = true, conflicts_with = "incremental")]
    scope: Option<Scope>,
    /// Review only the commits since this branch's last complete review
    #[arg(long)]
    incremental: bool,
    /// The reviewing model [env: PI_PLUGIN_REVIEW_MODEL, PI_PLUGIN_ADVERSARIAL_REVIEW_MODEL]
    #[arg(long, short, value_name = "NAME")]
    model: Option<String>,
    /// A panel of models, whose findings are merged
    #[arg(long, value_name = "A,B", conflicts_with = "model")]
    models: Option<String>,
    /// How hard the models think
    #[arg(long, visible_alias = "thinking", value_name = "LEVEL", ignore_case = true)]
    effort: Option<Thinking>,
    /// Divide the diff among N runs
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..))]
    shards: u16,
    /// Have a pi agent check each finding against the code, and fix the true ones
    #[arg(long)]
    fix: bool,
    #[command(flatten)]
    pub out_file: OutFile,
}

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  pi-bridge review\n  pi-bridge review --base main --models kimi,glm --fail-on high\n  pi-bridge review --adversarial \"the retry logic\""
)]
pub struct TerminalArgs {
    /// What to look at most closely
    focus: Vec<String>,
    /// Challenge the design as well
    #[arg(long)]
    adversarial: bool,
    #[command(flatten)]
    args: Args,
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
    fn target(&self, stance: Stance) -> Result<Target> {
        let base = self.base.as_deref().map(|base| base.trim().to_owned());
        Ok(match (base, self.scope) {
            (base, _) if self.incremental => Target::Incremental(base, stance),
            (Some(_), Some(Scope::WorkingTree)) => {
                bail!("--base reviews commits, so it cannot go with --scope working-tree")
            }
            (base @ Some(_), _) | (base, Some(Scope::Branch)) => Target::Branch(base),
            (None, Some(Scope::Auto)) => Target::Either,
            (None, _) => Target::WorkingTree,
        })
    }

    pub async fn report(&self, stance: Stance, focus: &str, crew: &impl Crew) -> Result<Report> {
        let mut models = self.models.as_deref().map(comma_list).unwrap_or_default();
        ensure!(self.models.is_none() || !models.is_empty(), "--models names no model");
        let mut seen = HashSet::new();
        models.retain(|model| seen.insert(model.to_lowercase()));
        models.extend(self.model.as_deref().and_then(non_blank));
        let (target, focus, shards) = (self.target(stance)?, focus.trim().into(), self.shards.into());
        self.out_file.prepare(crew.context())?;
        Review { target, stance, focus, models, thinking: self.effort, shards, fixes: self.fix }
            .run(crew)
            .await
    }
}

impl TerminalArgs {
    pub async fn run(self, crew: &impl Crew) -> Result<Output> {
        ensure!(
            self.write || !self.args.fix,
            "--fix lets pi edit files and run commands, with nothing to approve them. Add --write to allow that"
        );
        let stance = if self.adversarial { Stance::Adversarial } else { Stance::Plain };
        let report = self.args.report(stance, &self.focus.join(" "), crew).await?;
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
        self.args.out_file.deliver(output.exiting(exit_code), &report.brief(), crew.context()).await
    }
}
