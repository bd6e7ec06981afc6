//! A terminal command's runs, each a `pi --mode json`. No Claude Code guards these, so a run that
//! is not read-only uses pi's tools as pi alone would.

use super::output;
use super::reading::{Reach, Reader};
use crate::commands::doctor::ClaudeSettings;
use crate::os::environment::Environment;
use crate::os::git::LOCATION_VARIABLES;
use crate::pi::launch::{Launch, Mode};
use crate::pi::models::Catalog;
use crate::records::conversation::Conversation;
use crate::records::store::project_of;
use crate::run::context::Context;
use crate::run::roles::HISTORY_TOOL;
use crate::workflows::executor::{Assignment, Executor, Exit, Guards, Script};

use crate::engine::pool::Pool;
use crate::engine::{self, Finished, Job, Update};
use crate::run::machine::Progress;
use crate::run::settings::{RunSettings, Settings};
use anyhow::{Context as _, Result};
use std::path::PathBuf;
use std::sync::Arc;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

pub struct TerminalExecutor {
    context: Arc<Context>,
    /// Absent where the command names no folders: `doctor` must work on settings that cannot be read.
    reach: Option<Arc<Reach>>,
    pool: Arc<Pool>,
    interruption: CancellationToken,
}

/// The plugin's settings stand in for flags that were not given.
pub fn context(flags: RunSettings) -> Result<Context> {
    let cwd = std::env::current_dir().context("cannot find the current directory")?;
    let environment = Environment::current();
    let mut context = Context { project: project_of(&cwd), cwd, settings: Settings::default(), environment };
    // Only a command that starts runs is refused for settings that cannot be read.
    context.settings = ClaudeSettings::from_files(&context).plugin_settings().unwrap_or_default();
    context.settings.run = flags.or(context.settings.run);
    Ok(context)
}

impl TerminalExecutor {
    /// From here on Ctrl-C, SIGTERM and a hang-up interrupt the command instead of killing it.
    pub fn new(settings: RunSettings) -> Result<Self> {
        let interruption = CancellationToken::new();
        for kind in [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()] {
            let (mut signals, interruption) = (signal(kind)?, interruption.clone());
            tokio::spawn(async move { signals.recv().await.map(|()| interruption.cancel()) });
        }
        tokio::task::spawn_blocking(crate::records::prune::prune_daily);
        Ok(Self { context: Arc::new(context(settings)?), reach: None, pool: Pool::new()?, interruption })
    }

    /// Read-only runs can then read the project and `folders`.
    pub fn reaching(self, folders: &[PathBuf]) -> Result<Self> {
        let reach = Reach::new(&self.context, folders)?;
        ClaudeSettings::from_files(&self.context).plugin_settings()?;
        Ok(Self { reach: Some(Arc::new(reach)), ..self })
    }

    fn reach(&self) -> Result<Arc<Reach>> {
        self.reach.clone().map_or_else(|| Reach::new(&self.context, &[]).map(Arc::new), Ok)
    }

    pub fn interrupt(&self) {
        self.interruption.cancel();
    }

    pub fn was_interrupted(&self) -> bool {
        self.interruption.is_cancelled()
    }

    /// Waits until every pi has gone.
    pub async fn dismiss(&self) {
        self.pool.shut_down().await;
    }

    fn launch(&self, mode: Mode, cwd: PathBuf, replaces_tools: bool) -> Launch {
        Launch { mode, cwd, environment: self.context.environment.clone(), replaces_tools }
    }

    fn job(&self, assignment: Assignment) -> Result<Job> {
        let (Context { settings, project, .. }, role) = (&*self.context, assignment.role);
        let mut options = settings.defaults()?;
        options.update(role.options(settings));
        let fresh = || {
            Conversation::new(crate::os::storage::random_id(), assignment.cwd.clone(), options, role.brief())
        };
        let mut conversation =
            Conversation::continued(assignment.continues.as_deref())?.unwrap_or_else(fresh);
        conversation.options.update(assignment.task.options.clone());
        // Nobody is here to serve a tool that Claude Code lent.
        conversation.brief.lent.retain(|loan| loan.tool.name == HISTORY_TOOL);
        let mut launch = self.launch(Mode::Json, assignment.cwd, conversation.options.read_only);
        if let Some(confinement) = &assignment.membership.confinement {
            launch.environment.0.retain(|name, _| !LOCATION_VARIABLES.contains(&name.as_str()));
            launch.environment.0.extend(confinement.variables.clone());
        }
        let (task, check, agent) = (assignment.task, assignment.check, role.agent_type().into());
        Ok(Job {
            task,
            images: vec![],
            conversation,
            launch,
            project: project.clone(),
            agent,
            settings: settings.run.clone(),
            check,
            history: None,
            membership: assignment.membership,
        })
    }

    pub async fn run_showing(&self, assignment: Assignment, mut show: impl FnMut(Progress)) -> Finished {
        let cwd = assignment.cwd.clone();
        let (reach, job) = match self.reach().and_then(|reach| Ok((reach, self.job(assignment)?))) {
            Ok(ready) => ready,
            Err(error) => return Finished::refused(&error),
        };
        let (run, mut updates) = engine::start(job, &self.pool);
        let reader = Reader { reach, context: self.context.clone(), cwd, run: run.clone() };
        let mut tools = tokio::task::JoinSet::new();
        let mut is_stopping = false;
        loop {
            tokio::select! {
                biased;
                () = self.interrupted(), if !is_stopping => {
                    is_stopping = true;
                    run.cancel("the command was interrupted.");
                }
                Some(_) = tools.join_next() => {}
                update = updates.next() => match update {
                    Update::Progress(progress) => show(progress),
                    Update::Tool(request) => {
                        let reader = reader.clone();
                        tools.spawn(async move { request.answer.send(reader.serve(request.operation).await) });
                    }
                    Update::Screen(mut paths, denied) => {
                        paths.retain(|path| !reader.permits_instructions(path));
                        let _ = denied.send(paths);
                    }
                    Update::Snapshot(_) | Update::Dialog(..) => {}
                    Update::Finished(finished) => return *finished,
                },
            }
        }
    }
}

impl Executor for TerminalExecutor {
    fn context(&self) -> &Context {
        &self.context
    }

    async fn run(&self, assignment: Assignment) -> Finished {
        let label = assignment.label.clone();
        output::progress(&format!("{label}: started"));
        let show = |progress| {
            if let Progress::ToolStarted(line) | Progress::Notice(line) = progress {
                output::progress(&format!("{label}: {line}"));
            }
        };
        let finished = self.run_showing(assignment, show).await;
        output::progress(&format!(
            "{label}: {}",
            finished.record.as_ref().map_or("failed", |record| record.state())
        ));
        finished
    }

    async fn catalog(&self) -> Result<Catalog> {
        let launch = self.launch(Mode::Rpc, self.context.cwd.clone(), false);
        self.interruption.run_until_cancelled(self.pool.catalog(&launch)).await.context("interrupted")?
    }

    fn guards(&self) -> Result<impl Guards> {
        self.reach()
    }

    async fn run_script(
        &self,
        script: &Script,
        output: &std::fs::File,
        stopped: impl Future<Output = ()>,
    ) -> Result<Exit> {
        super::script::run(script, output, &self.context.environment, stopped).await
    }

    async fn foresee_refusal(&self, _trial: &Script) -> Result<Option<String>> {
        Ok(None)
    }

    async fn show_stage(&self, stage: Option<&str>) {
        if let Some(stage) = stage {
            output::progress(stage);
        }
    }

    /// A process that is killed can say nothing, so it says them now.
    async fn say_if_cut_short(&self, words: Option<&str>) {
        if let Some(words) = words {
            output::progress(words);
        }
    }

    async fn interrupted(&self) {
        self.interruption.cancelled().await;
    }
}
