//! A slash command's runs, each a native pi agent.

use super::agents::Agents;
use super::host::Host;
use super::protocol::Action;
use crate::crew::{Assignment, Context, Crew};
use crate::pi::models::Catalog;
use crate::runner::{Finished, Remote};
use crate::sync::Shared;
use anyhow::{Context as _, Result, bail};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::oneshot;

/// Opens the last line of the prompt that a command's agent is spawned with.
pub(super) const ASSIGNMENT_MARK: &str = "\n\n[pi-bridge assignment ";
const HAND_BACK_LIMIT: Duration = Duration::from_secs(2);
const FIRST_STEP_LIMIT: Duration = Duration::from_secs(60);

pub struct AgentCrew {
    pub agents: Arc<Agents>,
    pub host: Host,
}

/// Waits, under the prompt that its agent is spawned with, for that agent's first step.
pub(super) struct Ticket {
    pub assignment: Assignment,
    pub remote: Shared<Option<Remote>>,
    pub finished: oneshot::Sender<Finished>,
    /// Held until the agent's turn has ended.
    pub presence: oneshot::Sender<()>,
}

impl AgentCrew {
    async fn spawn_and_wait(&self, assignment: Assignment, prompt: &str) -> Result<Finished> {
        let spawn = Action::Spawn {
            agent_type: assignment.role.agent_type().into(),
            description: assignment.label.clone(),
            prompt: prompt.into(),
            cwd: Some(assignment.cwd.clone()).filter(|cwd| *cwd != self.host.context.cwd),
        };
        let (remote, (sender, mut finished)) = (Shared::<Option<Remote>>::default(), oneshot::channel());
        let (presence, left) = oneshot::channel();
        self.agents
            .tickets
            .lock()
            .insert(prompt.into(), Ticket { assignment, remote: remote.clone(), finished: sender, presence });
        self.host.act(spawn).await.context("Claude Code did not start the agent")?;
        let never_started = async {
            tokio::time::sleep(FIRST_STEP_LIMIT).await;
            let has_started = !self.agents.tickets.lock().contains_key(prompt);
            if has_started {
                std::future::pending().await
            }
        };
        tokio::select! {
            finished = &mut finished => {
                // Or Claude Code ends its own turn on a line that says it waits for this agent.
                let _ = tokio::time::timeout(HAND_BACK_LIMIT, left).await;
                return finished.context("the agent was stopped before pi began");
            }
            () = never_started => bail!("the agent never began on pi. Run /pi:setup."),
            () = self.host.gone() => {}
        }
        let remote = remote.lock().clone().context("the command was interrupted.")?;
        remote.cancel("the command was interrupted.");
        Ok(finished.await?)
    }
}

impl Crew for AgentCrew {
    fn context(&self) -> &Context {
        &self.host.context
    }

    async fn run(&self, assignment: Assignment) -> Finished {
        let shown = crate::text::one_line(&assignment.task.text, 300);
        let prompt = format!("{shown}{ASSIGNMENT_MARK}{}]", crate::storage::random_id());
        let finished = self.spawn_and_wait(assignment, &prompt).await;
        self.agents.tickets.lock().remove(&prompt);
        finished.unwrap_or_else(|error| Finished::refused(&error))
    }

    async fn catalog(&self) -> Result<Catalog> {
        self.agents.pool.catalog(&self.host.launch(&self.host.context.cwd)).await
    }

    async fn unreadable(&self, paths: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
        self.host.unreadable(paths).await
    }

    async fn interrupted(&self) {
        self.host.gone().await;
    }
}
