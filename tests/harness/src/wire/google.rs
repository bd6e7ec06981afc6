//! Google's `streamGenerateContent`.

use super::{Encoder, data};
use crate::script::Reply;
use serde_json::{Value, json};

pub struct Candidates;

fn part(part: Value) -> String {
    data(json!({ "candidates": [{ "content": { "role": "model", "parts": [part] } }] }))
}

impl Encoder for Candidates {
    fn start(&mut self) -> String {
        String::new()
    }

    fn text(&mut self, text: &str) -> String {
        part(json!({ "text": text }))
    }

    fn end_text(&mut self, _: Option<&str>) -> String {
        String::new()
    }

    fn thinking(&mut self, text: &str) -> String {
        part(json!({ "text": text, "thought": true }))
    }

    fn call(&mut self, name: &str, input: &Value) -> String {
        part(json!({ "functionCall": { "name": name, "args": input }, "thoughtSignature": "c2lnbmVk" }))
    }

    fn end(&mut self, reply: &Reply) -> String {
        let reason = if reply.is_cut_at_length { "MAX_TOKENS" } else { "STOP" };
        let mut last = json!({ "candidates": [{ "finishReason": reason }] });
        if let Some((input, output)) = reply.usage() {
            last["usageMetadata"] = json!({ "promptTokenCount": input, "candidatesTokenCount": output });
        }
        data(last)
    }
}
