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
        #[serde(default)]
        tool_call_id: String,
        tool_name: String,
        #[serde(default)]
        args: Value,
    },
    ToolExecutionEnd {
        tool_call_id: String,
        #[serde(default)]
        result: Value,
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
        /// pi has dropped the last reply, and asks for it again.
        #[serde(default)]
        will_retry: bool,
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
    TextStart,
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
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Block {
    Text {
        text: String,
        text_signature: Option<String>,
    },
    Thinking {
        #[serde(default)]
        thinking: String,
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

/// All zero where the provider reported nothing, or nonsense.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(from = "Value")]
pub struct Usage {
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub dollars: f64,
}

/// pi passes on whatever numbers a provider sends, and some routers list a price of minus one.
impl From<Value> for Usage {
    fn from(usage: Value) -> Self {
        const MOST_TOKENS: f64 = 1e9;
        let count = |name: &str| match &usage[name] {
            Value::Null => Some(0),
            count => {
                count.as_f64().filter(|count| (0.0..MOST_TOKENS).contains(count)).map(|count| count as u64)
            }
        };
        let dollars = usage["cost"]["total"].as_f64().unwrap_or_default().max(0.0);
        match ["input", "output", "cacheRead", "cacheWrite"].map(count) {
            [Some(input), Some(output), Some(cache_read), Some(cache_write)] => {
                Self { input, output, cache_read, cache_write, dollars }
            }
            _ => Self::default(),
        }
    }
}

/// Something that an extension wants to show or to ask.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Dialog {
    pub id: String,
    pub method: Method,
    pub title: String,
    pub message: String,
    pub options: Vec<String>,
    #[serde(alias = "placeholder")]
    pub prefill: String,
    /// Milliseconds, after which pi goes on without an answer.
    pub timeout: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Method {
    Select,
    Confirm,
    Input,
    Editor,
    Notify,
    #[default]
    #[serde(other)]
    Other,
}

impl Dialog {
    pub const YES: &str = "Yes";

    pub fn awaits_answer(&self) -> bool {
        !matches!(self.method, Method::Notify | Method::Other)
    }

    /// The RPC command that closes the dialog; no answer declines it.
    pub fn response(&self, answer: Option<&str>) -> Value {
        let (field, value) = match answer {
            None => ("cancelled", json!(true)),
            Some(answer) if self.method == Method::Confirm => ("confirmed", json!(answer == Self::YES)),
            Some(answer) => ("value", json!(answer)),
        };
        json!({ "type": "extension_ui_response", "id": self.id, field: value })
    }
}
