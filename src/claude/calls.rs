//! Native tool calls on their way to Claude Code, and their results on the way back.

use super::protocol::{Row, ToolResult, images, tool_results};
use super::response::Response;
use crate::os::storage::random_id;
use crate::pi::operation::Image;
use anyhow::{Result, anyhow};
use serde_json::Value;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;
use tokio::sync::oneshot;
use tokio::time::Instant;

/// A hook can pick out calls only by their fields, and the id is the one field that is ours to choose.
pub const CALL_PREFIX: &str = "toolu_pi_";
/// How long a call waits for a sibling that pi may be holding back, behind a tool that it runs itself.
const SIBLING_WAIT: Duration = Duration::from_millis(100);

pub struct Call {
    pub id: String,
    pub name: String,
    pub input: Value,
    /// pi's id for the call that this one serves.
    pub serves: String,
    /// The hooks are to tell when it has run.
    pub is_followed: bool,
    result: oneshot::Sender<Result<Output>>,
}

pub type Awaiting = oneshot::Receiver<Result<Output>>;

#[derive(Debug, Default)]
pub struct Output {
    /// What a Claude model would read, after the user's hooks.
    pub text: String,
    pub images: Vec<Image>,
    /// The tool's own record.
    pub record: Value,
}

impl Call {
    pub fn new(name: &str, input: Value, serves: &str) -> (Self, Awaiting) {
        let (result, awaiting) = oneshot::channel();
        let id = format!("{CALL_PREFIX}{}", random_id());
        let call = Self { id, name: name.into(), input, serves: serves.into(), is_followed: false, result };
        (call, awaiting)
    }
}

#[derive(Default)]
pub struct Calls {
    /// pi's calls that have not ended.
    expected: HashSet<String>,
    /// pi's calls since the last step, in the order that it made them.
    arrived: Vec<String>,
    /// Those of them that have no native call yet. Nothing goes out ahead of them.
    unready: HashSet<String>,
    ready: Vec<Call>,
    last_added: Option<Instant>,
    sent: HashMap<String, oneshot::Sender<Result<Output>>>,
}

impl Calls {
    pub fn expect(&mut self, calls: Vec<String>) {
        self.expected = calls.into_iter().collect();
    }

    pub fn ended(&mut self, call: &str) {
        self.expected.remove(call);
    }

    pub fn arrive(&mut self, call: &str) {
        self.arrived.push(call.into());
        self.unready.insert(call.into());
    }

    /// pi's call has its answer, perhaps with no native call at all.
    pub fn served(&mut self, call: &str) {
        self.unready.remove(call);
    }

    pub fn add(&mut self, call: Call) {
        self.unready.remove(&call.serves);
        self.last_added = Some(Instant::now());
        self.ready.push(call);
    }

    pub fn can_send(&self) -> bool {
        self.unready.is_empty()
    }

    /// Whether every call that pi made together is here.
    pub fn is_complete(&self) -> bool {
        let is_ready = |expected: &String| self.ready.iter().any(|call| call.serves == *expected);
        !self.expected.is_empty() && self.expected.iter().all(is_ready)
    }

    /// When to stop waiting for the rest.
    pub fn deadline(&self) -> Option<Instant> {
        self.last_added.filter(|_| self.can_send()).map(|added| added + SIBLING_WAIT)
    }

    /// Claude Code runs a response's calls in their order.
    pub async fn send(&mut self, response: &mut Response<'_>) {
        self.last_added = None;
        let arrived = std::mem::take(&mut self.arrived);
        self.ready.sort_by_cached_key(|call| arrived.iter().position(|earlier| *earlier == call.serves));
        for call in self.ready.drain(..) {
            response.call(&call.id, &call.name, &call.input, call.is_followed).await;
            self.sent.insert(call.id, call.result);
        }
    }

    /// Forgets calls that were never sent.
    pub fn discard(&mut self) {
        *self = Self { sent: std::mem::take(&mut self.sent), ..Self::default() };
    }

    pub fn settle(&mut self, rows: &[Row], mut records: BTreeMap<String, Value>) {
        for result in tool_results(rows) {
            if let Some(waiting) = self.sent.remove(&result.tool_use_id) {
                let record = records.remove(&result.tool_use_id).unwrap_or_default();
                let _ = waiting.send(output(result, record));
            }
        }
        for (_, result) in self.sent.drain() {
            let _ = result.send(Err(anyhow!(
                "Claude Code gave no result. The call may have run: check before you repeat it."
            )));
        }
    }
}

fn output(result: &ToolResult, record: Value) -> Result<Output> {
    let text = result.text();
    if result.is_error {
        let bare =
            text.strip_prefix("<tool_use_error>").and_then(|rest| rest.strip_suffix("</tool_use_error>"));
        return Err(anyhow!("{}", bare.unwrap_or(&text)));
    }
    Ok(Output { text, images: images(&result.content), record })
}
