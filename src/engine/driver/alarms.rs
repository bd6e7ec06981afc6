//! What the driver does when a deadline has passed.

use super::Driver;
use super::clock::Alarm;
use super::stage::{Phase, Stage};
use crate::engine::pool::START_LIMIT;
use crate::pi::config;
use crate::run::machine::Input;
use crate::run::outcome::Ending;
use crate::text::duration;
use tokio::time::Instant;

impl Driver {
    pub(super) fn next_alarm(&self) -> (Instant, Alarm) {
        self.clock.next(self.alarm_of_stage())
    }

    fn alarm_of_stage(&self) -> Option<(Instant, Alarm)> {
        let Stage::Attached(attached) = &self.stage else { return None };
        if let Phase::Aborted { deadline } = attached.phase {
            return Some((deadline, Alarm::AbortIgnored));
        }
        if attached.lease.pi.catalog.is_none() {
            return Some((self.clock.last_heard + START_LIMIT, Alarm::SlowStart));
        }
        let is_providers_turn =
            self.run.awaits_provider() && attached.dialogs.is_empty() && self.outbox.is_empty();
        let limit = self.job.settings.watchdog().filter(|_| is_providers_turn)?;
        Some((self.clock.last_heard + limit, Alarm::Silence))
    }

    pub(super) async fn ring(&mut self, alarm: Alarm) {
        if let Some(pause) = self.clock.wake(Instant::now(), alarm) {
            tracing::warn!(?pause, "was held up");
            if let Some(attached) = self.stage.attached()
                && let Phase::Aborted { deadline } = &mut attached.phase
            {
                *deadline += pause;
            }
            return;
        }
        if !matches!(alarm, Alarm::Pulse | Alarm::Save) {
            tracing::warn!(?alarm, "a deadline passed");
        }
        match alarm {
            Alarm::Pulse => self.pool.note_use(),
            Alarm::Save => self.save(),
            Alarm::Silence => self.feed(Input::Silent(self.job.settings.watchdog().unwrap_or_default())),
            Alarm::AbortIgnored => self.lose_pi(String::new()).await,
            Alarm::SlowStart => {
                let advice = match config::locks(&self.job.launch.environment).first() {
                    Some(lock) => format!("If no pi is running, remove {}.", lock.display()),
                    None => "Run `pi` in a terminal to see why.".into(),
                };
                self.fail(format!("pi did not start within {}. {advice}", duration(START_LIMIT)));
            }
            Alarm::TimeCap => {
                let cap = duration(self.job.settings.max_time().unwrap_or_default());
                self.fail(format!(
                    "the run reached its cap of {cap} (max_minutes). A follow-up continues the work."
                ));
            }
        }
    }

    pub(super) fn fail(&mut self, cause: String) {
        self.feed(Input::Stop(Ending::Failed { cause }));
    }
}
