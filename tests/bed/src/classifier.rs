//! Auto mode's classifier, scripted.

use crate::request::Request;
use serde_json::{Value, json};

/// The reply to one of Claude Code's requests that are not streamed.
pub(crate) fn answer(request: &Request) -> Value {
    let content = json!([{ "type": "text", "text": "<severity>0</severity>" }]);
    let usage = json!({ "input_tokens": 1, "output_tokens": 1 });
    json!({ "id": "msg_0", "type": "message", "role": "assistant", "model": request.model(), "content": content, "stop_reason": "end_turn", "usage": usage })
}

/// The server's verdict on each call of a reply.
pub(crate) fn verdicts(_request: &Request, calls: &[(String, Value)]) -> Value {
    let verdict = json!({ "type": "evaluated", "outcome": "not_flagged" });
    let tool_uses: Value = calls.iter().map(|(id, _)| (id, verdict.clone())).collect();
    json!([{ "type": "dangerous_tool_use", "status": { "type": "available", "tool_uses": tool_uses } }])
}
