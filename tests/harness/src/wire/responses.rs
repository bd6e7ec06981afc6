//! OpenAI's responses.

use super::{Encoder, call_id, event};
use crate::script::Reply;
use serde_json::{Value, json};

#[derive(Default)]
pub struct Items {
    done: Vec<Value>,
    /// The text of the message that is open.
    message: Option<String>,
}

impl Items {
    fn about_item(&self, kind: &str, field: &str, value: Value) -> String {
        event(json!({ "type": format!("response.{kind}"), "output_index": self.done.len(), field: value }))
    }

    fn message(&self, text: &str, phase: Option<&str>) -> Value {
        let content = json!([{ "type": "output_text", "text": text }]);
        json!({ "type": "message", "id": format!("msg_{}", self.done.len()), "role": "assistant", "phase": phase, "content": content })
    }

    fn finish(&mut self, item: Value) -> String {
        let done = self.about_item("output_item.done", "item", item.clone());
        self.done.push(item);
        done
    }
}

impl Encoder for Items {
    fn start(&mut self) -> String {
        event(json!({ "type": "response.created", "response": { "id": "resp_0" } }))
    }

    fn text(&mut self, text: &str) -> String {
        let start = match self.message {
            None => self.about_item("output_item.added", "item", self.message("", None)),
            Some(_) => String::new(),
        };
        self.message.get_or_insert_default().push_str(text);
        start + &self.about_item("output_text.delta", "delta", text.into())
    }

    fn end_text(&mut self, phase: Option<&str>) -> String {
        self.message.take().map(|text| self.finish(self.message(&text, phase))).unwrap_or_default()
    }

    fn thinking(&mut self, text: &str) -> String {
        let summary = json!([{ "type": "summary_text", "text": text }]);
        let item =
            json!({ "type": "reasoning", "id": "rs_0", "summary": summary, "encrypted_content": "signed" });
        self.end_text(None)
            + &self.about_item("output_item.added", "item", item.clone())
            + &self.about_item("reasoning_summary_text.delta", "delta", text.into())
            + &self.finish(item)
    }

    fn call(&mut self, name: &str, input: &Value) -> String {
        let id = call_id();
        let item = json!({ "type": "function_call", "id": format!("fc_{id}"), "call_id": id, "name": name, "arguments": input.to_string() });
        self.end_text(None) + &self.about_item("output_item.added", "item", item.clone()) + &self.finish(item)
    }

    fn end(&mut self, reply: &Reply) -> String {
        let closed = self.end_text(None);
        let status = if reply.is_cut_at_length { "incomplete" } else { "completed" };
        let usage =
            reply.usage().map(|(input, output)| json!({ "input_tokens": input, "output_tokens": output }));
        let details = reply.is_cut_at_length.then(|| json!({ "reason": "max_output_tokens" }));
        let response = json!({ "id": "resp_0", "status": status, "incomplete_details": details, "output": self.done, "usage": usage });
        closed + &event(json!({ "type": format!("response.{status}"), "response": response }))
    }
}
