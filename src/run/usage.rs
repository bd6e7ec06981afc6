//! Tokens and dollars, as pi reports them.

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
    /// Tokens that a subscription covers.
    #[serde(default)]
    pub subscription_tokens: u64,
    /// Replies for which the provider reported no usage.
    #[serde(default)]
    pub uncounted_replies: u64,
    /// How often a reply was no answer, and the model was asked again.
    #[serde(default)]
    pub second_asks: u64,
}

/// Usage by `provider/model`.
pub type Ledger = BTreeMap<String, Usage>;

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        self.input = self.input.saturating_add(more.input);
        self.output = self.output.saturating_add(more.output);
        self.cache_read = self.cache_read.saturating_add(more.cache_read);
        self.cache_write = self.cache_write.saturating_add(more.cache_write);
        self.dollars += more.dollars;
        self.unpriced_tokens = self.unpriced_tokens.saturating_add(more.unpriced_tokens);
        self.verdicts = self.verdicts.saturating_add(more.verdicts);
        self.subscription_tokens = self.subscription_tokens.saturating_add(more.subscription_tokens);
        self.uncounted_replies = self.uncounted_replies.saturating_add(more.uncounted_replies);
        self.second_asks = self.second_asks.saturating_add(more.second_asks);
    }
}

impl Usage {
    pub fn total<'a>(parts: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut total = Self::default();
        for part in parts {
            total += *part;
        }
        total
    }

    pub fn tokens(&self) -> u64 {
        [self.input, self.output, self.cache_read, self.cache_write].into_iter().fold(0, u64::saturating_add)
    }

    pub(super) fn on_subscription(self) -> Self {
        Self { dollars: 0.0, unpriced_tokens: 0, subscription_tokens: self.tokens(), ..self }
    }

    /// `None` when any of the tokens has no known price, or was not counted.
    pub fn known_cost(&self) -> Option<f64> {
        (self.unpriced_tokens == 0 && self.uncounted_replies == 0).then_some(self.dollars)
    }

    pub fn cost(&self) -> String {
        let mut parts = vec![];
        if self.subscription_tokens > 0 {
            parts.push("subscription".to_owned());
        }
        if self.known_cost().is_none() {
            parts.push("unknown".to_owned());
        }
        if self.dollars > 0.0 || parts.is_empty() {
            parts.insert(0, dollars(self.dollars));
        }
        parts.join(" + ")
    }

    fn token_counts(&self) -> String {
        let cached = [(self.cache_read, "cache read"), (self.cache_write, "cache write")];
        let cached = cached.into_iter().filter(|(count, _)| *count > 0);
        let counts = [(self.input, "in"), (self.output, "out")].into_iter().chain(cached);
        let counts: Vec<_> = counts.map(|(count, kind)| format!("{} {kind}", thousands(count))).collect();
        let tokens = format!("{} tokens ({})", thousands(self.tokens()), counts.join(", "));
        match (self.uncounted_replies, self.tokens()) {
            (0, _) => tokens,
            (_, 0) => "tokens unknown".into(),
            _ => format!("at least {tokens}"),
        }
    }

    pub fn line(&self) -> String {
        let mut line = format!("pi usage: {}, cost {}", self.token_counts(), self.cost());
        if self.second_asks > 0 {
            line += &format!(", with {}", counted(self.second_asks as usize, "second ask"));
        }
        if self.verdicts > 0 {
            line += &format!(", and {} for auto mode", counted(self.verdicts as usize, "Claude request"));
        }
        line
    }
}
