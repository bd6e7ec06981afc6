//! Reading a provider's error: what to do about it, and how long it asks to be left alone.

use crate::text::pattern;
use jiff::Timestamp;
use std::time::Duration;

pub const TRY_AGAIN: &str = "Send a follow-up to try again; a pi-model line picks another model.";

/// The HTTP status, where pi's providers put it. Digits elsewhere are ids and counts.
pub fn http_status(error: &str) -> Option<u16> {
    let leading = pattern!(r"^(?:[A-Za-z ]+\(|HTTP )?([45]\d\d)(?:[:) ]|$)");
    let field = pattern!(r#""(?:code|status)\\?"\s*:\s*([45]\d\d)\s*[,}\\]"#);
    leading.captures(error.trim()).or_else(|| field.captures(error))?[1].parse().ok()
}

pub fn is_about_limits(error: &str) -> bool {
    let limit =
        pattern!(r"(?i)\b(quota|rate.limit|usage limit|credit balance|insufficient (credits|balance))");
    match http_status(error) {
        Some(402 | 429) => true,
        Some(401 | 500..) => false,
        _ => limit.is_match(error),
    }
}

pub fn next_step(provider: &str, error: &str) -> String {
    // Google and xAI answer a wrong key with a 400, and a failed refresh has no status of its own.
    let bad_login = pattern!(
        r"(?i)api key (not valid|expired)|(invalid|incorrect|no) (x-)?api[ _-]key|oauth refresh failed"
    );
    let too_long = pattern!(r"(?i)context (length|window)|prompt is too long");
    let log_in = format!("Log in again with `pi auth login {provider}`, then send the task again.");
    let wait =
        "Wait or check the account's limits, then send a follow-up; a pi-model line picks another model.";
    match http_status(error) {
        Some(401) => log_in,
        Some(402 | 429) => wait.into(),
        Some(500..) => TRY_AGAIN.into(),
        _ if bad_login.is_match(error) => log_in,
        _ if is_about_limits(error) => wait.into(),
        Some(403 | 404) => format!(
            "Check that your {provider} account can use this model, or send a follow-up with another pi-model."
        ),
        status if status == Some(413) || too_long.is_match(error) => {
            "Start a new agent with less to read, or send a follow-up with a larger pi-model.".into()
        }
        _ => TRY_AGAIN.into(),
    }
}

/// The wait that a `Retry-After` header asks for, or else the error's own words.
pub fn asked_wait(header: Option<&str>, error: &str, now: Timestamp) -> Option<Duration> {
    let seconds = |text: &str| Duration::try_from_secs_f64(text.trim().parse().ok()?).ok();
    let until = |date: &str| {
        let time = jiff::fmt::rfc2822::parse(date).ok()?.timestamp();
        Duration::try_from(time.duration_since(now)).ok()
    };
    let in_words = pattern!(r#"(?i)(?:(?:try again|retry) (?:in|after) |retryDelay\W+)(\d+(?:\.\d+)?) ?s"#);
    let from_header = header.and_then(|header| seconds(header).or_else(|| until(header)));
    from_header.or_else(|| seconds(&in_words.captures(error)?[1]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn advice_follows_the_status_and_not_stray_digits() {
        for (error, advice) in [
            ("401: invalid key", "Log in again"),
            (r#"400: {"message":"bad parameter","request_id":"req_401_429"}"#, "try again"),
            ("400 the prompt has 403 images", "try again"),
            ("503: the authentication service has no quota", "try again"),
            ("OpenAI API error (429): slow down", "account's limits"),
            (r#"{"error":{"message":"{\n \"code\": 429,\n}"}}"#, "account's limits"),
            (r#"{"error":{"code":400,"message":"API key not valid."}}"#, "Log in again"),
            ("OAuth refresh failed for p", "Log in again"),
            ("403: not available in your region", "can use this model"),
            ("400: maximum context length is 401 tokens", "less to read"),
            ("connect ECONNREFUSED 127.0.0.1:401", "try again"),
        ] {
            assert!(next_step("p", error).contains(advice), "{error}: {}", next_step("p", error));
        }
    }

    #[test]
    fn a_wait_is_read_from_seconds_a_date_or_the_errors_words() {
        let now: Timestamp = "2026-01-01T00:00:00Z".parse().unwrap();
        for (header, error, seconds) in [
            (Some(" 20"), "", Some(20)),
            (Some("Thu, 01 Jan 2026 00:00:30 GMT"), "", Some(30)),
            (None, "Please try again in 7s.", Some(7)),
            (None, r#"\"retryDelay\": \"41s\""#, Some(41)),
            (Some("-1"), "try again in 20ms", None),
            (Some("NaN"), "", None),
        ] {
            assert_eq!(
                asked_wait(header, error, now),
                seconds.map(Duration::from_secs),
                "{header:?} {error}"
            );
        }
    }
}
