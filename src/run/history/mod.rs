//! A conversation that was held elsewhere, for a run to read before its task.

mod fit;

pub use fit::{Cut, fit, tokens_of, tokens_of_text};

use crate::os::storage::stable_name;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Debug, PartialEq)]
pub enum Entry {
    /// The user's own words, or a summary of earlier ones.
    User(String),
    /// What came beside them: a file, an image, a hook's words, a background task's result.
    Attached(Part),
    /// Each of its calls has a result among the entries that follow at once.
    Reply {
        text: String,
        calls: Vec<Call>,
        is_pis: bool,
    },
    Result {
        call: String,
        tool: String,
        parts: Vec<Part>,
        is_error: bool,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Part {
    Text(String),
    Image { data: String, mime_type: String },
}

/// In the terms of pi's tools, where pi has such a tool.
#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub id: String,
    pub tool: String,
    pub args: Value,
}

pub struct History {
    pub entries: Vec<Entry>,
    /// How many of them pi's session holds already.
    pub known: usize,
    /// To be stored once pi has the rest.
    pub mark: Mark,
    /// The tokens of the task and the brief, which must fit too.
    pub reserved: usize,
}

/// How far a conversation has been told. It counts only what was said, since the host moves and
/// shortens the rest.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    said: usize,
    digest: String,
}

impl Entry {
    fn words(&self) -> Option<&str> {
        match self {
            Self::User(text) | Self::Reply { text, .. } => Some(text.trim()),
            Self::Attached(_) | Self::Result { .. } => None,
        }
    }

    fn is_result(&self) -> bool {
        matches!(self, Self::Result { .. })
    }
}

impl Mark {
    pub fn after(entries: &[Entry]) -> Self {
        let said: Vec<_> = entries.iter().filter_map(Entry::words).collect();
        Self { said: said.len(), digest: stable_name(said.join("\0")) }
    }

    /// How many of `entries` had been told. `None` if they now begin otherwise, as after a compaction or a rewind.
    pub fn position(&self, entries: &[Entry]) -> Option<usize> {
        let mut said = entries.iter().enumerate().filter(|(_, entry)| entry.words().is_some());
        let (last, _) = said.nth(self.said.checked_sub(1)?)?;
        let results = entries[last + 1..].iter().take_while(|entry| entry.is_result()).count();
        (Self::after(&entries[..=last]) == *self).then_some(last + 1 + results)
    }
}

/// How many of `entries` are the turn that pi itself went on to take. Its session has that at first hand.
pub fn own_turn(entries: &[Entry]) -> usize {
    let mut length = 0;
    let mut has_user_spoken = false;
    for (index, entry) in entries.iter().enumerate() {
        match entry {
            Entry::User(_) => has_user_spoken = true,
            Entry::Attached(_) => {}
            Entry::Result { .. } => length = index + 1,
            Entry::Reply { calls, is_pis: true, .. } if !calls.is_empty() => length = index + 1,
            // A reply that failed or was stopped bears no signature.
            Entry::Reply { calls, is_pis, .. } if calls.is_empty() && (*is_pis || !has_user_spoken) => {
                return index + 1;
            }
            Entry::Reply { .. } => break,
        }
    }
    length
}

impl History {
    /// What pi has not been told, cut to what a context of this many tokens has room for.
    pub fn untold(mut self, context_window: usize) -> (Vec<Entry>, Cut) {
        let mut untold = self.entries.split_off(self.known);
        // pi compacts its own session before that fills the context.
        let held = tokens_of(&self.entries).min(context_window / 2);
        let room = (context_window / 4 * 3).saturating_sub(held + self.reserved).max(context_window / 8);
        let cut = fit(&mut untold, room);
        (untold, cut)
    }
}
