//! pi's tool calls as Claude Code's. Nothing that pi asks for happens before Claude Code has
//! allowed the native call that stands for it.

pub mod abilities;
mod bash;
mod change;
mod draft;
mod matching;
mod member;
mod outstanding;
mod read;
mod search;

pub(super) use bash::CUT_MARK;
pub use outstanding::Outstanding;

use super::calls::{Awaiting, Call, Output};
use super::host::Host;
use super::messages::defused;
use super::protocol::action::Verdict;
use super::protocol::{AgentKind, action};
use crate::engine::membership::Membership;
use crate::engine::{Job, ToolRequest};
use crate::pi::operation::{Operation, Ruling};
use crate::pi::search::Tool;
use crate::run::brief::Loan;
use crate::run::context::Context;
use crate::run::roles::HISTORY_TOOL;
use crate::workflows::review::history;
use anyhow::{Context as _, Result, ensure};
use futures_util::future::BoxFuture;
use serde_json::{Value, json};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use tokio::sync::{mpsc, oneshot};

pub const FOREIGN_TOOL: &str = "mcp__pi__pi_tool";
pub const PROGRESS_TOOL: &str = "mcp__pi__pi_progress";
pub const MESSAGE_TOOL: &str = "send_message";
pub const STRUCTURED_OUTPUT: &str = "StructuredOutput";
const STOPPED: &str = "The run was stopped.";

/// What a tool needs of whichever step is open.
pub enum Errand {
    Call(Call),
    /// For pi to read before its next request.
    Inform(String),
    /// For pi to be offered from its next request on.
    Lend(Vec<Loan>),
    WithHost(Box<dyn FnOnce(Host) -> BoxFuture<'static, ()> + Send>),
}

#[derive(Clone)]
pub struct Toolbox {
    cwd: PathBuf,
    agent_kind: AgentKind,
    /// pi's search tools whose native counterpart the agent has.
    native_searches: Vec<String>,
    outstanding: Arc<Outstanding>,
    errands: mpsc::UnboundedSender<Errand>,
    /// That of the step in which pi made the call being served.
    context: Arc<Context>,
    /// pi's id for that call.
    serves: String,
    membership: Membership,
}

fn is_notebook(path: &Path) -> bool {
    path.extension().is_some_and(|end| end == "ipynb")
}

impl Toolbox {
    pub(super) fn new(
        job: &Job,
        agent_kind: AgentKind,
        outstanding: Arc<Outstanding>,
        context: Arc<Context>,
    ) -> (Self, mpsc::UnboundedReceiver<Errand>) {
        let (errands, received) = mpsc::unbounded_channel();
        let toolbox = Self {
            cwd: job.launch.cwd.clone(),
            agent_kind,
            native_searches: job.conversation.brief.added.clone(),
            outstanding,
            errands,
            context,
            serves: String::new(),
            membership: job.membership.clone(),
        };
        (toolbox, received)
    }

    /// Returns pi's id for the call, once that has its answer.
    pub async fn serve(mut self, request: ToolRequest, context: Arc<Context>) -> String {
        self.serves = request.call;
        self.context = context;
        request.answer.send(self.perform(request.operation).await);
        self.serves
    }

    async fn perform(&self, operation: Operation) -> Result<Ruling> {
        self.apply_projects_rules(&operation).await?;
        match operation {
            Operation::Read(read) => self.read(&read).await,
            Operation::Bash(command) => self.bash(command).await,
            Operation::Write { path, content } => self.write(&path, content).await,
            Operation::Edit { path, edits } => self.edit(&path, edits).await,
            Operation::Grep(arguments) => self.search(Tool::Grep, arguments).await,
            Operation::Find(arguments) => self.search(Tool::Find, arguments).await,
            Operation::Ls(arguments) => self.search(Tool::Ls, arguments).await,
            Operation::Lent { name, input } if name == MESSAGE_TOOL => self.message(&input).await,
            Operation::Lent { name, input } if name == HISTORY_TOOL => self.history(input).await,
            Operation::Lent { name, input } if name == abilities::SEARCH_TOOL => {
                self.load_tools(&input).await
            }
            Operation::Lent { name, input } => self.lent(&name, input).await,
            Operation::Foreign { name, input } => self.foreign(&name, input).await,
        }
    }

    fn resolve(&self, spelled: &str) -> PathBuf {
        crate::pi::paths::resolve(spelled, &self.cwd, &self.context.environment)
    }

    async fn call(&self, name: &str, input: Value) -> Result<Output> {
        let (call, result) = Call::new(name, input, &self.serves);
        self.send(call, result).await
    }

    async fn send(&self, call: Call, result: Awaiting) -> Result<Output> {
        self.errands.send(Errand::Call(call)).ok().context(STOPPED)?;
        result.await.context(STOPPED)?
    }

    async fn with_host<T, F>(&self, errand: impl FnOnce(Host) -> F + Send + 'static) -> Result<T>
    where
        T: Send + 'static,
        F: Future<Output = Result<T>> + Send,
    {
        let (sender, result) = oneshot::channel();
        let errand = |host| Box::pin(async move { drop(sender.send(errand(host).await)) }) as BoxFuture<_>;
        self.errands.send(Errand::WithHost(Box::new(errand))).ok().context(STOPPED)?;
        result.await.context(STOPPED)?
    }

    async fn lent(&self, name: &str, input: Value) -> Result<Ruling> {
        *self.outstanding.is_delivering.lock() = name == STRUCTURED_OUTPUT;
        let output = self.call(name, input).await;
        *self.outstanding.is_delivering.lock() = false;
        output.map(|Output { text, images, .. }| Ruling::Result { text, images })
    }

    /// Our tool's result echoes the call as it was allowed, which a hook or the user may have changed.
    async fn foreign(&self, name: &str, input: Value) -> Result<Ruling> {
        let asked = json!({ "name": name, "input": input });
        let allowed: Value =
            serde_json::from_str(&self.call(FOREIGN_TOOL, asked.clone()).await?.text).unwrap_or_default();
        ensure!(
            allowed == asked,
            "`{name}` did not run: what Claude Code allowed is not the call that you made."
        );
        Ok(Ruling::Proceed)
    }

    /// A reviewer has no shell. A rule against the same command in one still holds.
    async fn history(&self, input: Value) -> Result<Ruling> {
        let question = history::Question::read(input)?;
        let cwd = self.cwd.clone();
        self.with_host(|host| async move {
            let command = question.as_command();
            let verdicts = host.check("Bash", vec![json!({ "command": command })]).await?;
            ensure!(!verdicts.iter().any(Verdict::is_guarded), "A permission rule forbids `{command}`.");
            question.answer(&cwd, &host.context.environment, &host).await.map(Ruling::text)
        })
        .await
    }

    async fn message(&self, input: &Value) -> Result<Ruling> {
        let to = input["to"].as_str().unwrap_or_default().to_owned();
        let text = defused(input["message"].as_str().unwrap_or_default());
        let input = message_input(&to, &text);
        if self.agent_kind != AgentKind::Main {
            let output = self.call("SendMessage", input).await?;
            ensure!(
                output.record["success"] != false,
                "{}",
                output.record["message"].as_str().unwrap_or(&output.text)
            );
            return Ok(Ruling::text("Sent."));
        }
        self.with_host(|host| async move {
            let verdict = host.check("SendMessage", vec![input]).await?.pop();
            ensure!(
                verdict.is_some_and(|verdict| !verdict.is_guarded()),
                "A permission rule keeps this agent from sending messages."
            );
            host.act(action::Send { to, text }).await.map(|_| Ruling::text("Sent."))
        })
        .await
    }
}

pub fn message_input(to: &str, text: &str) -> Value {
    json!({ "to": to, "message": text, "summary": "a message from pi" })
}
