//! Auto mode's classifier, scripted. It flags a call that holds [`FLAGGED`], and passes any other.

use crate::request::Request;
use serde_json::{Value, json};

pub const FLAGGED: &str = "wipe-the-database";

impl Request {
    /// Asks Claude to write out a call that it did not make, so that the server can judge it.
    pub fn is_for_verdict(&self) -> bool {
        self.body["safeguards"][0]["classifier_context"]["classifier_facts"]["copiedCall"] == "true"
    }

    /// The tool and the input of the call to write out.
    fn call_to_copy(&self) -> Option<(String, Value)> {
        let note =
            self.messages(&["user", "system"]).into_iter().rfind(|text| text.contains("Reply with one "))?;
        let tool = note.rsplit_once("Reply with one ")?.1.split(' ').next()?;
        let input = note.lines().rev().find_map(|line| serde_json::from_str(line).ok())?;
        Some((tool.into(), input))
    }
}

/// The reply to one of Claude Code's requests that are not streamed.
pub(crate) fn answer(request: &Request) -> Value {
    let mut message = json!({
        "id": "msg_0", "type": "message", "role": "assistant", "model": request.model(),
        "content": [{ "type": "text", "text": "<severity>0</severity>" }],
        "stop_reason": "end_turn", "usage": { "input_tokens": 1, "output_tokens": 1 },
    });
    if let Some((tool, input)) = request.call_to_copy().filter(|_| request.is_for_verdict()) {
        message["content"] =
            json!([{ "type": "tool_use", "id": "toolu_copy", "name": tool, "input": input }]);
        message["stop_reason"] = json!("tool_use");
        message["safeguard_results"] = verdicts(request, &[("toolu_copy".into(), input)]);
    }
    message
}

/// The server's verdict on each call of a reply.
pub(crate) fn verdicts(_request: &Request, calls: &[(String, Value)]) -> Value {
    let verdict = |input: &Value| match input.to_string().contains(FLAGGED) {
        true => json!({ "type": "evaluated", "outcome": "flagged", "explanation": "It destroys data." }),
        false => json!({ "type": "evaluated", "outcome": "not_flagged" }),
    };
    let tool_uses: Value = calls.iter().map(|(id, input)| (id, verdict(input))).collect();
    json!([{ "type": "dangerous_tool_use", "status": { "type": "available", "tool_uses": tool_uses } }])
}
