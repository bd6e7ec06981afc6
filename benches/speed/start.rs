//! From Claude's call to the agent's first model request.

use crate::measure::{Target, compare, ms, ratio};
use crate::{NATIVE, bare_pi, bed, claude_starts, session};
use ::bed::*;
use std::time::Instant;

const ROUNDS: usize = 7;

fn cold_pi(bed: &Bed, args: &[&str]) -> [f64; 1] {
    bed.pi([say("ok")]);
    let start = Instant::now();
    bare_pi(bed, args, "work").wait().success();
    [ms(start, bed.last_pi_request().at)]
}

fn delegation(bed: &Bed, agent_type: &str, prompt: &str, thinking_ms: u64) -> [f64; 1] {
    bed.pi([say("ok")]);
    let called = claude_starts(bed, agent_type, &["work"], thinking_ms);
    session(bed, agent_type, prompt).wait().success();
    [ms(called.opened_at().unwrap(), bed.requests(|request| !request.is_main_loops())[0].at)]
}

fn warm_against_cold(bed: &Bed, times_sooner: f64) {
    let (ours, bare) = (|| delegation(bed, "pi:pi", "have pi do it", 2000), || cold_pi(bed, &[]));
    let native = || delegation(bed, NATIVE, "do it", 2000);
    let [[ours], [bare], _] = compare(
        bed,
        ROUNDS,
        ["ms"],
        [("pi-bridge", &ours), ("cold pi", &bare), ("native subagent", &native)],
    );
    ratio("times sooner than cold pi", bare / ours, Target::AtLeast(times_sooner));
}

pub fn warm() {
    warm_against_cold(&bed(), 4.0);
}

pub fn warm_with_packages() {
    let bed = bed();
    bed.pi_packages(&["pi-subagents"]);
    warm_against_cold(&bed, 8.0);
}

pub fn follow_up() {
    let bed = bed();
    let ours = || {
        let called = Gate::default();
        bed.pi([say("first answer"), say("ok")]);
        let message = json!({"to": "helper", "summary": "more", "message": "more"});
        bed.claude([
            agent("pi:pi", "work"),
            Reply::default().pause(500).open(&called).call("SendMessage", message).after("first answer"),
        ]);
        session(&bed, "pi:pi", "do it").wait().success();
        [ms(called.opened_at().unwrap(), bed.last_pi_request().at)]
    };
    let resumed = || {
        let _ = std::fs::remove_file(bed.path("earlier.jsonl"));
        cold_pi(&bed, &["--session", "./earlier.jsonl"]);
        cold_pi(&bed, &["--session", "./earlier.jsonl"])
    };
    let [[ours], [resumed]] =
        compare(&bed, ROUNDS, ["ms"], [("pi-bridge", &ours), ("cold resume", &resumed)]);
    ratio("times sooner than a cold resume", resumed / ours, Target::AtLeast(4.0));
}

pub fn without_warning() {
    let bed = bed();
    let (ours, native) =
        (|| delegation(&bed, "pi:pi", "do it", 500), || delegation(&bed, NATIVE, "do it", 500));
    let bare = || cold_pi(&bed, &[]);
    let [[ours], [bare], [native]] = compare(
        &bed,
        ROUNDS,
        ["ms"],
        [("pi-bridge", &ours), ("cold pi", &bare), ("native subagent", &native)],
    );
    ratio("of cold pi plus a native start", ours / (bare + native), Target::AtMost(1.15));
}
