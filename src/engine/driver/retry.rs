//! How long one of pi's retries waits for a provider that asked to be left alone.

use super::Driver;
use crate::run::advice::asked_wait;
use crate::run::machine::Progress;
use crate::text::duration;
use std::time::Duration;

/// Past this, pi's retries run out at their own pace, and the run falls back or fails.
const LONGEST_WAIT: Duration = Duration::from_secs(120);

/// A retry that pi has announced.
pub(super) struct Retry {
    pub error: String,
    pub delay: Duration,
}

impl Driver {
    pub(super) fn wait_before_retry(&mut self, header: Option<&str>) -> Duration {
        let retry = self.stage.attached().and_then(|attached| attached.retry.take());
        let Some(Retry { error, delay }) = retry else { return Duration::ZERO };
        self.selection.asked_wait = asked_wait(header, &error, jiff::Timestamp::now());
        let asked = self.selection.asked_wait.unwrap_or_default();
        if asked > LONGEST_WAIT {
            self.run.note(format!("the provider asks for a wait of {}, which is too long", duration(asked)));
            return Duration::ZERO;
        }
        let rest = asked.saturating_sub(delay);
        if !rest.is_zero() {
            self.show(Progress::Notice(format!("waiting {}, as the provider asks", duration(asked))));
            self.clock.last_heard += rest;
        }
        rest
    }
}
