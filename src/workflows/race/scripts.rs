//! `--check` and `--setup`: the user's own commands, run in a copy.

use anyhow::{Result, ensure};

#[derive(Clone, clap::Args)]
pub struct Scripts {
    /// Run this shell command on each result, and rank by it
    #[arg(long, value_name = "COMMAND")]
    pub check: Option<String>,
    /// Run this shell command in each copy first, to install or build what it lacks
    #[arg(long, value_name = "COMMAND")]
    pub setup: Option<String>,
    /// Do not try the check beforehand, since the task will create it
    #[arg(long, requires = "check")]
    pub no_preflight: bool,
}

impl Scripts {
    pub fn is_empty(&self) -> bool {
        self.check.is_none() && self.setup.is_none()
    }

    pub fn validate(&self, writes: bool) -> Result<()> {
        for (flag, script) in [("--check", &self.check), ("--setup", &self.setup)] {
            let Some(script) = script else { continue };
            ensure!(writes, "{flag} is for a task that makes changes, and this one is read-only");
            ensure!(!script.trim().is_empty(), "{flag} names no command");
        }
        Ok(())
    }
}
