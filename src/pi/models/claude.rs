//! What tokens would cost on Claude, by pi's list of prices.

use super::Catalog;
use crate::run::usage::Usage;
use serde::Deserialize;

/// Dollars per million tokens.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ClaudePrice {
    pub id: String,
    input: f64,
    output: f64,
    cache_read: f64,
    cache_write: f64,
}

impl ClaudePrice {
    pub fn of(&self, usage: &Usage) -> f64 {
        let parts = [
            (usage.input, self.input),
            (usage.output, self.output),
            (usage.cache_read, self.cache_read),
            (usage.cache_write, self.cache_write),
        ];
        parts.into_iter().map(|(tokens, price)| tokens as f64 * price / 1e6).sum()
    }
}

impl Catalog {
    /// For a model as Claude Code or a cloud names it. One that is newer than pi gets its family's latest price.
    pub fn claude_price(&self, model: &str) -> Option<&ClaudePrice> {
        let named = self.claude_prices.iter().filter(|price| model.contains(&price.id));
        let is_kin =
            |price: &&ClaudePrice| price.id.split('-').nth(1).is_some_and(|family| model.contains(family));
        let latest_kin = || self.claude_prices.iter().filter(is_kin).max_by_key(|price| &price.id);
        named.max_by_key(|price| price.id.len()).or_else(latest_kin)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sessions_model_is_found_under_any_of_its_names() {
        let price = |id: &str| ClaudePrice { id: id.into(), ..ClaudePrice::default() };
        let claude_prices = ["claude-opus-5", "claude-opus-5-5", "claude-sonnet-5"].map(price).into();
        let catalog = Catalog { claude_prices, ..Catalog::default() };
        for (model, id) in [
            ("claude-opus-5[1m]", Some("claude-opus-5")),
            ("us.anthropic.claude-opus-5-5-v1:0", Some("claude-opus-5-5")),
            ("claude-opus-7", Some("claude-opus-5-5")),
            ("pi/default", None),
        ] {
            assert_eq!(catalog.claude_price(model).map(|price| price.id.as_str()), id, "{model}");
        }
    }
}
