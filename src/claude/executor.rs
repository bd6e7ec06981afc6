//! A slash command's runs, each a native pi agent.

use super::host::Host;
use super::protocol::{Out, action};
use super::session::{Session, Ticket};
use crate::engine::{Finished, RunHandle};
use crate::os::sync::Shared;
use crate::pi::models::Catalog;
use crate::run::context::Context;
use crate::workflows::executor::{Assignment, Executor, Exit, Guards, Script};
use anyhow::{Context as _, Result, bail};
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::oneshot;

/// Opens the last line of the prompt that a command's agent is spawned with.
const ASSIGNMENT_MARK: &str = "\n\n[pi-bridge assignment ";
const FIRST_STEP_LIMIT: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub struct AgentExecutor {
    pub session: Arc<Session>,
    pub host: Host,
    /// Every run sees the main conversation.
    pub shares_conversation: bool,
}

/// The task and the ticket's id, if `prompt` is one that a command spawned its agent with.
pub(super) fn split_assignment(prompt: &str) -> Option<(&str, &str)> {
    let (task, rest) = prompt.rsplit_once(ASSIGNMENT_MARK)?;
    let (id, _) = rest.split_once(']')?;
    id.chars().all(|digit| digit.is_ascii_hexdigit()).then_some((task, id))
}

impl AgentExecutor {
    /// The task goes as the agent's prompt, so that the user's plugins see and can change all of it.
    async fn spawn_and_wait(&self, mut assignment: Assignment, id: &str) -> Result<Finished> {
        assignment.task.with_conversation |= self.shares_conversation;
        let prompt = format!("{}{ASSIGNMENT_MARK}{id}]", std::mem::take(&mut assignment.task.text));
        let spawn = action::Spawn {
            agent_type: assignment.role.agent_type().into(),
            description: assignment.label.clone(),
            prompt,
            cwd: Some(assignment.cwd.clone()).filter(|cwd| *cwd != self.host.context.cwd),
        };
        let run = Shared::<Option<RunHandle>>::default();
        let (sender, mut finished) = oneshot::channel();
        self.session
            .tickets
            .lock()
            .insert(id.into(), Ticket { assignment, run: run.clone(), finished: sender });
        self.host.act(spawn).await.context("Claude Code did not start the agent")?;
        let never_started = async {
            tokio::time::sleep(FIRST_STEP_LIMIT).await;
            let has_started = !self.session.tickets.lock().contains_key(id);
            if has_started {
                std::future::pending().await
            }
        };
        tokio::select! {
            finished = &mut finished => return finished.context("the agent was stopped before pi began"),
            () = never_started => bail!("the agent never began on pi. Run /pi:setup."),
            () = self.host.gone() => {}
        }
        let run = run.lock().clone().context("the command was interrupted.")?;
        run.cancel("the command was interrupted.");
        Ok(finished.await?)
    }
}

impl Executor for AgentExecutor {
    fn context(&self) -> &Context {
        &self.host.context
    }

    async fn run(&self, assignment: Assignment) -> Finished {
        let id = crate::os::storage::random_id();
        let finished = self.spawn_and_wait(assignment, &id).await;
        self.session.tickets.lock().remove(&id);
        finished.unwrap_or_else(|error| Finished::refused(&error))
    }

    async fn catalog(&self) -> Result<Catalog> {
        self.session.pool.catalog(&self.host.launch(&self.host.context.cwd)).await
    }

    fn guards(&self) -> Result<impl Guards> {
        Ok(self.host.clone())
    }

    async fn run_script(
        &self,
        script: &Script,
        output: &std::fs::File,
        stopped: impl Future<Output = ()>,
    ) -> Result<Exit> {
        super::script::run(script, output, &self.host, stopped).await
    }

    async fn foresee_refusal(&self, trial: &Script) -> Result<Option<String>> {
        super::script::foresee_refusal(trial, &self.host).await
    }

    async fn show_stage(&self, stage: Option<&str>) {
        self.host.send(Out::Stage { text: stage.map(|stage| crate::text::one_line(stage, 80)) }).await;
    }

    async fn say_if_cut_short(&self, words: Option<&str>) {
        let _ = self.host.act(action::Parting { text: words.map(crate::text::printable) }).await;
    }

    async fn interrupted(&self) {
        self.host.gone().await;
    }
}
