//! A scripted reply as server-sent events, in Anthropic's format or in OpenAI's.

use crate::request::Request;
use crate::script::Reply;
use serde_json::{Value, json};

pub(crate) struct Encoder {
    request: Request,
    blocks: usize,
    open_block: Option<&'static str>,
    /// Each call's id and input.
    calls: Vec<(String, Value)>,
}

fn event(data: Value) -> String {
    format!("event: {}\ndata: {data}\n\n", data["type"].as_str().unwrap_or_default())
}

fn chunk(delta: Value, finish_reason: Option<&str>) -> String {
    format!(
        "data: {}\n\n",
        json!({ "choices": [{ "index": 0, "delta": delta, "finish_reason": finish_reason }] })
    )
}

impl Encoder {
    pub fn new(request: Request) -> Self {
        Self { request, blocks: 0, open_block: None, calls: vec![] }
    }

    pub fn start(&self) -> String {
        if self.request.is_pis() {
            return chunk(json!({ "role": "assistant" }), None);
        }
        let (id, usage) =
            (format!("msg_{}", fastrand::u64(..)), json!({ "input_tokens": 10, "output_tokens": 1 }));
        let message = json!({ "id": id, "type": "message", "role": "assistant", "model": self.request.model(), "content": [], "usage": usage });
        event(json!({ "type": "message_start", "message": message }))
    }

    pub fn text(&mut self, text: &str) -> String {
        if self.request.is_pis() {
            return chunk(json!({ "content": text }), None);
        }
        let start = if self.open_block == Some("text") {
            String::new()
        } else {
            self.block("text", json!({ "text": "" }))
        };
        start + &self.delta(json!({ "type": "text_delta", "text": text }))
    }

    pub fn thinking(&self, text: &str) -> String {
        chunk(json!({ "reasoning_content": text }), None)
    }

    pub fn call(&mut self, name: &str, input: &Value) -> String {
        let (index, id) = (self.calls.len(), format!("toolu_{:016x}", fastrand::u64(..)));
        self.calls.push((id.clone(), input.clone()));
        if self.request.is_pis() {
            let function = json!({ "name": name, "arguments": input.to_string() });
            return chunk(
                json!({ "tool_calls": [{ "index": index, "id": id, "type": "function", "function": function }] }),
                None,
            );
        }
        self.block("tool_use", json!({ "id": id, "name": name, "input": {} }))
            + &self.delta(json!({ "type": "input_json_delta", "partial_json": input.to_string() }))
    }

    pub fn end(&mut self, reply: &Reply) -> String {
        let has_calls = !self.calls.is_empty();
        if self.request.is_pis() {
            let reason = if reply.is_cut_at_length {
                "length"
            } else if has_calls {
                "tool_calls"
            } else {
                "stop"
            };
            let (input, output) = reply.tokens.unwrap_or((1000, 100));
            let usage =
                json!({ "choices": [], "usage": { "prompt_tokens": input, "completion_tokens": output } });
            return format!("{}data: {usage}\n\ndata: [DONE]\n\n", chunk(json!({}), Some(reason)));
        }
        let mut delta = json!({ "stop_reason": if has_calls { "tool_use" } else { "end_turn" } });
        // In auto mode the server judges Claude's own calls.
        if !self.request.body["safeguards"].is_null() {
            delta["safeguard_results"] = crate::classifier::verdicts(&self.request, &self.calls);
        }
        self.close_block()
            + &event(json!({ "type": "message_delta", "delta": delta, "usage": { "output_tokens": 1 } }))
            + &event(json!({ "type": "message_stop" }))
    }

    fn block(&mut self, kind: &'static str, mut block: Value) -> String {
        let closed = self.close_block();
        (block["type"], self.open_block) = (json!(kind), Some(kind));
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
