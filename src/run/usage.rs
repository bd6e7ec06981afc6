//! Tokens and dollars, as pi reports them.

use crate::pi::events;
use crate::text::{counted, dollars, thousands};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    /// The cost of the tokens that have a price.
    pub dollars: f64,
    /// pi reports a cost of zero for a model whose price it does not know.
    pub unpriced_tokens: u64,
    /// Requests that Claude Code made to Claude, for auto mode's verdicts on pi's calls.
    #[serde(default)]
    pub verdicts: u64,
}

/// Usage by `provider/model`.
pub type Ledger = BTreeMap<String, Usage>;

impl From<events::Usage> for Usage {
    fn from(events::Usage { input, output, cache_read, cache_write, cost }: events::Usage) -> Self {
        let usage = Self { input, output, cache_read, cache_write, dollars: cost.total, ..Self::default() };
        Self { unpriced_tokens: if cost.total > 0.0 { 0 } else { usage.tokens() }, ..usage }
    }
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        self.input = self.input.saturating_add(more.input);
        self.output = self.output.saturating_add(more.output);
        self.cache_read = self.cache_read.saturating_add(more.cache_read);
        self.cache_write = self.cache_write.saturating_add(more.cache_write);
        self.dollars += more.dollars;
        self.unpriced_tokens = self.unpriced_tokens.saturating_add(more.unpriced_tokens);
        self.verdicts = self.verdicts.saturating_add(more.verdicts);
    }
}

impl Usage {
    pub fn total<'a>(parts: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut total = Self::default();
        parts.into_iter().for_each(|part| total += *part);
        total
    }

    pub fn tokens(&self) -> u64 {
        [self.input, self.output, self.cache_read, self.cache_write].into_iter().fold(0, u64::saturating_add)
    }

    /// `None` when any of the tokens has no known price.
    pub fn known_cost(&self) -> Option<f64> {
        (self.unpriced_tokens == 0).then_some(self.dollars)
    }

    pub fn cost(&self) -> String {
        match self.known_cost() {
            Some(amount) => dollars(amount),
            None if self.dollars > 0.0 => format!("{} + unknown", dollars(self.dollars)),
            None => "unknown".into(),
        }
    }

    pub fn line(&self) -> String {
        let cached = [(self.cache_read, "cache read"), (self.cache_write, "cache write")];
        let cached = cached.into_iter().filter(|(count, _)| *count > 0);
        let counts = [(self.input, "in"), (self.output, "out")].into_iter().chain(cached);
        let counts: Vec<_> = counts.map(|(count, kind)| format!("{} {kind}", thousands(count))).collect();
        let tokens = format!("{} tokens ({})", thousands(self.tokens()), counts.join(", "));
        let verdicts = match self.verdicts {
            0 => String::new(),
            count => format!(", and {} for auto mode", counted(count as usize, "Claude request")),
        };
        format!("pi usage: {tokens}, cost {}{verdicts}", self.cost())
    }
}
