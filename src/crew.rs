//! Where a command's pi runs take place: as agents in Claude Code, or as processes of a terminal
//! command. Reviews and races are written once, against this.

use crate::environment::Environment;
use crate::pi::models::Catalog;
use crate::records::conversation::Conversation;
use crate::roles::Role;
use crate::run::machine::Check;
use crate::run::options::Task;
use crate::runner::Finished;
use crate::settings::Settings;
use anyhow::{Context as _, Result};
use std::path::PathBuf;

/// Where and under which settings a command or a request runs.
pub struct Context {
    pub cwd: PathBuf,
    /// What runs are recorded under.
    pub project: PathBuf,
    pub settings: Settings,
    pub environment: Environment,
}

pub struct Assignment {
    /// A few words that name the run while it goes on.
    pub label: String,
    pub role: Role,
    /// Its text is never searched for option lines.
    pub task: Task,
    pub cwd: PathBuf,
    /// An answer that fails it is asked for once more; a second one fails the run.
    pub check: Option<Check>,
    /// The key of a conversation to continue.
    pub continues: Option<String>,
}

impl Assignment {
    pub fn earlier_conversation(&self) -> Result<Option<Conversation>> {
        let load = |key| Conversation::load(key)?.context("that run's conversation is no longer stored");
        self.continues.as_deref().map(load).transpose()
    }
}

pub trait Crew: Sync {
    fn context(&self) -> &Context;

    /// Runs to an end, whatever happens: after an interruption it is a cancelled one.
    fn run(&self, assignment: Assignment) -> impl Future<Output = Finished> + Send;

    /// The models that pi can reach. This may have to start a pi.
    fn catalog(&self) -> impl Future<Output = Result<Catalog>> + Send;

    /// Those of these absolute paths that pi may not read.
    fn unreadable(&self, paths: Vec<PathBuf>) -> impl Future<Output = Result<Vec<PathBuf>>> + Send;

    /// Each text, which was taken from its file, as pi may see it; `None` if it may not.
    fn vet(&self, files: Vec<(PathBuf, String)>) -> impl Future<Output = Result<Vec<Option<String>>>> + Send;

    /// Resolves once the user has interrupted the command.
    fn interrupted(&self) -> impl Future<Output = ()> + Send;
}
