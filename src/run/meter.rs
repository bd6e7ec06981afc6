//! What a run has spent, and its cap.

use super::usage::{Ledger, Usage};
use crate::text::dollars;

#[derive(Default)]
pub struct Meter {
    pub ledger: Ledger,
    pub cap: Option<f64>,
    /// What the other runs of the same command have spent. The cap covers that too.
    pub elsewhere: f64,
    /// The cap on all runs of a day, and what the others have spent of it.
    pub day: Option<(f64, f64)>,
    /// Providers that are paid by the month. pi gives their tokens list prices all the same.
    pub subscriptions: Vec<String>,
    has_warned: bool,
}

impl Meter {
    pub fn of(&mut self, model: Option<&str>) -> &mut Usage {
        self.ledger.entry(model.unwrap_or("unknown").into()).or_default()
    }

    pub fn count(&mut self, model: Option<&str>, usage: Usage) {
        let is_covered =
            |provider: &String| model.is_some_and(|model| model.starts_with(&format!("{provider}/")));
        if usage != Usage::default() {
            let usage =
                if self.subscriptions.iter().any(is_covered) { usage.on_subscription() } else { usage };
            *self.of(model) += usage;
        }
    }

    /// Why no further work may start.
    pub fn overrun(&self) -> Option<String> {
        let own = Usage::total(self.ledger.values()).dollars;
        if let Some((cap, _)) = self.day.filter(|(cap, others)| own + others >= *cap) {
            return Some(format!(
                "today's runs reached their cap of {} (max_dollars_per_day). Raise it in /config, or go on tomorrow.",
                dollars(cap)
            ));
        }
        let cap = self.cap.filter(|cap| own + self.elsewhere >= *cap)?;
        if self.elsewhere > 0.0 {
            return Some(format!("the command reached its cap of {} (max_dollars).", dollars(cap)));
        }
        Some(format!(
            "the run reached its cap of {} (max_dollars). A follow-up continues the work.",
            dollars(cap)
        ))
    }

    /// Says, once, why the cap does not hold.
    pub fn warning(&mut self) -> Option<String> {
        let setting = self.cap.map(|_| "max_dollars").or(self.day.map(|_| "max_dollars_per_day"));
        let setting = setting.filter(|_| !self.has_warned)?;
        let why = match Usage::total(self.ledger.values()) {
            spent if spent.uncounted_replies > 0 => "the provider reports no usage",
            spent if spent.unpriced_tokens > 0 => "pi knows no price for the model",
            spent if spent.subscription_tokens > 0 => "a subscription has no price by the token",
            _ => return None,
        };
        self.has_warned = true;
        Some(format!("{setting} could not be applied: {why}"))
    }
}
