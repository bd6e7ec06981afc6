//! From Claude's call to the agent's first model request.

use crate::measure::{Target, compare, ms, ratio};
use crate::starters::{against_cold_pi, starts};
use crate::{NATIVE, bare_pi, claude_starts, harness, session};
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

fn unexpected(harness: &Harness, agent_type: &str) -> [f64; 1] {
    harness.pi([say("ok")]);
    let called = claude_starts(harness, agent_type, &["work"], 500);
    session(harness, agent_type, "do it").wait().success();
    [ms(called.opened_at().unwrap(), harness.requests(|request| !request.is_main_loops())[0].at)]
}

fn warm_against_cold(harness: &Harness, times_sooner: f64) {
    against_cold_pi(harness, times_sooner, &|starter| {
        let called = claude_starts(harness, starter.agent_type(), &["work"], WARNING_MS);
        starter.session(harness, "have pi do it").wait().success();
        starts(harness, &[called])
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
    let (ours, native) = (|| unexpected(&harness, "pi:pi"), || unexpected(&harness, NATIVE));
    let bare = || cold_pi(&harness, &[]);
    let [[ours], [bare], [native]] = compare(
        &harness,
        ROUNDS,
        ["ms"],
        [("pi-bridge", &ours), ("cold pi", &bare), ("native subagent", &native)],
    );
    ratio("of cold pi plus a native start", ours / (bare + native), Target::AtMost(1.15));
}
