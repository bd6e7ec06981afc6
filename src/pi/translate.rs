//! pi's events as a run's.

use super::events::{self as wire, Delta, Message};
use crate::run::event::{Bill, Block, Event, Reply, StopReason};
use crate::run::usage::Usage;
use crate::text::duration;
use serde_json::Value;
use std::time::Duration;

/// `None` for an event that means nothing to a run.
pub fn for_run(event: wire::Event) -> Option<Event> {
    Some(match event {
        wire::Event::TurnStart => Event::Asked,
        wire::Event::MessageUpdate { delta: Delta::TextStart } => Event::TextStart,
        wire::Event::MessageUpdate { delta: Delta::TextDelta { delta } } => Event::Text(delta),
        wire::Event::MessageUpdate { delta: Delta::ThinkingDelta { delta } } => Event::Thinking(delta),
        wire::Event::MessageEnd { message: Message::Assistant(reply) } => Event::Replied(reply.into()),
        wire::Event::TurnEnd { message: Message::Assistant(reply) } => Event::ReplyRepeated(reply.into()),
        wire::Event::MessageEnd { message: Message::ToolResult(billed) }
        | wire::Event::EntryAppended { entry: billed } => Event::Billed(billed.into()),
        wire::Event::ToolExecutionStart { tool_call_id, tool_name, args } => {
            Event::ToolStarted { call: tool_call_id, tool: tool_name, args }
        }
        wire::Event::ToolExecutionEnd { tool_call_id, mut result } => {
            let content = result.get_mut("content").map(Value::take).unwrap_or_default();
            Event::ToolEnded { call: tool_call_id, content }
        }
        wire::Event::AutoRetryStart { attempt, max_attempts, delay_ms, error_message } => {
            let delay = duration(Duration::from_millis(delay_ms));
            Event::Notice(format!("retry {attempt} of {max_attempts} in {delay}: {error_message}"))
        }
        wire::Event::CompactionStart => Event::Notice("compacting the conversation".into()),
        wire::Event::CompactionEnd { result, will_retry, error_message } => {
            Event::Compacted { bill: result.unwrap_or_default().into(), will_retry, error: error_message }
        }
        wire::Event::ExtensionError { extension_path, error } => {
            Event::Notice(format!("extension {extension_path}: {error}"))
        }
        wire::Event::AgentSettled => Event::Settled,
        _ => return None,
    })
}

/// OpenAI's models put a text's phase in its signature.
fn is_commentary(signature: &str) -> bool {
    serde_json::from_str::<Value>(signature).is_ok_and(|signature| signature["phase"] == "commentary")
}

fn block(block: wire::Block) -> Option<Block> {
    Some(match block {
        wire::Block::Text { text, text_signature: Some(signature) } if is_commentary(&signature) => {
            Block::Commentary(text)
        }
        wire::Block::Text { text, .. } => Block::Text(text),
        wire::Block::Thinking { thinking } => Block::Thinking(thinking),
        wire::Block::ToolCall { id } => Block::Call(id),
        wire::Block::Other => return None,
    })
}

impl From<wire::Reply> for Reply {
    fn from(reply: wire::Reply) -> Self {
        Self {
            blocks: reply.content.into_iter().filter_map(block).collect(),
            model: format!("{}/{}", reply.provider, reply.model),
            usage: reply.usage.into(),
            stop_reason: match reply.stop_reason {
                wire::StopReason::Stop => StopReason::Stop,
                wire::StopReason::Length => StopReason::Length,
                wire::StopReason::ToolUse => StopReason::ToolUse,
                wire::StopReason::Aborted => StopReason::Aborted,
                wire::StopReason::Error => StopReason::Error,
            },
            error: reply.error_message,
        }
    }
}

impl From<wire::Billed> for Bill {
    fn from(wire::Billed { usage, provider, model }: wire::Billed) -> Self {
        let model = provider.zip(model).map(|(provider, model)| format!("{provider}/{model}"));
        Self { model, usage: usage.unwrap_or_default().into() }
    }
}

impl From<wire::Usage> for Usage {
    fn from(wire::Usage { input, output, cache_read, cache_write, dollars }: wire::Usage) -> Self {
        let usage = Self { input, output, cache_read, cache_write, dollars, ..Self::default() };
        Self { unpriced_tokens: if dollars > 0.0 { 0 } else { usage.tokens() }, ..usage }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn nonsense_in_a_usage_is_unknown_and_costs_no_reply() {
        for usage in [
            json!({"input": -5, "output": 1, "cost": {"total": 1}}),
            json!({"input": "many", "cost": {"total": null}}),
            json!({"input": 1e300, "cost": {"total": 1e294}}),
            json!({"input": 5, "output": 1.5, "cost": {"total": -6}}),
            json!(null),
        ] {
            let content = json!([{"type": "text", "text": "ok"}]);
            let message =
                json!({"role": "assistant", "content": content, "stopReason": "stop", "usage": usage});
            let event = serde_json::from_value(json!({"type": "message_end", "message": message})).unwrap();
            let Some(Event::Replied(reply)) = for_run(event) else { panic!("no reply with {usage}") };
            assert_eq!(reply.blocks, [Block::Text("ok".into())]);
            assert!(reply.usage.tokens() == 0 || reply.usage.cost() == "unknown", "{usage}");
        }
    }
}
