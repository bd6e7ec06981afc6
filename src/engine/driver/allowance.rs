//! What a run shares with all others on this machine: the day's cap, and the models' quotas.

use super::Driver;
use crate::pi::models::Catalog;
use crate::records::quota;
use crate::records::store::Store;
use crate::run::event::{Reply, StopReason};
use crate::run::quota::wait_after;
use crate::text::duration;
use jiff::Timestamp;
use jiff::tz::TimeZone;

/// A run counts on the day that it started.
fn spent_today_besides(own: &str) -> anyhow::Result<f64> {
    let zone = TimeZone::system();
    let day = |time| zone.to_datetime(time).date();
    let today = day(Timestamp::now());
    let todays = Store::open()?.list(None).into_iter().filter(|dir| dir.started().map(day) == Some(today));
    let others = todays.filter(|dir| dir.id() != own).filter_map(|dir| dir.record().ok());
    Ok(others.map(|record| record.total().dollars).sum())
}

impl Driver {
    /// Returns why no further work may start, if the day's cap is reached.
    pub(super) fn count_days_spending(&mut self) -> Option<String> {
        let cap = self.job.settings.max_dollars_per_day()?;
        match spent_today_besides(&self.recorder.record.id) {
            Ok(dollars) => self.run.count_spent_today(cap, dollars),
            Err(error) => {
                self.run.note(format!("max_dollars_per_day could not be applied: {error:#}"));
                None
            }
        }
    }

    pub(super) fn account_for(&mut self, reply: &Reply) {
        self.count_days_spending();
        let error = reply.error.as_deref().unwrap_or_default();
        match reply.stop_reason {
            StopReason::Aborted => {}
            StopReason::Error => {
                if let Some(wait) = wait_after(error, self.selection.asked_wait, Timestamp::now()) {
                    // Unmarked, the model is merely tried once more.
                    let _ = quota::mark_spent(&reply.model, wait);
                }
            }
            _ => {
                self.selection.asked_wait = None;
                quota::mark_working(&reply.model);
            }
        }
    }

    /// A model with no fallback to stand in for it is tried all the same.
    pub(super) fn pass_over_spent_model(&mut self) {
        let fallbacks = self.job.settings.fallbacks(&self.job.launch.environment);
        if fallbacks.is_empty() || self.selection.stand_in.is_some() {
            return;
        }
        let Some(catalog) = self.stage.attached().and_then(|attached| attached.lease.pi.catalog.as_ref())
        else {
            return;
        };
        if let Some((stand_in, note)) =
            stand_in(catalog, self.job.conversation.options.model.as_deref(), fallbacks)
        {
            self.selection.stand_in = Some(stand_in);
            self.run.note(note);
        }
    }
}

/// The first fallback that has quota, and the note that tells of it.
fn stand_in(catalog: &Catalog, asked: Option<&str>, fallbacks: Vec<String>) -> Option<(String, String)> {
    let model = catalog.choose(asked).ok()?.full_name();
    let wait = duration(quota::wait_for(&model)?);
    let has_quota = |name: &String| {
        catalog.choose(Some(name)).is_ok_and(|fallback| quota::wait_for(&fallback.full_name()).is_none())
    };
    let fallback = fallbacks.into_iter().find(has_quota)?;
    let note =
        format!("passed over {model} for {fallback}: it ran out of quota, and is tried again in {wait}");
    Some((fallback, note))
}
