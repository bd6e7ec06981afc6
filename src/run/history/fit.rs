//! Making a history fit a model's context: old tool output goes first, and the user's words last.

use super::{Entry, Part};
use crate::text::{counted, thousands};
use serde_json::Value;

/// Fewer than most text has, so that an estimate errs on the safe side.
const BYTES_PER_TOKEN: usize = 3;
const IMAGE_TOKENS: usize = 1600;
const ENTRY_TOKENS: usize = 10;
/// Of a shortened output's two ends together.
const FEWEST_BYTES: usize = 400;
/// Room for the words that mark a cut.
const MARK_BYTES: usize = 90;
const IMAGE_MARK: &str = "[An image was left out to fit the context.]";
const GAP_MARK: &str = "[Earlier messages were left out here to fit the context.]";

#[derive(Debug, Default, PartialEq)]
pub struct Cut {
    outputs: usize,
    left_out: usize,
    messages: usize,
}

impl Cut {
    /// For the user.
    pub fn note(&self) -> Option<String> {
        let cuts = [
            (self.outputs, "tool output", "shortened"),
            (self.left_out, "early message", "left out"),
            (self.messages, "long message", "shortened"),
        ];
        let made = cuts.iter().filter(|(count, ..)| *count > 0);
        let made: Vec<_> =
            made.map(|(count, what, how)| format!("{} {how}", counted(*count, what))).collect();
        (!made.is_empty())
            .then(|| format!("the conversation was cut to fit the model's context: {}", made.join(", ")))
    }
}

pub fn tokens_of_text(text: &str) -> usize {
    text.len().div_ceil(BYTES_PER_TOKEN)
}

fn tokens_of_part(part: &Part) -> usize {
    match part {
        Part::Text(text) => tokens_of_text(text),
        Part::Image { .. } => IMAGE_TOKENS,
    }
}

fn tokens(entry: &Entry) -> usize {
    let content = match entry {
        Entry::User(text) => tokens_of_text(text),
        Entry::Attached(part) => tokens_of_part(part),
        Entry::Reply { text, calls, .. } => {
            let calls = calls.iter().map(|call| ENTRY_TOKENS + tokens_of_text(&call.args.to_string()));
            tokens_of_text(text) + calls.sum::<usize>()
        }
        Entry::Result { parts, .. } => parts.iter().map(tokens_of_part).sum(),
    };
    ENTRY_TOKENS + content
}

pub fn tokens_of(entries: &[Entry]) -> usize {
    entries.iter().map(tokens).sum()
}

/// Takes about `surplus` tokens out of the middle of `text`, or as many as it can spare.
fn shorten(text: &mut String, surplus: usize) {
    let kept = text.len().saturating_sub(surplus * BYTES_PER_TOKEN + MARK_BYTES).max(FEWEST_BYTES);
    if text.len() > kept + MARK_BYTES {
        let middle = text.floor_char_boundary(kept / 2)..text.ceil_char_boundary(text.len() - kept / 2);
        let mark =
            format!("\n[{} bytes were cut here to fit the context.]\n", thousands(middle.len() as u64));
        text.replace_range(middle, &mark);
    }
}

fn shorten_part(part: &mut Part, surplus: usize) {
    match part {
        Part::Text(text) => shorten(text, surplus),
        Part::Image { .. } => *part = Part::Text(IMAGE_MARK.into()),
    }
}

fn shorten_within(value: &mut Value, surplus: usize) {
    match value {
        Value::String(text) => shorten(text, surplus),
        Value::Array(items) => items.iter_mut().for_each(|item| shorten_within(item, surplus)),
        Value::Object(fields) => fields.values_mut().for_each(|field| shorten_within(field, surplus)),
        _ => {}
    }
}

/// What a call wrote to a file counts as output.
fn shorten_output(entry: &mut Entry, surplus: usize) {
    match entry {
        Entry::User(_) => {}
        Entry::Attached(part) => shorten_part(part, surplus),
        Entry::Reply { calls, .. } => {
            calls.iter_mut().for_each(|call| shorten_within(&mut call.args, surplus))
        }
        Entry::Result { parts, .. } => parts.iter_mut().for_each(|part| shorten_part(part, surplus)),
    }
}

fn shorten_words(entry: &mut Entry, surplus: usize) {
    if let Entry::User(text) | Entry::Reply { text, .. } = entry {
        shorten(text, surplus);
    }
}

fn surplus(entries: &[Entry], room: usize) -> usize {
    tokens_of(entries).saturating_sub(room)
}

/// Oldest first, until they fit. Returns how many it shortened.
fn shorten_each(entries: &mut [Entry], room: usize, shorten: fn(&mut Entry, usize)) -> usize {
    let mut surplus = surplus(entries, room);
    let mut count = 0;
    for entry in entries {
        if surplus == 0 {
            break;
        }
        let before = tokens(entry);
        shorten(entry, surplus);
        let saved = before.saturating_sub(tokens(entry));
        surplus = surplus.saturating_sub(saved);
        count += usize::from(saved > 0);
    }
    count
}

/// The first message sets the task, so it stays, and so does the last. Returns how many went.
fn leave_out(entries: &mut Vec<Entry>, room: usize) -> usize {
    let mut surplus = surplus(entries, room);
    let Some(last) = entries.iter().rposition(|entry| entry.words().is_some()).filter(|_| surplus > 0) else {
        return 0;
    };
    let gap = Entry::User(GAP_MARK.into());
    surplus += tokens(&gap);
    let first = entries.iter().position(|entry| matches!(entry, Entry::User(_)));
    let kept = first.filter(|first| *first < last && tokens(&entries[*first]) <= room / 4);
    let mut end = 0;
    while end < last && (surplus > 0 || entries[end].is_result()) {
        if kept != Some(end) {
            surplus = surplus.saturating_sub(tokens(&entries[end]));
        }
        end += 1;
    }
    let kept = kept.filter(|kept| *kept < end).map(|kept| entries[kept].clone());
    let count = end - usize::from(kept.is_some());
    if count > 0 {
        entries.splice(..end, kept.into_iter().chain([gap]));
    }
    count
}

pub fn fit(entries: &mut Vec<Entry>, room: usize) -> Cut {
    let outputs = shorten_each(entries, room, shorten_output);
    let left_out = leave_out(entries, room);
    let messages = shorten_each(entries, room, shorten_words);
    Cut { outputs, left_out, messages }
}
