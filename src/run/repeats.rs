//! Noticing a model that makes the same calls, with the same results, over and over.

use crate::text::pattern;
use serde_json::Value;
use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

pub const NUDGE_AT: u32 = 8;
pub const FAIL_AT: u32 = 20;

#[derive(Default)]
pub struct Repeats {
    /// Each running call's name and arguments, by its id.
    running: HashMap<String, (String, Value)>,
    /// Every call so far, with its result.
    known: HashSet<u64>,
    /// In how many replies each was made since anything was new. A cycle of calls counts too.
    counts: HashMap<u64, u32>,
    in_this_reply: HashSet<u64>,
}

impl Repeats {
    pub fn next_reply(&mut self) {
        self.in_this_reply.clear();
    }

    pub fn forgive(&mut self) {
        self.counts.clear();
    }

    pub fn started(&mut self, id: String, tool: String, arguments: Value) {
        self.running.insert(id, (tool, arguments));
    }

    /// The call's tool, and how often it has now been made to no effect.
    pub fn ended(&mut self, id: &str, result: &Value) -> Option<(String, u32)> {
        let (tool, arguments) = self.running.remove(id)?;
        let key = BuildHasherDefault::<DefaultHasher>::default().hash_one((&tool, &arguments, result));
        if self.known.insert(key) || waits(&tool, &arguments) {
            self.forgive();
        }
        if !self.in_this_reply.insert(key) {
            return None;
        }
        let count = self.counts.entry(key).or_default();
        *count += 1;
        Some((tool, *count))
    }
}

/// Polling is no loop.
fn waits(tool: &str, arguments: &Value) -> bool {
    let command = arguments["command"].as_str().unwrap_or_default();
    pattern!(r"(?i)wait|sleep").is_match(tool) || pattern!(r"\bsleep\s+[0.]*[1-9$]").is_match(command)
}
