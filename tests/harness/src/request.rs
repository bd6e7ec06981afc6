//! A request that a scripted model received, from Claude Code or from pi.

use serde_json::Value;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

/// pi's requests start with this path, which tells them from Claude Code's in the same format.
pub(crate) const PI_PATH: &str = "/pi";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Anthropic,
    Completions,
    Responses,
    Google,
}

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
        Value::Object(block) => {
            let fields = ["text", "content", "parts", "functionResponse", "response", "output", "error"];
            fields.iter().find_map(|field| block.get(*field)).map(text_of).unwrap_or_default()
        }
        _ => String::new(),
    }
}

impl Request {
    pub fn model(&self) -> &str {
        let in_path = || Some(self.path.rsplit_once("/models/")?.1.split_once(':')?.0);
        self.body["model"].as_str().or_else(in_path).unwrap_or_default()
    }

    pub fn format(&self) -> Format {
        match self.path.as_str() {
            path if path.ends_with("/chat/completions") => Format::Completions,
            path if path.ends_with("/responses") => Format::Responses,
            path if path.ends_with(":streamGenerateContent") => Format::Google,
            _ => Format::Anthropic,
        }
    }

    /// Each message's role and text. For pi, a tool's result has the role `tool` in any format.
    fn turns(&self) -> Vec<(&str, String)> {
        let list = ["messages", "input", "contents"].iter().find_map(|field| self.body[field].as_array());
        let is_result = |part: &&Value| {
            self.is_pis() && (part["type"] == "tool_result" || part["functionResponse"].is_object())
        };
        let mut turns = vec![];
        for message in list.into_iter().flatten() {
            let parts = message["content"].as_array().or(message["parts"].as_array());
            let (results, others): (Vec<_>, Vec<_>) = parts.into_iter().flatten().partition(is_result);
            turns.extend(results.iter().map(|result| ("tool", text_of(result))));
            match message["role"].as_str() {
                None if message["type"] == "function_call_output" => turns.push(("tool", text_of(message))),
                Some(role) if results.is_empty() => turns.push((role, text_of(message))),
                Some(role) => turns.extend(others.into_iter().map(|part| (role, text_of(part)))),
                None => {}
            }
        }
        turns
    }

    /// When the reply ended, or the client hung up.
    pub fn closed_at(&self) -> Option<Instant> {
        self.closed.get().copied()
    }

    /// The text of each message with one of these roles.
    pub fn messages(&self, roles: &[&str]) -> Vec<String> {
        self.turns().into_iter().filter(|(role, _)| roles.contains(role)).map(|(_, text)| text).collect()
    }

    pub fn system(&self) -> String {
        let apart = ["system", "systemInstruction", "instructions"].map(|field| text_of(&self.body[field]));
        apart.concat() + &self.messages(&["system", "developer"]).join("\n")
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
        let tools = tools.flat_map(|tool| {
            tool["functionDeclarations"].as_array().map_or(std::slice::from_ref(tool), Vec::as_slice)
        });
        tools.filter_map(|tool| tool["function"]["name"].as_str().or(tool["name"].as_str())).collect()
    }

    pub fn is_pis(&self) -> bool {
        self.format() != Format::Anthropic || self.path.starts_with(PI_PATH)
    }

    pub fn is_subagents(&self) -> bool {
        text_of(&self.body["system"]).contains("cc_is_subagent=true")
    }

    /// From Claude Code's main loop, as against a subagent's request or one for a title.
    pub fn is_main_loops(&self) -> bool {
        let only_counts = self.path.ends_with("/count_tokens");
        !only_counts
            && !self.is_pis()
            && !self.tools().is_empty()
            && !self.is_subagents()
            && !self.is_for_verdict()
    }
}
