//! A run's deadlines.

use std::time::Duration;
use tokio::time::Instant;

/// The driver wakes at least this often, and so can tell when it was itself held up.
const PULSE: Duration = Duration::from_secs(1);
const SAVE_INTERVAL: Duration = Duration::from_millis(250);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Alarm {
    Pulse,
    Save,
    Silence,
    SlowStart,
    TimeCap,
    AbortIgnored,
}

pub(super) struct Clock {
    /// Silence counts from here.
    pub last_heard: Instant,
    pulse_at: Instant,
    save_at: Option<Instant>,
    time_cap: Option<Instant>,
}

impl Clock {
    pub fn start(now: Instant, max_time: Option<Duration>) -> Self {
        Self {
            last_heard: now,
            pulse_at: now + PULSE,
            save_at: Some(now + SAVE_INTERVAL),
            time_cap: max_time.map(|cap| now + cap),
        }
    }

    pub fn save_soon(&mut self) {
        self.save_at.get_or_insert_with(|| Instant::now() + SAVE_INTERVAL);
    }

    /// The earliest of its own alarms and the stage's.
    pub fn next(&self, of_stage: Option<(Instant, Alarm)>) -> (Instant, Alarm) {
        let pulse = (self.pulse_at, Alarm::Pulse);
        let save = self.save_at.map(|at| (at, Alarm::Save));
        let time_cap = self.time_cap.map(|at| (at, Alarm::TimeCap));
        let alarms = [save, time_cap, of_stage, Some(pulse)];
        alarms.into_iter().flatten().min_by_key(|(at, _)| *at).unwrap_or(pulse)
    }

    /// Clears `alarm`, unless this process was stopped or the machine asleep. It then returns that
    /// pause, which counts against no limit.
    pub fn wake(&mut self, now: Instant, alarm: Alarm) -> Option<Duration> {
        let overdue = now.saturating_duration_since(self.pulse_at);
        self.pulse_at = now + PULSE;
        if overdue > PULSE {
            self.last_heard += overdue;
            self.time_cap = self.time_cap.map(|at| at + overdue);
            return Some(overdue);
        }
        match alarm {
            Alarm::Save => self.save_at = None,
            Alarm::TimeCap => self.time_cap = None,
            Alarm::Pulse | Alarm::Silence | Alarm::SlowStart | Alarm::AbortIgnored => {}
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seconds(count: f64) -> Duration {
        Duration::from_secs_f64(count)
    }

    /// The alarms besides the pulse that ring from `now` until `end`.
    fn rung(clock: &mut Clock, mut now: Instant, end: Instant) -> Vec<(Instant, Alarm)> {
        let mut rung = vec![];
        while now < end {
            let (at, alarm) = clock.next(None);
            now = now.max(at);
            if clock.wake(now, alarm).is_none() && alarm != Alarm::Pulse {
                rung.push((now, alarm));
            }
        }
        rung
    }

    #[test]
    fn each_alarm_rings_once_at_its_time() {
        let start = Instant::now();
        let mut clock = Clock::start(start, Some(seconds(5.5)));
        let expected = [(start + SAVE_INTERVAL, Alarm::Save), (start + seconds(5.5), Alarm::TimeCap)];
        assert_eq!(rung(&mut clock, start, start + seconds(20.0)), expected);
        assert_eq!(clock.next(Some((start, Alarm::Silence))), (start, Alarm::Silence));
    }

    #[test]
    fn a_machine_that_slept_uses_up_no_limit() {
        let start = Instant::now();
        let mut clock = Clock::start(start, Some(seconds(5.5)));
        let woken = start + PULSE + seconds(600.0);
        let expected = [(woken, Alarm::Save), (start + seconds(605.5), Alarm::TimeCap)];
        assert_eq!(rung(&mut clock, woken, woken + seconds(20.0)), expected);
        assert_eq!(clock.last_heard, start + seconds(600.0));
    }
}
