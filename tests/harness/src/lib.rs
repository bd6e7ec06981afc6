//! The test harness: the real Claude Code, pi, git and tmux in a throwaway home, with scripted model
//! servers on loopback. A program that is missing is a failure, never a skip.

mod accounts;
mod classifier;
mod claude;
mod harness;
mod managed;
mod processes;
mod request;
mod script;
mod server;
mod tui;
mod wire;

pub use classifier::FLAGGED;
pub use claude::{Exit, Running, agent, results_in};
pub use harness::{Harness, MODEL, copy, repository};
pub use processes::{Process, Signal};
pub use request::{Format, Request};
pub use script::{Gate, Reply, call, calls, error, say, usage_limit};
pub use serde_json::{Value, json};
pub use tui::Tui;

use std::time::{Duration, Instant};

/// Generous, since only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(30);

/// Polls until `check` yields a value; `None` after `limit`.
pub fn within<T>(limit: Duration, mut check: impl FnMut() -> Option<T>) -> Option<T> {
    let deadline = Instant::now() + limit;
    loop {
        match check() {
            None if Instant::now() < deadline => std::thread::sleep(Duration::from_millis(20)),
            found => return found,
        }
    }
}

#[track_caller]
pub fn eventually(what: &str, mut check: impl FnMut() -> bool) {
    assert!(within(PATIENCE, || check().then_some(())).is_some(), "gave up waiting until {what}");
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in:\n{}", excerpt(text, 6000));
}

#[track_caller]
pub fn assert_lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "did not expect {part:?} in:\n{}", excerpt(text, 6000));
}

/// `report` is exactly `answer`, a usage line and `model`'s signature.
#[track_caller]
pub fn assert_signed(report: &str, answer: &str, model: &str) {
    let footer = report.strip_prefix(answer).and_then(|rest| rest.strip_prefix("\n\npi usage: "));
    let signature = footer.and_then(|footer| footer.split_once('\n')).map(|(_, signature)| signature);
    assert_eq!(
        signature,
        Some(format!("— answered by pi, {model}").as_str()),
        "in:\n{}",
        excerpt(report, 6000)
    );
}

/// `report` is a failure that names `cause`, and bears no signature.
#[track_caller]
pub fn assert_failed(report: &str, cause: &str) {
    assert!(report.starts_with("pi failed: "), "expected a failure:\n{}", excerpt(report, 6000));
    assert_has(report, cause);
    assert_lacks(report, "answered by pi");
}

/// `report` opens with the one line of a stop that names `cause`.
#[track_caller]
pub fn assert_stopped(report: &str, cause: &str) {
    let line = report.lines().next().unwrap_or_default();
    assert!(line.starts_with("pi stopped: "), "expected a stop:\n{}", excerpt(report, 6000));
    [cause, " tokens, cost ", "A follow-up resumes"].iter().for_each(|part| assert_has(line, part));
    assert_lacks(report, "answered by pi");
}

fn excerpt(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}
