//! The hook at the other end of one request.

use super::protocol::action::Act;
use super::protocol::{Out, Reply};
use crate::os::sync::Shared;
use crate::pi::launch::{Launch, Mode};
use crate::run::context::Context;
use anyhow::{Result, anyhow};
use serde_json::Value;
use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use tokio::sync::{mpsc, oneshot};

/// These follow the session, not pi's configuration: /clear must not make a warm pi stale.
const SESSION_VARIABLES: [&str; 3] = ["CLAUDE_CODE_SESSION_ID", "CLAUDE_CODE_CHILD_NOTES_DIR", "TRACEPARENT"];

/// Actions whose results are awaited. A result comes in a request of its own.
#[derive(Clone, Default)]
pub struct Awaited(Shared<HashMap<u64, oneshot::Sender<Result<Value>>>>);

impl Awaited {
    pub fn settle(&self, id: u64, result: Result<Value>) {
        if let Some(waiting) = self.0.lock().remove(&id) {
            let _ = waiting.send(result);
        }
    }
}

#[derive(Clone)]
pub struct Host {
    pub context: Arc<Context>,
    out: mpsc::Sender<Out>,
    awaited: Awaited,
}

impl Host {
    pub fn new(context: Context, out: mpsc::Sender<Out>, awaited: Awaited) -> Self {
        Self { context: Arc::new(context), out, awaited }
    }

    pub fn launch(&self, cwd: &Path) -> Launch {
        let mut environment = self.context.environment.clone();
        environment.0.retain(|name, _| !SESSION_VARIABLES.contains(&name.as_str()));
        Launch { mode: Mode::Rpc, cwd: cwd.into(), environment, replaces_tools: true }
    }

    /// Waits while the hook is slow to read. A hook that has gone shows in [`Host::gone`].
    pub async fn send(&self, out: Out) {
        let _ = self.out.send(out).await;
    }

    pub async fn reply(&self, reply: Reply) {
        self.send(Out::Reply { reply }).await;
    }

    pub fn is_gone(&self) -> bool {
        self.out.is_closed()
    }

    pub async fn gone(&self) {
        self.out.closed().await;
    }

    pub async fn act<A: Act>(&self, action: A) -> Result<A::Outcome> {
        // Unique across supervisors too, and exact as a JavaScript number.
        let id = fastrand::u64(..1 << 53);
        let (sender, result) = oneshot::channel();
        self.awaited.0.lock().insert(id, sender);
        self.send(Out::Action { id, action: action.into() }).await;
        let result = tokio::select! {
            Ok(result) = result => result,
            () = self.gone() => Err(anyhow!("Claude Code stopped listening")),
        };
        self.awaited.0.lock().remove(&id);
        Ok(serde_json::from_value(result?)?)
    }
}
