//! The records that pi prints in RPC and JSON mode, as far as a run needs them.

use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Event {
    AgentStart,
    TurnStart,
    MessageUpdate {
        #[serde(rename = "assistantMessageEvent")]
        delta: Delta,
    },
    MessageEnd {
        message: Message,
    },
    /// Repeats the turn's assistant message.
    TurnEnd {
        message: Message,
    },
    ToolExecutionStart {
        tool_name: String,
        #[serde(default)]
        args: Value,
    },
    ToolExecutionEnd {
        tool_call_id: String,
    },
    AutoRetryStart {
        attempt: u32,
        max_attempts: u32,
        delay_ms: u64,
        error_message: String,
    },
    CompactionStart,
    CompactionEnd {
        result: Option<Billed>,
        error_message: Option<String>,
    },
    EntryAppended {
        entry: Billed,
    },
    AgentSettled,
    Response {
        command: String,
        error: Option<String>,
        #[serde(default)]
        data: Value,
    },
    ExtensionUiRequest(Dialog),
    ExtensionError {
        extension_path: String,
        error: String,
    },
    #[serde(other)]
    Other,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Delta {
    TextDelta {
        delta: String,
    },
    ThinkingDelta {
        delta: String,
    },
    #[serde(other)]
    Other,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(tag = "role", rename_all = "camelCase")]
pub enum Message {
    Assistant(Reply),
    ToolResult(Billed),
    #[serde(other)]
    Other,
}

/// One response of a model.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Reply {
    pub content: Vec<Block>,
    pub provider: String,
    pub model: String,
    pub usage: Usage,
    pub stop_reason: StopReason,
    pub error_message: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum Block {
    Text {
        text: String,
    },
    ToolCall {
        id: String,
    },
    #[serde(other)]
    Other,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum StopReason {
    Stop,
    Length,
    ToolUse,
    Aborted,
    #[default]
    #[serde(other)]
    Error,
}

/// Anything besides a reply that can cost money: a compaction, a tool, an extension's own request.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
pub struct Billed {
    pub usage: Option<Usage>,
    pub provider: Option<String>,
    pub model: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Usage {
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub cost: Cost,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
pub struct Cost {
    pub total: f64,
}

/// Something that an extension wants to show or to ask.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Dialog {
    pub id: String,
    pub method: String,
    pub title: String,
    pub message: String,
    pub options: Vec<String>,
    #[serde(alias = "placeholder")]
    pub prefill: String,
    /// Milliseconds, after which pi goes on without an answer.
    pub timeout: Option<f64>,
}

impl Reply {
    pub fn text(&self) -> String {
        let texts = self.content.iter().filter_map(|block| match block {
            Block::Text { text } => Some(text.as_str()),
            _ => None,
        });
        texts.collect()
    }

    pub fn call_ids(&self) -> Vec<String> {
        let ids = self.content.iter().filter_map(|block| match block {
            Block::ToolCall { id } => Some(id.clone()),
            _ => None,
        });
        ids.collect()
    }
}

impl Dialog {
    pub const YES: &str = "Yes";

    pub fn awaits_answer(&self) -> bool {
        matches!(self.method.as_str(), "select" | "confirm" | "input" | "editor")
    }

    /// The RPC command that closes the dialog; no answer declines it.
    pub fn response(&self, answer: Option<&str>) -> Value {
        let (field, value) = match answer {
            None => ("cancelled", json!(true)),
            Some(answer) if self.method == "confirm" => ("confirmed", json!(answer == Self::YES)),
            Some(answer) => ("value", json!(answer)),
        };
        json!({ "type": "extension_ui_response", "id": self.id, field: value })
    }
}
