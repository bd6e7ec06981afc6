//! The plugin's `userConfig`. The settings of a single run are also the terminal's flags.

use crate::os::environment::Environment;
use crate::run::options::{Options, Thinking};
use crate::text::comma_list;
use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::Deserialize;
use std::time::Duration;

const WATCHDOG_MINUTES: f64 = 10.0;
const KEEP_DAYS: f64 = 30.0;

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Settings {
    #[serde(flatten)]
    pub run: RunSettings,
    pub model: String,
    pub thinking: String,
    pub routes: String,
    pub routes_above_percent: f64,
    pub scout_model: String,
    pub planner_model: String,
    pub reviewer_model: String,
    pub debugger_model: String,
    idle_minutes: Option<f64>,
    max_idle: Option<f64>,
    pub review_gate: bool,
    takeover: String,
    pub takeover_model: String,
    /// Absent, it is on.
    pub auto_mode_verdicts: Option<bool>,
}

#[derive(Clone, Default, Deserialize, clap::Args)]
#[serde(default)]
#[command(next_help_heading = "Limits")]
pub struct RunSettings {
    /// Models that take over, in order, after a provider failure [env: PI_PLUGIN_FALLBACK_MODELS]
    #[arg(long, value_name = "A,B")]
    fallback_models: Option<String>,
    /// End a run whose provider stays silent this long; 0 for never [default: 10]
    #[arg(long, value_name = "N", value_parser = amount)]
    watchdog_minutes: Option<f64>,
    /// End a run after this long
    #[arg(long, value_name = "N", value_parser = amount)]
    max_minutes: Option<f64>,
    /// End the command once its runs together have cost this much
    #[arg(long, value_name = "N", value_parser = amount)]
    max_dollars: Option<f64>,
    /// Start no work once all of today's runs together have cost this much
    #[arg(long, value_name = "N", value_parser = amount)]
    max_dollars_per_day: Option<f64>,
    /// Keep the run's record this long; 0 for ever [default: 30]
    #[arg(long, value_name = "N", value_parser = amount)]
    keep_days: Option<f64>,
}

/// What happens when Claude reaches a limit.
#[derive(Clone, Copy, PartialEq)]
pub enum OnLimit {
    Ask,
    Auto,
    Off,
}

fn amount(text: &str) -> Result<f64, String> {
    let number = text.trim().trim_start_matches('$').parse::<f64>().ok();
    number.filter(|n| n.is_finite() && *n >= 0.0).ok_or_else(|| "expected a number, 0 or more".into())
}

/// Zero stands for no limit.
fn minutes(count: f64) -> Option<Duration> {
    const CENTURY: f64 = 100.0 * 365.0 * 24.0 * 60.0;
    (count > 0.0).then(|| Duration::from_secs_f64(count.min(CENTURY) * 60.0))
}

pub fn non_blank(text: &str) -> Option<String> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}

impl Settings {
    /// The model and thinking level of a task that names neither.
    pub fn defaults(&self) -> Result<Options> {
        let thinking = non_blank(&self.thinking).filter(|level| level != "default");
        let thinking = thinking.map(|level| level.parse::<Thinking>()).transpose();
        let thinking = thinking.context("the plugin's thinking setting is wrong")?;
        Ok(Options { model: non_blank(&self.model), thinking, read_only: false })
    }

    pub fn on_limit(&self) -> OnLimit {
        match self.takeover.trim().to_lowercase().as_str() {
            "auto" => OnLimit::Auto,
            "off" => OnLimit::Off,
            _ => OnLimit::Ask,
        }
    }

    pub fn idle_time(&self) -> Duration {
        minutes(self.idle_minutes.unwrap_or(5.0)).unwrap_or_default()
    }

    pub fn max_idle(&self) -> usize {
        self.max_idle.map_or(4, |count| count as usize)
    }
}

impl RunSettings {
    /// These flags, with `saved` for those that were not given.
    pub fn or(self, saved: Self) -> Self {
        Self {
            fallback_models: self.fallback_models.or(saved.fallback_models),
            watchdog_minutes: self.watchdog_minutes.or(saved.watchdog_minutes),
            max_minutes: self.max_minutes.or(saved.max_minutes),
            max_dollars: self.max_dollars.or(saved.max_dollars),
            max_dollars_per_day: self.max_dollars_per_day.or(saved.max_dollars_per_day),
            keep_days: self.keep_days.or(saved.keep_days),
        }
    }

    pub fn fallbacks(&self, environment: &Environment) -> Vec<String> {
        let setting = self.fallback_models.as_deref().and_then(non_blank);
        comma_list(setting.as_deref().or(environment.get("PI_PLUGIN_FALLBACK_MODELS")).unwrap_or_default())
    }

    pub fn watchdog(&self) -> Option<Duration> {
        minutes(self.watchdog_minutes.unwrap_or(WATCHDOG_MINUTES))
    }

    pub fn max_time(&self) -> Option<Duration> {
        self.max_minutes.and_then(minutes)
    }

    pub fn max_dollars(&self) -> Option<f64> {
        self.max_dollars.filter(|cap| *cap > 0.0)
    }

    pub fn max_dollars_per_day(&self) -> Option<f64> {
        self.max_dollars_per_day.filter(|cap| *cap > 0.0)
    }

    /// When something that is stored now may be pruned; `None` for never.
    pub fn expiry(&self) -> Option<Timestamp> {
        let keep = minutes(self.keep_days.unwrap_or(KEEP_DAYS) * 24.0 * 60.0)?;
        Timestamp::now().checked_add(keep).ok()
    }
}
