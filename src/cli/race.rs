//! `pi-bridge race`.

use crate::commands::out_file::OutFile;
use crate::commands::{Effort, Format, Output};
use crate::run::options::{Options, Task};
use crate::workflows::executor::Executor;
use crate::workflows::race::{Race, Scripts};
use anyhow::Result;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  pi-bridge race --models kimi,glm \"why is the login test flaky?\"\n  pi-bridge race --models kimi,glm --write --check \"cargo test\" \"fix the login test\""
)]
pub struct Args {
    /// What each model should do. Anything piped in is added to it
    pub task: Vec<String>,
    /// The models that race
    #[arg(long, value_name = "A,B")]
    models: String,
    /// Let each model edit files and run commands in its own copy of the project, with nothing to approve them
    #[arg(long)]
    write: bool,
    #[command(flatten)]
    scripts: Scripts,
    #[command(flatten)]
    effort: Effort,
    #[command(flatten)]
    out_file: OutFile,
    #[command(flatten)]
    format: Format,
}

impl Args {
    pub async fn run(self, mut task: Task, executor: &impl Executor) -> Result<Output> {
        task.options.update(Options { model: None, thinking: self.effort.thinking, read_only: !self.write });
        anyhow::ensure!(self.write || self.scripts.is_empty(), "--check and --setup need --write");
        let race = Race::of_models(&task, &self.models, self.scripts)?;
        self.out_file.prepare(executor.context())?;
        let report = race.run(executor).await?;
        let output =
            self.format.choose(&report, || report.text())?.exiting(report.failure().is_some().into());
        self.out_file.deliver(output, &report.brief(), executor.context()).await
    }
}
