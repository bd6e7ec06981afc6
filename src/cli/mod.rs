//! The terminal's commands.

mod doctor;
pub mod executor;
mod open;
pub mod output;
mod plan;
mod race;
mod read_rules;
mod reading;
mod review;
pub mod run;
mod script;

use crate::claude::supervisor;
use crate::commands::{Output, apply, logs, models, runs, usage};
use crate::os::identity::Identity;
use crate::records::diagnostics;
use crate::run::settings::RunSettings;
use crate::{engine, workflows};
use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use executor::TerminalExecutor;
use std::path::PathBuf;
use std::process::ExitCode;

const INTERRUPTED: u8 = 130;

#[derive(Parser)]
#[command(name = "pi-bridge", version, about)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Args)]
struct Limited<T: clap::Args> {
    #[command(flatten)]
    args: T,
    /// Let a read-only run read this folder too, besides the project
    #[arg(long, value_name = "FOLDER")]
    add_dir: Vec<PathBuf>,
    #[command(flatten)]
    limits: RunSettings,
}

impl<T: clap::Args> Limited<T> {
    fn run(self, work: impl AsyncFnOnce(T, &TerminalExecutor) -> Result<Output>) -> Result<Output> {
        let Self { args, add_dir, limits } = self;
        with_executor(
            || TerminalExecutor::new(limits)?.reaching(&add_dir),
            async |executor| work(args, executor).await,
        )
    }
}

#[derive(Subcommand)]
enum Command {
    /// Have pi do one task; read-only unless given --write
    Run(Limited<run::Args>),
    /// Have one model or several review your changes
    Review(Limited<review::Args>),
    /// Give one task to several models and compare the results
    Race(Limited<race::Args>),
    /// Apply a race's patch to your files
    Apply(apply::Args),
    /// Have pi write a plan in docs/plans
    Plan(Limited<plan::Plan>),
    /// Carry out a plan, with a check and a commit for each task
    Exec(Limited<plan::Exec>),
    /// Show this project's running and recent runs
    Status(runs::Status),
    /// Print a run's answer
    Result(runs::Stored),
    /// Print what a run has done
    Logs(logs::Args),
    /// Continue a run's conversation in pi's own interface, as a fork
    Open(open::Args),
    /// Stop a run
    Cancel(runs::One),
    /// Show tokens and dollars by day and model
    Usage(usage::Args),
    /// List the models that pi has credentials for
    Models(models::Args),
    /// Check the set-up and name the fix for each problem
    Doctor(doctor::Args),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    #[command(hide = true)]
    Step,
    #[command(hide = true)]
    Detach { owner: u32 },
    #[command(hide = true)]
    Supervise { owner: u32 },
    #[command(hide = true)]
    Guard { pid: u32, started: u64 },
}

pub fn main() -> ExitCode {
    let command = Cli::parse().command;
    // A step only relays bytes, many times a run.
    if !matches!(command, Command::Step) {
        diagnostics::start();
    }
    let executed = execute(command);
    diagnostics::flush();
    let printed = executed.and_then(|Output { text, exit_code }| {
        output::print(&if text.is_empty() || text.ends_with('\n') { text } else { text + "\n" })?;
        Ok(exit_code)
    });
    ExitCode::from(printed.unwrap_or_else(|error| {
        if output::is_closed_pipe(&error) {
            // What a shell reports of a program that SIGPIPE ended.
            return 141;
        }
        output::error(&format!("pi-bridge: {error:#}"));
        1
    }))
}

fn execute(command: Command) -> Result<Output> {
    let project = || executor::context(RunSettings::default()).map(|context| context.project);
    let plain_executor = || TerminalExecutor::new(RunSettings::default());
    // Nobody reads these commands' errors.
    let silently = |done: Result<()>| done.inspect_err(diagnostics::failure).map(|()| Output::default());
    match command {
        Command::Run(command) => {
            let task = command.args.task()?;
            command.run(async |args, executor| args.run(task, executor).await)
        }
        Command::Review(command) => command.run(async |args, executor| args.run(executor).await),
        Command::Race(command) => {
            let task = run::read_task(&command.args.task)?;
            command.run(async |args, executor| args.run(task, executor).await)
        }
        Command::Apply(args) => with_executor(plain_executor, async |executor| args.run(executor).await),
        Command::Plan(command) => {
            let goal = run::read_task(&command.args.goal)?;
            command.run(async |plan, executor| plan.args.run(goal, executor).await)
        }
        Command::Exec(command) => command.run(async |args, executor| args.run(executor).await),
        Command::Status(args) => block_on(args.run(&project()?)),
        Command::Result(args) => block_on(args.run(&executor::context(RunSettings::default())?)),
        Command::Logs(args) => silently(block_on(args.print(&project()?, |text| Ok(output::print(text)?)))),
        Command::Open(args) => args.run(&executor::context(RunSettings::default())?),
        Command::Cancel(args) => block_on(args.cancel(&project()?)),
        Command::Usage(args) => args.output(&args.tally(&executor::context(RunSettings::default())?)?, None),
        Command::Models(args) => with_executor(plain_executor, async |executor| args.run(executor).await),
        Command::Doctor(args) => with_executor(plain_executor, async |executor| args.run(executor).await),
        Command::Completions { shell } => Ok(completions(shell)),
        Command::Step => silently(supervisor::client::step()),
        Command::Detach { owner } => silently(supervisor::client::detach(owner)),
        Command::Supervise { owner } => silently(block_on(supervisor::server::supervise(owner))),
        Command::Guard { pid, started } => {
            let cleaned = [
                engine::guard::outlive(Identity { pid, started }),
                supervisor::remove_dead_sockets(),
                workflows::recovery::recover(),
                workflows::review::gate::remove_snapshots(Identity { pid, started }),
            ];
            silently(cleaned.into_iter().collect())
        }
    }
}

fn completions(shell: clap_complete::Shell) -> Output {
    let all = Cli::command();
    let visible = all.get_subcommands().filter(|command| !command.is_hide_set()).cloned();
    let mut command = clap::Command::new("pi-bridge").version(env!("CARGO_PKG_VERSION")).subcommands(visible);
    let mut script = vec![];
    clap_complete::generate(shell, &mut command, "pi-bridge", &mut script);
    Output::text(String::from_utf8_lossy(&script))
}

fn with_executor(
    hire: impl FnOnce() -> Result<TerminalExecutor>,
    work: impl AsyncFnOnce(&TerminalExecutor) -> Result<Output>,
) -> Result<Output> {
    block_on(async {
        let executor = hire()?;
        let output = work(&executor).await;
        executor.dismiss().await;
        output.map(|output| if executor.was_interrupted() { output.exiting(INTERRUPTED) } else { output })
    })
}

fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(work);
    runtime.shutdown_background();
    result
}
