//! `pi-bridge open`: a run's conversation in pi's own terminal UI.

use crate::commands::Output;
use crate::pi::launch::INSTALL_PI;
use crate::records::conversation::{Conversation, holds_conversation};
use crate::records::store::Store;
use crate::run::context::Context;
use anyhow::{Context as _, Result, anyhow, ensure};
use std::io::IsTerminal;
use std::os::unix::process::CommandExt;

#[derive(clap::Args)]
pub struct Args {
    /// A run's id or its first characters [default: this project's latest run]
    id: Option<String>,
}

impl Args {
    /// pi takes this process's place. It works on a fork, so the run's own conversation stays as it is.
    pub fn run(self, context: &Context) -> Result<Output> {
        let record = Store::open()?.find(self.id.as_deref(), &context.project)?.record()?;
        let id = &record.id;
        ensure!(
            !record.is_summary(),
            "{id} has several runs. Name one of those that `pi-bridge status {id}` lists"
        );
        let stored = Conversation::load(&record.conversation)?.and_then(|stored| stored.session_file);
        let file = stored.filter(|file| holds_conversation(file));
        let file = file.with_context(|| format!("run {id} has no conversation on disk"))?;
        let has_terminal = std::io::stdin().is_terminal() && std::io::stdout().is_terminal();
        ensure!(
            has_terminal,
            "pi's interface needs a terminal. A script can use `pi-bridge run --resume={id}`"
        );
        let pi = context.environment.find_program("pi");
        let pi = pi.map_err(|error| anyhow!("{error}. Install it with `{INSTALL_PI}`."))?;
        // A racer's copy is gone by now.
        let cwd = if record.cwd.is_dir() { &record.cwd } else { &context.cwd };
        Err(std::process::Command::new(pi).arg("--fork").arg(file).current_dir(cwd).exec())
            .context("cannot start pi")
    }
}
