//! From Claude's call to the agent's first model request.

use crate::measure::{Target, compare, ms, ratio};
use crate::{NATIVE, bare_pi, claude_starts, harness, session};
use ::harness::*;
use std::io::Write;
use std::process::Stdio;
use std::time::{Duration, Instant};

pub const ROUNDS: usize = 7;
pub const WARNING_MS: u64 = 2000;

pub fn cold_pi(harness: &Harness, args: &[&str]) -> [f64; 1] {
    harness.pi([say("ok")]);
    let start = Instant::now();
    bare_pi(harness, args, "work").wait().success();
    [ms(start, harness.last_pi_request().at)]
}

/// pi's own share of a warm start: the second prompt of a pi that is driven directly.
fn running_pi(harness: &Harness) -> [f64; 1] {
    harness.pi([say("ok"), say("ok")]);
    let mut command = harness.command("pi");
    let mut pi = command.args(["--mode", "rpc"]).stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    let mut prompt = |count| {
        let sent = Instant::now();
        writeln!(pi.stdin.as_mut().unwrap(), "{}", json!({"type": "prompt", "message": "work"})).unwrap();
        eventually("pi has asked its model", || harness.pi_requests().len() == count);
        ms(sent, harness.last_pi_request().at)
    };
    prompt(1);
    std::thread::sleep(Duration::from_millis(WARNING_MS));
    let second = prompt(2);
    // Waiting closes its input, which ends it.
    pi.wait().unwrap();
    [second]
}

fn delegation(harness: &Harness, agent_type: &str, prompt: &str, thinking_ms: u64) -> [f64; 1] {
    harness.pi([say("ok")]);
    let called = claude_starts(harness, agent_type, &["work"], thinking_ms);
    session(harness, agent_type, prompt).wait().success();
    [ms(called.opened_at().unwrap(), harness.requests(|request| !request.is_main_loops())[0].at)]
}

fn warm_against_cold(harness: &Harness, times_sooner: f64) {
    let (ours, bare) =
        (|| delegation(harness, "pi:pi", "have pi do it", WARNING_MS), || cold_pi(harness, &[]));
    let native = || delegation(harness, NATIVE, "do it", WARNING_MS);
    let running = || running_pi(harness);
    let [[ours], [bare], [native], [running]] = compare(
        harness,
        ROUNDS,
        ["ms"],
        [("pi-bridge", &ours), ("cold pi", &bare), ("native subagent", &native), ("a running pi", &running)],
    );
    ratio("times sooner than cold pi", bare / ours, Target::AtLeast(times_sooner));
    ratio("the same for a native subagent", bare / native, Target::None);
    ratio("the same for that plus a running pi", bare / (native + running), Target::None);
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
    let (ours, native) =
        (|| delegation(&harness, "pi:pi", "do it", 500), || delegation(&harness, NATIVE, "do it", 500));
    let bare = || cold_pi(&harness, &[]);
    let [[ours], [bare], [native]] = compare(
        &harness,
        ROUNDS,
        ["ms"],
        [("pi-bridge", &ours), ("cold pi", &bare), ("native subagent", &native)],
    );
    ratio("of cold pi plus a native start", ours / (bare + native), Target::AtMost(1.15));
}
