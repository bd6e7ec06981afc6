//! Starts other than a first delegation's, each with two seconds of warning.

use crate::measure::{Target, compare, ms, ratio};
use crate::start::{ROUNDS, WARNING_MS, cold_pi};
use crate::{APPROVAL, claude_starts, harness, session};
use ::harness::*;
use std::time::{Duration, Instant};

/// `ours` gives the time of each start that it makes, and the slowest is judged.
fn against_cold_pi(harness: &Harness, times_sooner: f64, ours: impl Fn() -> Vec<f64>) {
    let slowest = || [ours().into_iter().reduce(f64::max).unwrap()];
    let bare = || cold_pi(harness, &[]);
    let [[ours], [bare]] = compare(harness, ROUNDS, ["ms"], [("pi-bridge", &slowest), ("cold pi", &bare)]);
    ratio("times sooner than cold pi", bare / ours, Target::AtLeast(times_sooner));
}

fn answering(harness: &Harness, reply: Reply) {
    harness.rule(move |request| request.is_pis().then(|| reply.clone()));
}

/// Adds the call of a pi agent after a pause. The gate opens as it is written.
fn then_delegate(reply: Reply, called: &Gate) -> Reply {
    let input = json!({"subagent_type": "pi:pi", "description": "a task", "prompt": "work"});
    reply.pause(WARNING_MS).open(called).call("Agent", input).end_block()
}

fn starts(harness: &Harness, calls: &[Gate]) -> Vec<f64> {
    let requests = harness.pi_requests();
    assert_eq!(requests.len(), calls.len());
    calls.iter().zip(requests).map(|(call, request)| ms(call.opened_at().unwrap(), request.at)).collect()
}

/// The starts of all but the first of `count` agents, which come one to a reply.
fn after_the_first(harness: &Harness, count: usize) -> Vec<f64> {
    let calls: Vec<_> = (0..count).map(|_| Gate::default()).collect();
    answering(harness, say("ok"));
    harness.claude(calls.iter().map(|called| then_delegate(Reply::default(), called)));
    session(harness, "pi:pi", "do it").wait().success();
    starts(harness, &calls).split_off(1)
}

pub fn of_a_turn() {
    let harness = harness();
    against_cold_pi(&harness, 6.0, || after_the_first(&harness, 5));
}

pub fn in_one_reply() {
    let harness = harness();
    against_cold_pi(&harness, 6.0, || {
        let calls = [(); 4].map(|()| Gate::default());
        answering(&harness, say("ok"));
        harness.claude([calls.iter().fold(Reply::default(), then_delegate)]);
        session(&harness, "pi:pi", "have pi do it").wait().success();
        starts(&harness, &calls)
    });
}

/// The first agent finds the login expired.
pub fn after_a_refresh() {
    let harness = harness();
    harness.subscription();
    harness.write("~/release", "");
    harness.plugin_settings(json!({"model": "plan/m"}));
    against_cold_pi(&harness, 6.0, || {
        harness.merge_json("~/.pi/agent/auth.json", json!({"plan": {"access": "expired", "expires": 1}}));
        after_the_first(&harness, 2)
    });
}

pub fn routed() {
    let harness = harness();
    harness.plugin_settings(json!({"routes": "Explore=kimi-k2"}));
    against_cold_pi(&harness, 6.0, || {
        answering(&harness, say("ok"));
        let called = claude_starts(&harness, "Explore", &["work"], WARNING_MS);
        session(&harness, "Explore", "do it").wait().success();
        starts(&harness, &[called])
    });
}

/// From the end of one task's answer, so this includes that task's commit.
pub fn next_task() {
    let harness = harness();
    harness.allow(&["Bash", "Write"]);
    harness.commit_all();
    against_cold_pi(&harness, 6.0, || {
        let id = fastrand::u32(..);
        let plan = format!("plan-{id}.md");
        harness.write(&plan, "# Plan\n\n### Task 1: One\n\n- [ ] one\n\n### Task 2: Two\n\n- [ ] two\n");
        let write = |task| call("write", json!({"path": format!("{id}-{task}.txt"), "content": "done"}));
        harness.pi([write(1), say("Done.").delayed(WARNING_MS), write(2), say("Done.")]);
        harness.slash(&format!("/pi:exec {plan} --tasks-only")).success();
        let requests = harness.pi_requests();
        vec![ms(requests[1].closed_at().unwrap(), requests[2].at)]
    });
}

/// From the Enter that sends `line` to each of its agents' requests.
fn typed(harness: &Harness, line: &str, agents: usize) -> Vec<f64> {
    answering(harness, say(APPROVAL));
    let tui = harness.tui(&[]);
    tui.type_text(line);
    std::thread::sleep(Duration::from_millis(WARNING_MS));
    let entered = Instant::now();
    tui.press("Enter");
    eventually("every agent has started", || harness.pi_requests().len() == agents);
    harness.tmux(&["kill-server"]);
    harness.pi_requests().iter().map(|request| ms(entered, request.at)).collect()
}

pub fn typed_command() {
    let harness = harness();
    against_cold_pi(&harness, 4.0, || typed(&harness, "/pi:rescue work", 1));
}

pub fn typed_panel() {
    let harness = harness();
    harness.commit_all();
    harness.write("app.py", "one\n");
    let line = "/pi:review --models kimi-k2,kimi-k2-thinking,glm-5,unpriced";
    against_cold_pi(&harness, 4.0, || typed(&harness, line, 4));
}
