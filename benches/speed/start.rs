//! From Claude's call to the agent's first model request.

use crate::measure::{Target, compare, ms, ratio};
use crate::starters::{Starter, against_cold_pi, starts};
use crate::{bare_pi, claude_starts, harness, session};
use ::harness::*;
use std::time::Instant;

pub const ROUNDS: usize = 7;
pub const WARNING_MS: u64 = 2000;

pub fn cold_pi(harness: &Harness, args: &[&str]) -> [f64; 1] {
    harness.pi([say("ok")]);
    let start = Instant::now();
    bare_pi(harness, args, "work").wait().success();
    [ms(start, harness.last_pi_request().at)]
}

fn delegation(harness: &Harness, starter: Starter, prompt: &str, thinking_ms: u64) -> Vec<f64> {
    let called = claude_starts(harness, starter.agent_type(), &["work"], thinking_ms);
    starter.session(harness, prompt).wait().success();
    starts(harness, &[called])
}

fn warm_against_cold(harness: &Harness, times_sooner: f64) {
    against_cold_pi(harness, times_sooner, &|starter| {
        delegation(harness, starter, "have pi do it", WARNING_MS)
    });
}

pub fn warm() {
    warm_against_cold(&harness(), 6.0);
}

pub fn warm_with_packages() {
    let harness = harness();
    harness.pi_packages(&["pi-subagents"]);
    warm_against_cold(&harness, 8.0);
}

pub fn follow_up() {
    let harness = harness();
    let ours = || {
        let called = Gate::default();
        harness.pi([say("first answer"), say("ok")]);
        let message = json!({"to": "helper", "summary": "more", "message": "more"});
        harness.claude([
            agent("pi:pi", "work"),
            Reply::default()
                .pause(WARNING_MS)
                .open(&called)
                .call("SendMessage", message)
                .after("first answer"),
        ]);
        session(&harness, "pi:pi", "do it").wait().success();
        [ms(called.opened_at().unwrap(), harness.last_pi_request().at)]
    };
    let resumed = || {
        let _ = std::fs::remove_file(harness.path("earlier.jsonl"));
        cold_pi(&harness, &["--session", "./earlier.jsonl"]);
        cold_pi(&harness, &["--session", "./earlier.jsonl"])
    };
    let [[ours], [resumed]] =
        compare(&harness, ROUNDS, ["ms"], [("pi-bridge", &ours), ("cold resume", &resumed)]);
    ratio("times sooner than a cold resume", resumed / ours, Target::AtLeast(4.0));
}

pub fn without_warning() {
    let harness = harness();
    let unexpected = |starter| [delegation(&harness, starter, "do it", 500)[0]];
    let ours = || unexpected(Starter::Ours);
    let native = || unexpected(Starter::Native);
    let bare = || cold_pi(&harness, &[]);
    let [[ours], [bare], [native]] = compare(
        &harness,
        ROUNDS,
        ["ms"],
        [("pi-bridge", &ours), ("cold pi", &bare), ("native subagent", &native)],
    );
    ratio("of cold pi plus a native start", ours / (bare + native), Target::AtMost(1.15));
}
