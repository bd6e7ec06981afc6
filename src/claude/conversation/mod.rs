//! Claude Code's conversation as a history for pi.

mod calls;
#[cfg(test)]
mod tests;

use super::calls::CALL_PREFIX;
use super::host::Host;
use super::messages::without_reminder;
use super::protocol::{Block, Message, Role, ToolResult, action};
use super::reminders::{self, Kind};
use crate::run::brief::Brief;
use crate::run::history::{Call, Entry, History, Mark, Part, own_turn, tokens_of_text};
use crate::run::outcome::signed_answer;
use anyhow::{Context, Result};
use std::collections::HashMap;

/// Claude Code gives a plugin no more than the newest 4,096, from a user's message on.
const NEARLY_ALL_THAT_IS_GIVEN: usize = 4000;
const OLDER_MESSAGES: &str =
    "[The conversation may have older messages, which Claude Code does not give out.]";
const HANDOVER: &str =
    "[The replies above are Claude's. You are another model, and what follows is for you.]";
const DOCUMENT: &str = "[A document was left out here.]";
/// pi's tools take about this many tokens to describe, with its own prompt.
const PROMPT_TOKENS: usize = 3000;

#[derive(Default)]
pub struct Converted {
    pub entries: Vec<Entry>,
    /// The latest of the project's instruction files, as Claude Code quotes them.
    pub instructions: Option<String>,
}

/// The conversation of this agent, or the main one.
pub async fn read(agent: Option<String>, host: &Host) -> Result<Converted> {
    let messages = host.act(action::Conversation { agent }).await.context("cannot read the conversation")?;
    Ok(tokio::task::spawn_blocking(|| convert(messages)).await?)
}

pub fn convert(messages: Vec<Message>) -> Converted {
    let mut converted = Converted::default();
    if messages.len() >= NEARLY_ALL_THAT_IS_GIVEN {
        converted.entries.push(Entry::Attached(Part::Text(OLDER_MESSAGES.into())));
    }
    let mut messages = messages.into_iter().peekable();
    while let Some(message) = messages.next() {
        match message.role {
            Role::User => converted.add_user(message.content),
            Role::Assistant => {
                let next = messages.next_if(|next| next.role == Role::User);
                converted.add_exchange(message.content, next.map(|next| next.content).unwrap_or_default());
            }
        }
    }
    converted
}

fn part(block: Block) -> Option<Part> {
    match block {
        Block::Text { text } if !text.trim().is_empty() => Some(Part::Text(text)),
        Block::Image { source } if !source.data.is_empty() => {
            Some(Part::Image { data: source.data, mime_type: source.media_type })
        }
        Block::Document => Some(Part::Text(DOCUMENT.into())),
        Block::ToolReference { tool_name } => Some(Part::Text(tool_name)),
        _ => None,
    }
}

/// A model that reads its earlier usage lines and notices starts to write its own.
fn without_our_words(text: &str) -> String {
    let text = signed_answer(text).unwrap_or(text);
    let is_notice = |line: &&str| line.starts_with("[pi: ") && line.trim_end().ends_with(']');
    text.split_inclusive('\n').filter(|line| !is_notice(line)).collect::<String>().trim().into()
}

impl Converted {
    fn add_user(&mut self, blocks: Vec<Block>) {
        for part in blocks.into_iter().filter_map(part) {
            let Part::Text(text) = part else {
                self.entries.push(Entry::Attached(part));
                continue;
            };
            match reminders::kind(&text) {
                None => self.entries.push(Entry::User(text)),
                Some(Kind::Instructions) => self.instructions = Some(without_reminder(&text).into()),
                Some(Kind::AboutTheWork) => {
                    self.entries.push(Entry::Attached(Part::Text(without_reminder(&text).into())))
                }
                Some(Kind::AboutClaudeCode) => {}
            }
        }
    }

    /// A reply and the message after it. No provider takes a call without its result, or the reverse.
    fn add_exchange(&mut self, reply: Vec<Block>, next: Vec<Block>) {
        let mut results: HashMap<String, ToolResult> = HashMap::new();
        let mut rest = vec![];
        for block in next {
            match block {
                Block::ToolResult(result) => drop(results.insert(result.tool_use_id.clone(), result)),
                other => rest.push(other),
            }
        }
        let mut texts = vec![];
        let mut answered = vec![];
        let mut is_pis = false;
        for block in reply {
            match block {
                Block::Text { text } => {
                    is_pis |= signed_answer(&text).is_some();
                    texts.push(without_our_words(&text));
                }
                Block::ToolUse { id, name, input } => {
                    is_pis |= id.starts_with(CALL_PREFIX);
                    let result = results.remove(&id);
                    answered.extend(calls::in_pis_terms(id, name, input).zip(result));
                }
                _ => {}
            }
        }
        self.add_reply(texts, answered, is_pis);
        self.add_user(rest);
    }

    fn add_reply(&mut self, mut texts: Vec<String>, answered: Vec<(Call, ToolResult)>, is_pis: bool) {
        // One reply of pi's can span several steps.
        let is_unfinished =
            |entry: &mut Entry| matches!(entry, Entry::Reply { calls, is_pis: true, .. } if calls.is_empty());
        if let Some(Entry::Reply { text, .. }) = self.entries.pop_if(|entry| is_pis && is_unfinished(entry)) {
            texts.insert(0, text);
        }
        texts.retain(|text| !text.is_empty());
        if texts.is_empty() && answered.is_empty() {
            return;
        }
        let calls = answered.iter().map(|(call, _)| call.clone()).collect();
        self.entries.push(Entry::Reply { text: texts.join("\n\n"), calls, is_pis });
        for (call, result) in answered {
            let parts = result.content.into_iter().filter_map(part).collect();
            self.entries.push(Entry::Result {
                call: call.id,
                tool: call.tool,
                parts,
                is_error: result.is_error,
            });
        }
    }

    /// How many entries a pi holds that was told up to `mark`, and then took a turn in this very conversation.
    pub fn known_after_own_turn(&self, mark: &Mark) -> Option<usize> {
        let told = mark.position(&self.entries)?;
        Some(told + own_turn(&self.entries[told..]))
    }

    pub fn into_history(mut self, known: usize, mark: Mark, task: &str, brief: &Brief) -> History {
        let known = known.min(self.entries.len());
        if self.entries[known..].iter().any(|entry| matches!(entry, Entry::Reply { is_pis: false, .. })) {
            self.entries.push(Entry::User(HANDOVER.into()));
        }
        let briefing: usize = brief.sections.values().map(|section| tokens_of_text(section)).sum();
        History {
            entries: self.entries,
            known,
            mark,
            reserved: PROMPT_TOKENS + briefing + tokens_of_text(task),
        }
    }
}
