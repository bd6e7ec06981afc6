//! Races and parallel tasks. They know nothing of how a run is hosted.

pub mod apply;
mod check;
mod confinement;
mod copies;
mod dependencies;
mod field;
mod files;
mod ground;
mod patch;
mod recovery;
mod report;
mod start;

pub use check::Scripts;
pub use confinement::Confinement;
pub use field::Field;
pub use recovery::recover;

use crate::commands::out_file::OutFile;
use crate::commands::{Format, Output};
use crate::crew::Crew;
use crate::run::options::{Options, Task, Thinking};
use anyhow::Result;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  pi-bridge race --models kimi,glm \"why is the login test flaky?\"\n  pi-bridge race --models kimi,glm --write --check \"cargo test\" \"fix the login test\""
)]
pub struct TerminalArgs {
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
    /// How hard the models think
    #[arg(long, visible_alias = "thinking", value_name = "LEVEL", ignore_case = true)]
    effort: Option<Thinking>,
    #[command(flatten)]
    out_file: OutFile,
    #[command(flatten)]
    format: Format,
}

impl TerminalArgs {
    pub async fn run(self, mut task: Task, crew: &impl Crew) -> Result<Output> {
        task.options.update(Options { model: None, thinking: self.effort, read_only: !self.write });
        anyhow::ensure!(self.write || self.scripts.is_empty(), "--check and --setup need --write");
        let field = Field::race(&task, &self.models, self.scripts)?;
        self.out_file.prepare(crew.context())?;
        let report = field.run(crew).await?;
        let mut output = report.output();
        if self.format.json {
            output = Output::json(&report)?.exiting(output.exit_code);
        }
        self.out_file.deliver(output, &report.brief(), crew.context()).await
    }
}
