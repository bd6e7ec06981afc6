//! Starting a turn's run: its task, its conversation and its folder.

use super::{Commission, Running, Stage, Turn, history};
use crate::claude::executor::split_assignment;
use crate::claude::host::Host;
use crate::claude::messages::Message;
use crate::claude::protocol::{AgentKind, Out, Row};
use crate::claude::tools::Toolbox;
use crate::claude::{profile, reminders};
use crate::engine::membership::Membership;
use crate::engine::{self, Job};
use crate::records::conversation::Conversation;
use crate::records::store::project_of;
use crate::run::options::Task;
use crate::run::outcome::SEND_AGAIN;
use anyhow::{Context, Result, anyhow};
use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use tokio::task::{JoinSet, spawn_blocking};

impl Turn {
    pub(super) async fn start(
        &mut self,
        mut stored: Result<Option<Conversation>>,
        rows: &[Row],
        host: &Host,
    ) -> Result<Running> {
        let context = &host.context;
        let messages = std::mem::take(&mut self.backlog);
        for message in &messages {
            self.handle.add_asker(message);
        }
        let mut task = Task::default();
        let mut membership = Membership::default();
        let mut commands_hold = None;
        if let Some((text, id)) = messages.first().and_then(|message| split_assignment(&message.text)) {
            host.send(Out::Unreported).await;
            let ticket = self.session.tickets.lock().remove(id);
            let ticket = ticket.context("the command that started this agent was interrupted.")?;
            let assignment = ticket.assignment;
            self.commission = Some(Commission { finished: ticket.finished, check: assignment.check });
            let key = assignment.continues;
            stored = spawn_blocking(move || Conversation::continued(key.as_deref())).await?;
            membership = assignment.membership;
            commands_hold = Some(ticket.run);
            task = Task { text: text.into(), ..assignment.task };
        } else if !self.opening.stands_in() || !matches!(self.stage, Stage::New) {
            task = joined(&messages)?;
        }
        let mut conversation = self.conversation(stored?, &messages, rows, host).await?;
        let mut images = vec![];
        let history = if self.reads_own_conversation(&conversation) {
            Some(history::own(&mut self.opening, &mut task, &mut conversation, host).await?)
        } else {
            images = reminders::attached_images(rows);
            for context in reminders::added_context(rows) {
                task.text.extend(["\n\n", &context]);
            }
            history::of_parent(&self.opening, &task, &conversation, self.commission.is_some(), host).await?
        };
        self.apply_plan_mode(&mut task, &mut conversation, rows);
        let own = conversation.cwd.clone();
        let hosts = context.cwd.clone();
        let cwd = spawn_blocking(move || working_directory(&own, &hosts)).await?;
        let moved = (conversation.cwd != cwd).then(|| conversation.cwd.display().to_string());
        if let Some(old) = &moved {
            task.text += &format!("\n\n[Your working directory is now {}, no longer {old}.]", cwd.display());
        }
        let job = Job {
            task,
            conversation,
            history,
            images,
            launch: host.launch(&cwd),
            project: context.project.clone(),
            agent: self.opening.agent_type.clone().unwrap_or_else(|| "pi".into()),
            settings: context.settings.run.clone(),
            check: self.commission.as_ref().and_then(|commission| commission.check),
            membership,
        };
        let outstanding = self.handle.outstanding.clone();
        let (toolbox, errands) = Toolbox::new(&job, self.opening.agent_kind, outstanding, context.clone());
        let (run, updates) = engine::start(job, &self.session.pool);
        if let Some(old) = moved {
            run.note(format!("pi kept its history but now works in {}, not {old}", cwd.display()));
        }
        if let Some(hold) = commands_hold {
            *hold.lock() = Some(run.clone());
        }
        *self.handle.run.lock() = Some(run);
        Ok(Running { updates, held: VecDeque::new(), toolbox, errands, tools: JoinSet::new() })
    }

    async fn conversation(
        &self,
        stored: Option<Conversation>,
        messages: &[Message],
        rows: &[Row],
        host: &Host,
    ) -> Result<Conversation> {
        let mut conversation = match stored {
            Some(mut conversation) => {
                profile::refresh(&mut conversation.brief, &self.opening);
                conversation
            }
            None => profile::begin(&self.key, &self.opening, host).await?,
        };
        conversation.key = self.key.clone();
        conversation.kept_with = Some(self.opening.transcript.clone());
        profile::absorb(&mut conversation.brief, rows);
        if messages.iter().any(|message| message.teammate.is_some()) {
            profile::join_team(&mut conversation.brief);
        }
        Ok(conversation)
    }

    /// Whether others may have written in the loop's conversation. Nobody has in a teammate's pane.
    fn reads_own_conversation(&self, conversation: &Conversation) -> bool {
        let is_users =
            self.opening.agent_kind == AgentKind::Main && !profile::is_in_team(&conversation.brief);
        matches!(self.stage, Stage::New) && (is_users || self.opening.stands_in())
    }

    fn apply_plan_mode(&self, task: &mut Task, conversation: &mut Conversation, rows: &[Row]) {
        let by_mode = self.opening.permission_mode.as_deref().map(|mode| mode == "plan");
        let by_rows = reminders::plan_mode(rows);
        match self.opening.agent_kind {
            // The user who is typing here can leave plan mode again.
            AgentKind::Main => {
                let brief = &mut conversation.brief;
                brief.is_planning = by_mode.or(by_rows).unwrap_or(brief.is_planning);
            }
            _ => task.options.read_only |= by_rows.or(by_mode) == Some(true),
        }
    }
}

/// Claude Code's directory drifts with every `cd`. pi's stays, while it is there and in the same checkout.
fn working_directory(own: &Path, hosts: &Path) -> PathBuf {
    let checkout = project_of(own);
    let is_same_checkout = checkout == project_of(hosts) || !checkout.join(".git").exists();
    if own.is_dir() && is_same_checkout { own.into() } else { hosts.into() }
}

fn joined(messages: &[Message]) -> Result<Task> {
    let mut all = Task::default();
    for message in messages {
        let Task { text, options, with_conversation } =
            message.task().map_err(|error| anyhow!("{error:#}\n{SEND_AGAIN}"))?;
        all.text = if all.text.is_empty() { text } else { format!("{}\n\n{text}", all.text) };
        all.options.update(options);
        all.with_conversation |= with_conversation;
    }
    all.unless_empty()
}
