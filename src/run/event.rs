//! What a run hears of its model and its tools.

use super::usage::Usage;
use serde_json::Value;

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    /// A request to the model begins.
    Asked,
    TextStart,
    Text(String),
    Thinking(String),
    Replied(Reply),
    /// The reply again, once its calls have ended. It stands in for one that stray output has wrecked.
    ReplyRepeated(Reply),
    Billed(Bill),
    ToolStarted {
        call: String,
        tool: String,
        args: Value,
    },
    ToolEnded {
        call: String,
        content: Value,
    },
    Notice(String),
    Compacted {
        bill: Bill,
        /// The last reply is dropped, and will be asked for again.
        will_retry: bool,
        error: Option<String>,
    },
    /// Nothing more happens without a new prompt.
    Settled,
}

/// One response of a model.
#[derive(Clone, Debug, PartialEq)]
pub struct Reply {
    pub blocks: Vec<Block>,
    /// As `provider/id`.
    pub model: String,
    pub usage: Usage,
    pub stop_reason: StopReason,
    pub error: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Block {
    Text(String),
    /// What the model marks as said along the way, as against its answer.
    Commentary(String),
    Thinking(String),
    /// With its id.
    Call(String),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StopReason {
    Stop,
    Length,
    ToolUse,
    Aborted,
    Error,
}

/// The cost of anything besides a reply: a compaction, a tool, an extension's own request.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Bill {
    /// The run's own, if absent.
    pub model: Option<String>,
    pub usage: Usage,
}

impl Reply {
    pub fn text_bytes(&self) -> usize {
        let lengths = self.blocks.iter().map(|block| match block {
            Block::Text(text) | Block::Commentary(text) => text.len(),
            Block::Thinking(_) | Block::Call(_) => 0,
        });
        lengths.sum()
    }

    pub fn call_ids(&self) -> Vec<String> {
        let ids = self.blocks.iter().filter_map(|block| match block {
            Block::Call(id) => Some(id.clone()),
            _ => None,
        });
        ids.collect()
    }
}
