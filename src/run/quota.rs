//! Whether a provider's error is about quota, and when that resets.

use super::advice::{asked_wait, is_about_limits};
use crate::text::pattern;
use jiff::Timestamp;
use std::time::Duration;

const UNSTATED: Duration = Duration::from_secs(5 * 60);
/// A wrong header must not shut a model out for good.
const LONGEST: Duration = Duration::from_secs(24 * 60 * 60);

/// None for any other error. `asked` is the wait that the provider last asked for.
pub fn wait_after(error: &str, asked: Option<Duration>, now: Timestamp) -> Option<Duration> {
    let in_words = || {
        let found = pattern!(r"(?i)(?:again|retry|resets?) (?:in|after) ~?(\d{1,6}) ?(m(?:in|\d|\b)|h)")
            .captures(error)?;
        let minutes = if found[2].eq_ignore_ascii_case("h") { 60 } else { 1 };
        Some(Duration::from_secs(found[1].parse::<u64>().ok()? * minutes * 60))
    };
    let stated = || asked.or_else(|| asked_wait(None, error, now)).or_else(in_words);
    is_about_limits(error).then(|| stated().unwrap_or(UNSTATED).min(LONGEST))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_limit_rests_a_model_and_for_as_long_as_it_says() {
        for (error, asked, seconds) in [
            ("429: slow down", Some(90), Some(90)),
            ("429: try again in 20ms", None, Some(300)),
            ("You have hit your usage limit. Try again in ~53 min.", None, Some(53 * 60)),
            ("402: quota resets in 900 hours", None, Some(86_400)),
            ("503: the quota service is down", Some(90), None),
            ("401: invalid key", None, None),
        ] {
            let wait = wait_after(error, asked.map(Duration::from_secs), Timestamp::UNIX_EPOCH);
            assert_eq!(wait, seconds.map(Duration::from_secs), "{error}");
        }
    }
}
