//! The terminal's commands.

pub mod crew;
mod logs;
pub mod output;
mod read_rules;
mod reading;
pub mod run;
mod script;

use crate::commands::{Output, models, runs, usage};
use crate::identity::Identity;
use crate::settings::RunSettings;
use crate::{doctor, race, review, runner, supervisor};
use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use crew::TerminalCrew;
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
    fn run(self, work: impl AsyncFnOnce(T, &TerminalCrew) -> Result<Output>) -> Result<Output> {
        let Self { args, add_dir, limits } = self;
        with_crew(|| TerminalCrew::new(limits)?.reaching(&add_dir), async |crew| work(args, crew).await)
    }
}

#[derive(Subcommand)]
enum Command {
    /// Have pi do one task; read-only unless given --write
    Run(Limited<run::Args>),
    /// Have one model or several review your changes
    Review(Limited<review::TerminalArgs>),
    /// Give one task to several models and compare the results
    Race(Limited<race::TerminalArgs>),
    /// Apply a race's patch to your files
    Apply(race::apply::Args),
    /// Show this project's running and recent runs
    Status(runs::Status),
    /// Print a run's answer
    Result(runs::Stored),
    /// Print what a run has done
    Logs(logs::Args),
    /// Stop a run
    Cancel(runs::One),
    /// Show tokens and dollars by day and model
    Usage(usage::Args),
    /// List the models that pi has credentials for
    Models(models::Args),
    /// Check the set-up and name the fix for each problem
    Doctor(doctor::TerminalArgs),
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
    let printed = execute(Cli::parse().command).and_then(|Output { text, exit_code }| {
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
    let project = || crew::context(RunSettings::default()).map(|context| context.project);
    let plain_crew = || TerminalCrew::new(RunSettings::default());
    let silently = |done: Result<()>| done.map(|()| Output::default());
    match command {
        Command::Run(command) => {
            let task = command.args.task()?;
            command.run(async |args, crew| args.run(task, crew).await)
        }
        Command::Review(command) => command.run(async |args, crew| args.run(crew).await),
        Command::Race(command) => {
            let task = run::read_task(&command.args.task)?;
            command.run(async |args, crew| args.run(task, crew).await)
        }
        Command::Apply(args) => with_crew(plain_crew, async |crew| args.run(crew).await),
        Command::Status(args) => block_on(args.run(&project()?)),
        Command::Result(args) => block_on(args.run(&crew::context(RunSettings::default())?)),
        Command::Logs(args) => block_on(args.run(&project()?)),
        Command::Cancel(args) => block_on(args.cancel(&project()?)),
        Command::Usage(args) => args.run(&project()?),
        Command::Models(args) => with_crew(plain_crew, async |crew| args.run(crew).await),
        Command::Doctor(args) => with_crew(plain_crew, async |crew| args.run(crew).await),
        Command::Completions { shell } => Ok(completions(shell)),
        Command::Step => silently(supervisor::client::step()),
        Command::Detach { owner } => silently(supervisor::client::detach(owner)),
        Command::Supervise { owner } => silently(block_on(supervisor::server::supervise(owner))),
        Command::Guard { pid, started } => {
            let cleaned = [
                runner::guard::outlive(Identity { pid, started }),
                supervisor::remove_dead_sockets(),
                race::recover(),
                review::gate::remove_snapshots(Identity { pid, started }),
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

fn with_crew(
    hire: impl FnOnce() -> Result<TerminalCrew>,
    work: impl AsyncFnOnce(&TerminalCrew) -> Result<Output>,
) -> Result<Output> {
    block_on(async {
        let crew = hire()?;
        let output = work(&crew).await;
        crew.dismiss().await;
        output.map(|output| if crew.was_interrupted() { output.exiting(INTERRUPTED) } else { output })
    })
}

fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(work);
    runtime.shutdown_background();
    result
}
