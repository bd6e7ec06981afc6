//! The driver's deadlines.

use super::Driver;
use crate::engine::pool::START_LIMIT;
use crate::pi::config;
use crate::run::machine::Input;
use crate::run::outcome::Ending;
use crate::text::duration;
use std::time::Duration;
use tokio::time::Instant;

/// The driver wakes at least this often, and so can tell when it was itself held up.
pub(super) const PULSE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
pub(super) enum Alarm {
    Pulse,
    Save,
    Silence,
    SlowStart,
    TimeCap,
    AbortIgnored,
}

impl Driver {
    pub(super) fn next_alarm(&self) -> (Instant, Alarm) {
        let is_ready = self.lease.as_ref().map(|lease| lease.pi.catalog.is_some());
        let is_providers_turn =
            self.run.awaits_provider() && self.dialogs.is_empty() && self.outbox.is_empty();
        let silence = match is_ready {
            Some(false) => Some((START_LIMIT, Alarm::SlowStart)),
            Some(true) if is_providers_turn => {
                self.job.settings.watchdog().map(|limit| (limit, Alarm::Silence))
            }
            _ => None,
        };
        let alarms = [
            silence.map(|(limit, alarm)| (self.last_heard + limit, alarm)),
            self.save_at.map(|at| (at, Alarm::Save)),
            self.time_cap.map(|at| (at, Alarm::TimeCap)),
            self.abort_deadline.map(|at| (at, Alarm::AbortIgnored)),
        ];
        let pulse = (self.pulse_at, Alarm::Pulse);
        alarms.into_iter().flatten().chain([pulse]).min_by_key(|(at, _)| *at).unwrap_or(pulse)
    }

    /// Time in which this process was stopped, or the machine asleep, counts against no limit.
    fn discount(&mut self, pause: Duration) {
        let deadlines = [&mut self.time_cap, &mut self.abort_deadline].into_iter().flatten();
        for at in deadlines.chain([&mut self.last_heard]) {
            *at += pause;
        }
    }

    pub(super) async fn ring(&mut self, alarm: Alarm) {
        let overdue = self.pulse_at.elapsed();
        self.pulse_at = Instant::now() + PULSE;
        if overdue > PULSE {
            return self.discount(overdue);
        }
        let cause = match alarm {
            Alarm::Pulse => return,
            Alarm::Save => return self.save(),
            Alarm::Silence => {
                return self.feed(Input::Silent(self.job.settings.watchdog().unwrap_or_default()));
            }
            Alarm::AbortIgnored => return self.lose_pi(String::new()).await,
            Alarm::SlowStart => {
                self.last_heard = Instant::now();
                let locks = config::locks(&self.job.launch.environment);
                let lock =
                    locks.first().map(|lock| format!(" If no pi is running, remove {}.", lock.display()));
                let advice = lock.unwrap_or_else(|| " Run `pi` in a terminal to see why.".into());
                format!("pi did not start within {}.{advice}", duration(START_LIMIT))
            }
            Alarm::TimeCap => {
                self.time_cap = None;
                let cap = duration(self.job.settings.max_time().unwrap_or_default());
                format!("the run reached its cap of {cap} (max_minutes). A follow-up continues the work.")
            }
        };
        self.feed(Input::Stop(Ending::Failed { cause }));
    }
}
