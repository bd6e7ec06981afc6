//! Anthropic's messages, for Claude Code and for pi.

use super::{Encoder, call_id, event};
use crate::request::Request;
use crate::script::Reply;
use serde_json::{Value, json};

pub struct Messages {
    request: Request,
    blocks: usize,
    open_block: Option<&'static str>,
    /// Each call's id and input.
    calls: Vec<(String, Value)>,
}

impl Messages {
    pub fn new(request: Request) -> Self {
        Self { request, blocks: 0, open_block: None, calls: vec![] }
    }

    fn block(&mut self, kind: &'static str, mut block: Value) -> String {
        let closed = self.close_block();
        block["type"] = json!(kind);
        self.open_block = Some(kind);
        closed
            + &event(json!({ "type": "content_block_start", "index": self.blocks, "content_block": block }))
    }

    fn delta(&self, delta: Value) -> String {
        event(json!({ "type": "content_block_delta", "index": self.blocks, "delta": delta }))
    }

    fn close_block(&mut self) -> String {
        if self.open_block.take().is_none() {
            return String::new();
        }
        self.blocks += 1;
        event(json!({ "type": "content_block_stop", "index": self.blocks - 1 }))
    }
}

impl Encoder for Messages {
    fn start(&mut self) -> String {
        let id = format!("msg_{}", fastrand::u64(..));
        let usage =
            if self.request.is_pis() { json!({}) } else { json!({ "input_tokens": 10, "output_tokens": 1 }) };
        let message = json!({ "id": id, "type": "message", "role": "assistant", "model": self.request.model(), "content": [], "usage": usage });
        event(json!({ "type": "message_start", "message": message }))
    }

    fn text(&mut self, text: &str) -> String {
        let is_open = self.open_block == Some("text");
        let start = if is_open { String::new() } else { self.block("text", json!({ "text": "" })) };
        start + &self.delta(json!({ "type": "text_delta", "text": text }))
    }

    fn end_text(&mut self, _: Option<&str>) -> String {
        self.close_block()
    }

    fn thinking(&mut self, text: &str) -> String {
        self.block("thinking", json!({ "thinking": "" }))
            + &self.delta(json!({ "type": "thinking_delta", "thinking": text }))
            + &self.delta(json!({ "type": "signature_delta", "signature": "signed" }))
    }

    fn call(&mut self, name: &str, input: &Value) -> String {
        let id = call_id();
        self.calls.push((id.clone(), input.clone()));
        self.block("tool_use", json!({ "id": id, "name": name, "input": {} }))
            + &self.delta(json!({ "type": "input_json_delta", "partial_json": input.to_string() }))
    }

    fn end(&mut self, reply: &Reply) -> String {
        let reason = match self.calls[..] {
            _ if reply.is_cut_at_length => "max_tokens",
            [] => "end_turn",
            _ => "tool_use",
        };
        let mut delta = json!({ "stop_reason": reason });
        // In auto mode the server judges Claude's own calls.
        if !self.request.body["safeguards"].is_null() {
            delta["safeguard_results"] = crate::classifier::verdicts(&self.request, &self.calls);
        }
        let usage = match reply.usage() {
            _ if !self.request.is_pis() => json!({ "output_tokens": 1 }),
            Some((input, output)) => json!({ "input_tokens": input, "output_tokens": output }),
            None => json!({}),
        };
        self.close_block()
            + &event(json!({ "type": "message_delta", "delta": delta, "usage": usage }))
            + &event(json!({ "type": "message_stop" }))
    }
}
