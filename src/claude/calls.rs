//! Native tool calls on their way to Claude Code, and their results on the way back.

use super::protocol::{Row, texts};
use super::response::Response;
use crate::pi::operation::Image;
use crate::storage::random_id;
use anyhow::{Result, anyhow};
use serde_json::Value;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;
use tokio::sync::oneshot;
use tokio::time::Instant;

/// How long a call waits for a sibling that pi may be holding back, such as a second edit of one file.
const SIBLING_WAIT: Duration = Duration::from_millis(100);

pub struct Call {
    /// The hooks know our calls by this id's start.
    pub id: String,
    pub name: String,
    pub input: Value,
    /// pi's id for the call that this one serves.
    pub serves: String,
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
        (
            Self {
                id: format!("toolu_pi_{}", random_id()),
                name: name.into(),
                input,
                serves: serves.into(),
                result,
            },
            awaiting,
        )
    }
}

#[derive(Default)]
pub struct Calls {
    /// pi's calls that have not ended.
    expected: HashSet<String>,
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

    pub fn add(&mut self, call: Call) {
        self.last_added = Some(Instant::now());
        self.ready.push(call);
    }

    /// Whether every call that pi made together is here.
    pub fn is_complete(&self) -> bool {
        let is_ready = |expected: &String| self.ready.iter().any(|call| call.serves == *expected);
        !self.expected.is_empty() && self.expected.iter().all(is_ready)
    }

    /// When to stop waiting for the rest.
    pub fn deadline(&self) -> Option<Instant> {
        self.last_added.map(|added| added + SIBLING_WAIT)
    }

    pub async fn send(&mut self, response: &mut Response<'_>) {
        self.last_added = None;
        for Call { id, name, input, result, .. } in self.ready.drain(..) {
            response.call(id.clone(), name, &input).await;
            self.sent.insert(id, result);
        }
    }

    /// Forgets calls that were never sent.
    pub fn discard(&mut self) {
        (self.ready, self.last_added) = (vec![], None);
    }

    pub fn settle(&mut self, rows: &[Row], mut records: BTreeMap<String, Value>) {
        for block in rows.iter().flat_map(|row| &row.content) {
            let Some((id, result)) = block["tool_use_id"].as_str().and_then(|id| self.sent.remove_entry(id))
            else {
                continue;
            };
            let _ = result.send(output(block, records.remove(&id).unwrap_or_default()));
        }
        for (_, result) in self.sent.drain() {
            let _ = result.send(Err(anyhow!(
                "Claude Code gave no result. The call may have run: check before you repeat it."
            )));
        }
    }
}

fn output(block: &Value, record: Value) -> Result<Output> {
    let parts = block["content"].as_array().map(Vec::as_slice).unwrap_or_default();
    let text = block["content"].as_str().map_or_else(|| texts(parts), String::from);
    if block["is_error"] == true {
        let bare =
            text.strip_prefix("<tool_use_error>").and_then(|rest| rest.strip_suffix("</tool_use_error>"));
        return Err(anyhow!("{}", bare.unwrap_or(&text)));
    }
    let images = parts.iter().map(|part| &part["source"]).filter_map(|source| {
        Some(Image {
            data: source["data"].as_str()?.into(),
            mime_type: source["media_type"].as_str()?.into(),
        })
    });
    Ok(Output {
        images: images.filter(|image| image.mime_type.starts_with("image/")).collect(),
        text,
        record,
    })
}
