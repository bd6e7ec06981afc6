//! A history as messages of pi's session.

use crate::run::history::{Entry, Part};
use serde_json::{Value, json};

/// To pi, a provider that it does not know: it then converts these replies for whichever model reads them.
const SOURCE: &str = "history";

fn block(part: Part) -> Value {
    match part {
        Part::Text(text) => json!({ "type": "text", "text": text }),
        Part::Image { data, mime_type } => json!({ "type": "image", "data": data, "mimeType": mime_type }),
    }
}

fn message(entry: Entry) -> Value {
    match entry {
        Entry::User(text) => json!({ "role": "user", "content": [block(Part::Text(text))] }),
        Entry::Attached(part) => json!({ "role": "user", "content": [block(part)] }),
        Entry::Reply { text, calls, .. } => {
            let stop_reason = if calls.is_empty() { "stop" } else { "toolUse" };
            let said = (!text.is_empty()).then(|| block(Part::Text(text)));
            let calls = calls.into_iter().map(|call| json!({ "type": "toolCall", "id": call.id, "name": call.tool, "arguments": call.args }));
            let content: Vec<_> = said.into_iter().chain(calls).collect();
            let cost = json!({ "input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0, "total": 0 });
            let usage = json!({ "input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0, "totalTokens": 0, "cost": cost });
            json!({
                "role": "assistant", "content": content, "stopReason": stop_reason, "usage": usage,
                "api": SOURCE, "provider": SOURCE, "model": SOURCE,
            })
        }
        Entry::Result { call, tool, parts, is_error } => {
            let content: Vec<_> = parts.into_iter().map(block).collect();
            json!({ "role": "toolResult", "toolCallId": call, "toolName": tool, "content": content, "isError": is_error })
        }
    }
}

pub fn messages(entries: Vec<Entry>) -> Vec<Value> {
    let now = jiff::Timestamp::now().as_millisecond();
    let mut messages: Vec<Value> = vec![];
    for entry in entries {
        let mut message = message(entry);
        let open = messages.last_mut().filter(|last| last["role"] == "user" && message["role"] == "user");
        match open.and_then(|last| last["content"].as_array_mut()) {
            Some(content) => content.push(message["content"][0].take()),
            None => {
                message["timestamp"] = now.into();
                messages.push(message);
            }
        }
    }
    messages
}
