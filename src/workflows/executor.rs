//! Where a command's pi runs take place: as agents in Claude Code, or as processes of a terminal
//! command. Reviews, races and plans are written once, against this.

use crate::engine::Finished;
use crate::engine::membership::Membership;
use crate::pi::models::Catalog;
use crate::run::context::Context;
use crate::run::machine::Check;
use crate::run::options::Task;
use crate::run::roles::Role;
use crate::text::listed;
use anyhow::{Result, ensure};
use std::path::{Path, PathBuf};
use std::time::Duration;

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
    pub membership: Membership,
}

/// A command of the user's own, such as a race's check.
pub struct Script {
    pub text: String,
    pub cwd: PathBuf,
    /// Added to the environment.
    pub variables: Vec<(String, String)>,
    /// For a dialog that asks about it.
    pub purpose: String,
    pub time_limit: Duration,
}

pub enum Exit {
    Code(i32),
    Killed,
    TimedOut,
    Interrupted,
    /// It never ran, for this reason.
    Refused(String),
}

/// What the user's rules say of a change to a file.
#[derive(Clone, Copy, PartialEq)]
pub enum EditRule {
    None,
    Ask,
    Deny,
}

impl Assignment {
    pub fn new(label: &str, role: Role, task: Task, cwd: &Path) -> Self {
        Self {
            label: label.into(),
            role,
            task,
            cwd: cwd.into(),
            check: None,
            continues: None,
            membership: Membership::default(),
        }
    }
}

pub trait Executor: Sync {
    fn context(&self) -> &Context;

    /// Runs to an end, whatever happens: after an interruption it is a cancelled one.
    fn run(&self, assignment: Assignment) -> impl Future<Output = Finished> + Send;

    /// The models that pi can reach. This may have to start a pi.
    fn catalog(&self) -> impl Future<Output = Result<Catalog>> + Send;

    fn guards(&self) -> Result<impl Guards>;

    /// Runs until it ends or `stopped` resolves, and writes all that it prints to `output`.
    fn run_script(
        &self,
        script: &Script,
        output: &std::fs::File,
        stopped: impl Future<Output = ()> + Send,
    ) -> impl Future<Output = Result<Exit>> + Send;

    /// Why commands like `trial`, which changes nothing, could never run here. Nobody is asked.
    fn foresee_refusal(&self, trial: &Script) -> impl Future<Output = Result<Option<String>>> + Send;

    /// Says what the command is doing besides its runs; with `None`, nothing any more.
    fn show_stage(&self, stage: Option<&str>) -> impl Future<Output = ()> + Send;

    /// Sees that the user has these words even if the command never gets to its report; with `None`, it has.
    fn say_if_cut_short(&self, words: Option<&str>) -> impl Future<Output = ()> + Send;

    /// Resolves once the user has interrupted the command.
    fn interrupted(&self) -> impl Future<Output = ()> + Send;
}

/// The user's rules and hooks about files. Every path is absolute.
pub trait Guards: Send + Sync {
    /// Those of the paths that pi may not read.
    fn unreadable(&self, paths: Vec<PathBuf>) -> impl Future<Output = Result<Vec<PathBuf>>> + Send;

    /// The same, for all the files of a repository.
    fn unreadable_of_many(&self, paths: Vec<PathBuf>) -> impl Future<Output = Result<Vec<PathBuf>>> + Send {
        self.unreadable(paths)
    }

    /// Each text, which was taken from its file, as pi may see it; `None` if it may not.
    fn vet(&self, files: Vec<(PathBuf, String)>) -> impl Future<Output = Result<Vec<Option<String>>>> + Send;

    /// One for each path.
    fn edit_rules(&self, paths: &[PathBuf]) -> impl Future<Output = Result<Vec<EditRule>>> + Send;

    /// Whether the user says yes.
    fn confirm(&self, question: String) -> impl Future<Output = bool> + Send;
}

/// Fails unless `name` may change the files, and asks the user where a rule says to.
pub async fn obey_edit_rules(paths: &[PathBuf], root: &Path, name: &str, guards: &impl Guards) -> Result<()> {
    let rules = guards.edit_rules(paths).await?;
    let under = |wanted: EditRule| -> Vec<_> {
        let ruled = paths.iter().zip(&rules).filter(|(_, rule)| **rule == wanted);
        ruled.map(|(path, _)| path.strip_prefix(root).unwrap_or(path)).collect()
    };
    let denied = under(EditRule::Deny);
    let asked = under(EditRule::Ask);
    ensure!(denied.is_empty(), "your permissions deny a change to {}. Nothing was changed.", listed(&denied));
    ensure!(
        asked.is_empty() || guards.confirm(format!("May {name} change {}?", listed(&asked))).await,
        "a change to {} needs your approval. Nothing was changed.",
        listed(&asked)
    );
    Ok(())
}
