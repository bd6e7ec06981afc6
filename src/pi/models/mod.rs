//! The models that pi can reach, and which of them a person means. pi's own `--model` guesses
//! silently, so it is never used.

mod claude;
mod name;
mod resolve;
mod suggest;
#[cfg(test)]
mod tests;

pub use claude::ClaudePrice;

use crate::run::options::Thinking;
use anyhow::{Context, Result, ensure};
use serde::Deserialize;

/// A model that pi has credentials for.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Model {
    pub provider: String,
    pub id: String,
    pub name: String,
    pub context_window: u64,
    /// Dollars per million tokens; zero or less where pi knows no price.
    pub input_price: f64,
    pub output_price: f64,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Catalog {
    pub models: Vec<Model>,
    /// The default that pi's settings name.
    pub configured: Option<String>,
    /// The models that `enabledModels` names, in its order.
    pub enabled: Vec<String>,
    /// The model that pi picked at its start.
    pub current: Option<String>,
    /// pi's default for each provider that it knows, with credentials or without.
    pub recommended: Vec<String>,
    /// Providers that were set up in pi, as against those that only a variable enables.
    pub logged_in: Vec<String>,
    pub subscriptions: Vec<String>,
    /// Of all Claude models that pi knows, with credentials or without.
    pub claude_prices: Vec<ClaudePrice>,
}

impl Model {
    pub fn full_name(&self) -> String {
        format!("{}/{}", self.provider, self.id)
    }

    fn is(&self, full_name: &str) -> bool {
        full_name.strip_prefix(&self.provider).and_then(|rest| rest.strip_prefix('/')) == Some(&self.id)
    }

    pub fn mentions(&self, search: &str) -> bool {
        let known = name::words(&format!("{} {}", self.full_name(), self.name)).concat();
        name::words(search).iter().all(|word| known.contains(word))
    }

    /// In and out.
    pub fn prices(&self) -> Option<(f64, f64)> {
        let is_known =
            self.input_price.min(self.output_price) >= 0.0 && self.input_price + self.output_price > 0.0;
        is_known.then_some((self.input_price, self.output_price))
    }

    fn is_claude(&self) -> bool {
        self.provider == "anthropic" || self.id.to_lowercase().contains("claude")
    }

    /// Claude itself, or any model of a cloud that Claude Code can be set to use.
    fn is_claude_codes(&self) -> bool {
        self.is_claude() || ["amazon-bedrock", "google-vertex"].contains(&self.provider.as_str())
    }
}

impl Catalog {
    pub fn ensure_any(&self) -> Result<()> {
        ensure!(
            !self.models.is_empty(),
            "pi has credentials for no model. Run `pi auth login <provider>`, then try again."
        );
        Ok(())
    }

    /// The asked model, or the default when none is asked.
    pub fn choose(&self, asked: Option<&str>) -> Result<&Model> {
        self.ensure_any()?;
        match asked.map(str::trim) {
            None => self.default_model(),
            Some(asked) => match self.models.iter().find(|model| model.is(asked)) {
                Some(model) => Ok(model),
                None => self.resolve(Thinking::split_off(asked).0.trim()),
            },
        }
    }

    pub fn is_subscription(&self, model: &Model) -> bool {
        self.subscriptions.contains(&model.provider)
    }

    /// For a million tokens in and out.
    pub fn price(&self, model: &Model) -> String {
        match model.prices() {
            _ if self.is_subscription(model) => "subscription".into(),
            Some((input, output)) => format!("${input} / ${output}"),
            None => "unknown".into(),
        }
    }

    /// For where no heading says that it is a price.
    pub fn price_in_words(&self, model: &Model) -> String {
        self.price(model).replace("unknown", "price unknown")
    }

    /// A variable that reaches Claude is there for Claude Code.
    fn is_eligible(&self, model: &Model) -> bool {
        self.is_logged_in(model) || !model.is_claude_codes()
    }

    fn is_logged_in(&self, model: &Model) -> bool {
        self.logged_in.contains(&model.provider)
    }

    fn is_recommended(&self, model: &Model) -> bool {
        self.recommended.iter().any(|name| model.is(name))
    }

    fn is_configured(&self, model: &Model) -> bool {
        self.configured.as_ref().is_some_and(|name| model.is(name) || model.id == *name)
    }

    /// Where a model stands among those that the user chose in pi. As there, `enabledModels` rules
    /// out a default that it does not name.
    fn place_in_settings(&self, model: &Model) -> Option<usize> {
        let enabled = self.enabled.iter().position(|name| model.is(name));
        let is_default = self.is_configured(model) && (enabled.is_some() || self.enabled.is_empty());
        if is_default { Some(0) } else { enabled.map(|place| place + 1) }
    }

    fn default_model(&self) -> Result<&Model> {
        let chosen = self.models.iter().filter_map(|model| Some((self.place_in_settings(model)?, model)));
        if let Some((_, model)) = chosen.min_by_key(|(place, _)| *place) {
            return Ok(model);
        }
        if let Some(default) = &self.configured {
            anyhow::bail!(
                "pi's default model {default} is unknown or has no credentials. Log in to its provider, or {}",
                self.nearest(default)
            );
        }
        let eligible = self.models.iter().filter(|model| self.is_eligible(model));
        let is_current = |model: &Model| self.current.as_ref().is_some_and(|name| model.is(name));
        let best = eligible.min_by_key(|model| {
            (!self.is_logged_in(model), model.is_claude(), !is_current(model), !self.is_recommended(model))
        });
        best.context(
            "pi has no login of its own, only the credentials for Claude in the environment. Run \
             `pi auth login <provider>`, or name the model that you want.",
        )
    }
}
