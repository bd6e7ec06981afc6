//! OpenAI's chat completions.

use super::{Encoder, call_id, data};
use crate::script::Reply;
use serde_json::{Value, json};

#[derive(Default)]
pub struct Chunks {
    calls: usize,
}

fn chunk(delta: Value, finish_reason: Option<&str>) -> String {
    data(json!({ "choices": [{ "index": 0, "delta": delta, "finish_reason": finish_reason }] }))
}

impl Encoder for Chunks {
    fn start(&mut self) -> String {
        chunk(json!({ "role": "assistant" }), None)
    }

    fn text(&mut self, text: &str) -> String {
        chunk(json!({ "content": text }), None)
    }

    fn end_text(&mut self, _: Option<&str>) -> String {
        String::new()
    }

    fn thinking(&mut self, text: &str) -> String {
        chunk(json!({ "reasoning_content": text }), None)
    }

    fn call(&mut self, name: &str, input: &Value) -> String {
        let function = json!({ "name": name, "arguments": input.to_string() });
        let call = json!({ "index": self.calls, "id": call_id(), "type": "function", "function": function });
        self.calls += 1;
        chunk(json!({ "tool_calls": [call] }), None)
    }

    fn end(&mut self, reply: &Reply) -> String {
        let reason = match self.calls {
            _ if reply.is_cut_at_length => "length",
            0 => "stop",
            _ => "tool_calls",
        };
        let usage = reply.usage().map(|(input, output)| {
            data(json!({ "choices": [], "usage": { "prompt_tokens": input, "completion_tokens": output } }))
        });
        format!("{}{}data: [DONE]\n\n", chunk(json!({}), Some(reason)), usage.unwrap_or_default())
    }
}
