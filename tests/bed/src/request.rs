//! A request that a scripted model received, from Claude Code or from pi.

use serde_json::Value;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

#[derive(Clone)]
pub struct Request {
    pub path: String,
    pub body: Arc<Value>,
    pub authorization: String,
    pub at: Instant,
    pub(crate) closed: Arc<OnceLock<Instant>>,
}

fn text_of(content: &Value) -> String {
    match content {
        Value::String(text) => text.clone(),
        Value::Array(blocks) => blocks.iter().map(text_of).collect::<Vec<_>>().join("\n"),
        Value::Object(block) => block.get("text").or(block.get("content")).map(text_of).unwrap_or_default(),
        _ => String::new(),
    }
}

impl Request {
    pub fn model(&self) -> &str {
        self.body["model"].as_str().unwrap_or_default()
    }

    /// When the reply ended, or the client hung up.
    pub fn closed_at(&self) -> Option<Instant> {
        self.closed.get().copied()
    }

    /// The text of each message with one of these roles.
    pub fn messages(&self, roles: &[&str]) -> Vec<String> {
        let messages = self.body["messages"].as_array().into_iter().flatten();
        messages.filter(|message| roles.iter().any(|role| message["role"] == *role)).map(text_of).collect()
    }

    pub fn system(&self) -> String {
        text_of(&self.body["system"]) + &self.messages(&["system", "developer"]).join("\n")
    }

    pub fn user_messages(&self) -> Vec<String> {
        self.messages(&["user"])
    }

    /// pi's tool results, oldest first.
    pub fn tool_results(&self) -> Vec<String> {
        self.messages(&["tool"])
    }

    /// Everything that the model was told, but for its own words.
    pub fn heard(&self) -> String {
        self.messages(&["system", "developer", "user", "tool"]).join("\n")
    }

    pub fn tools(&self) -> Vec<&str> {
        let tools = self.body["tools"].as_array().into_iter().flatten();
        tools.filter_map(|tool| tool["function"]["name"].as_str().or(tool["name"].as_str())).collect()
    }

    pub fn is_pis(&self) -> bool {
        self.path.ends_with("/chat/completions")
    }

    pub fn is_subagents(&self) -> bool {
        text_of(&self.body["system"]).contains("cc_is_subagent=true")
    }

    /// From Claude Code's main loop, as against a subagent's request or one for a title.
    pub fn is_main_loops(&self) -> bool {
        !self.is_pis() && !self.tools().is_empty() && !self.is_subagents() && !self.is_for_verdict()
    }
}
