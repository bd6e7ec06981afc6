//! `pi-bridge plan` and `pi-bridge exec`.

use crate::commands::Output;
use crate::commands::plan::{self, ExecArgs, PlanArgs};
use crate::os::shell::quoted;
use crate::workflows::executor::Executor;
use anyhow::{Result, ensure};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  pi-bridge plan --model opus \"add a --dry-run flag\"")]
pub struct Plan {
    /// What the plan should achieve. Anything piped in is added to it
    pub goal: Vec<String>,
    #[command(flatten)]
    pub args: PlanArgs,
}

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  pi-bridge exec docs/plans/dry-run.md --write --model kimi --check \"npm test\" --escalate opus"
)]
pub struct Exec {
    /// The plan's path, or its name in docs/plans
    plan: Option<String>,
    /// Let pi edit files and run commands, with nothing to approve them
    #[arg(long)]
    write: bool,
    #[command(flatten)]
    args: ExecArgs,
}

impl Exec {
    pub async fn run(self, executor: &impl Executor) -> Result<Output> {
        let Some(name) = &self.plan else {
            return Err(plan::none_named(&plan::choices(executor.context()).await?));
        };
        let order = self.args.order(plan::locate(name, executor.context())?)?;
        ensure!(
            self.write,
            "exec lets pi edit files and run commands, with nothing to approve them, and commits. Add --write to allow that"
        );
        self.args.run(&order, |_| this_command(), executor).await
    }
}

fn this_command() -> String {
    let words: Vec<_> = std::env::args_os().skip(1).map(|word| quoted(&word.to_string_lossy())).collect();
    format!("pi-bridge {}", words.join(" "))
}
