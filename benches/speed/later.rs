//! Starts other than a first delegation's, each with two seconds of warning.

use crate::measure::{Target, compare, ms, ratio};
use crate::start::{ROUNDS, WARNING_MS, cold_pi};
use crate::{APPROVAL, NATIVE, claude_starts, harness, session};
use ::harness::*;
use std::time::{Duration, Instant};

type Starts<'a> = &'a dyn Fn() -> Vec<f64>;

/// The slowest of each contender's starts is judged. `native` makes the same ones with Claude's subagents.
fn against_cold_pi(harness: &Harness, times_sooner: f64, ours: Starts, native: Starts) {
    let slowest = |starts: Starts| [starts().into_iter().reduce(f64::max).unwrap()];
    let [[ours], [bare], [native]] = compare(
        harness,
        ROUNDS,
        ["ms"],
        [
            ("pi-bridge", &|| slowest(ours)),
            ("cold pi", &|| cold_pi(harness, &[])),
            ("native subagent", &|| slowest(native)),
        ],
    );
    ratio("times sooner than cold pi", bare / ours, Target::AtLeast(times_sooner));
    ratio("the same for a native subagent", bare / native, Target::None);
}

fn is_agents(request: &Request) -> bool {
    request.is_pis() || request.is_subagents()
}

fn answering(harness: &Harness, reply: Reply) {
    harness.rule(move |request| is_agents(request).then(|| reply.clone()));
}

/// Adds the call of an agent after a pause. The gate opens as it is written.
fn then_delegate(reply: Reply, agent_type: &str, called: &Gate) -> Reply {
    let input = json!({"subagent_type": agent_type, "description": "a task", "prompt": "work"});
    reply.pause(WARNING_MS).open(called).call("Agent", input).end_block()
}

fn starts(harness: &Harness, calls: &[Gate]) -> Vec<f64> {
    let requests = harness.requests(is_agents);
    assert_eq!(requests.len(), calls.len());
    calls.iter().zip(requests).map(|(call, request)| ms(call.opened_at().unwrap(), request.at)).collect()
}

/// The starts of all but the first of `count` agents, which come one to a reply.
fn after_the_first(harness: &Harness, agent_type: &str, count: usize) -> Vec<f64> {
    let calls: Vec<_> = (0..count).map(|_| Gate::default()).collect();
    answering(harness, say("ok"));
    harness.claude(calls.iter().map(|called| then_delegate(Reply::default(), agent_type, called)));
    session(harness, agent_type, "do it").wait().success();
    starts(harness, &calls).split_off(1)
}

pub fn of_a_turn() {
    let harness = harness();
    let five = |agent_type| after_the_first(&harness, agent_type, 5);
    against_cold_pi(&harness, 6.0, &|| five("pi:pi"), &|| five(NATIVE));
}

pub fn in_one_reply() {
    let harness = harness();
    let four = |agent_type| {
        let calls = [(); 4].map(|()| Gate::default());
        answering(&harness, say("ok"));
        let delegate = |reply, called| then_delegate(reply, agent_type, called);
        harness.claude([calls.iter().fold(Reply::default(), delegate)]);
        session(&harness, agent_type, "have pi do it").wait().success();
        starts(&harness, &calls)
    };
    against_cold_pi(&harness, 6.0, &|| four("pi:pi"), &|| four(NATIVE));
}

/// The first agent finds the login expired.
pub fn after_a_refresh() {
    let harness = harness();
    harness.subscription();
    harness.write("~/release", "");
    harness.plugin_settings(json!({"model": "plan/m"}));
    let ours = || {
        harness.merge_json("~/.pi/agent/auth.json", json!({"plan": {"access": "expired", "expires": 1}}));
        after_the_first(&harness, "pi:pi", 2)
    };
    against_cold_pi(&harness, 6.0, &ours, &|| after_the_first(&harness, NATIVE, 2));
}

pub fn routed() {
    let harness = harness();
    harness.plugin_settings(json!({"routes": "Explore=kimi-k2"}));
    let explore = |agent_type| {
        answering(&harness, say("ok"));
        let called = claude_starts(&harness, "Explore", &["work"], WARNING_MS);
        session(&harness, agent_type, "do it").wait().success();
        starts(&harness, &[called])
    };
    against_cold_pi(&harness, 6.0, &|| explore("pi:pi"), &|| explore(NATIVE));
}

pub fn next_task() {
    let harness = harness();
    harness.allow(&["Bash", "Write"]);
    harness.commit_all();
    let ours = || {
        let id = fastrand::u32(..);
        let plan = format!("plan-{id}.md");
        harness.write(&plan, "# Plan\n\n### Task 1: One\n\n- [ ] one\n\n### Task 2: Two\n\n- [ ] two\n");
        let write = |task| call("write", json!({"path": format!("{id}-{task}.txt"), "content": "done"}));
        let begun = Gate::default();
        harness.pi([write(1), say("Done.").delayed(WARNING_MS), write(2).behind(&begun), say("Done.")]);
        let exec = session(&harness, "pi:pi", &format!("/pi:exec {plan} --tasks-only"));
        begun.await_arrival();
        let committed = harness.path(".git/logs/HEAD").metadata().unwrap().modified().unwrap();
        let committed = Instant::now() - committed.elapsed().unwrap();
        begun.open();
        exec.wait().success();
        let requests = harness.pi_requests();
        [committed, requests[1].closed_at().unwrap()].map(|from| ms(from, requests[2].at))
    };
    let bare = || [cold_pi(&harness, &[])[0]; 2];
    let units = ["ms from the commit", "ms from the answer"];
    let [ours, bare] = compare(&harness, ROUNDS, units, [("pi-bridge", &ours), ("cold pi", &bare)]);
    ratio("times sooner than cold pi", bare[0] / ours[0], Target::AtLeast(6.0));
    ratio("the same with the last task's commit", bare[1] / ours[1], Target::None);
}

/// From the Enter that sends `line` to each of its agents' requests.
fn typed(harness: &Harness, tui: &Tui, line: &str, agents: usize) -> Vec<f64> {
    answering(harness, say(APPROVAL));
    tui.type_text(line);
    std::thread::sleep(Duration::from_millis(WARNING_MS));
    let entered = Instant::now();
    tui.press("Enter");
    eventually("every agent has started", || harness.requests(is_agents).len() >= agents);
    harness.tmux(&["kill-server"]);
    harness.requests(is_agents)[..agents].iter().map(|request| ms(entered, request.at)).collect()
}

fn typed_against_cold_pi(harness: &Harness, line: &str, agents: usize) {
    let spawning = harness.other_plugin(&format!(
        r#"on("session.start", async ($, e, next) => (await $.command.register({{ name: "spawn", description: "s" }}), next(e)));
        on("command.run", {{ command: "spawn" }}, async ($) => {{
            await Promise.all(Array.from({{ length: {agents} }}, () => $.agent.spawn({{ prompt: "work" }})));
            return {{ text: "" }};
        }});"#
    ));
    let ours = || typed(harness, &harness.tui(&[]), line, agents);
    let native = || typed(harness, &harness.tui_of(&["claude", &spawning]), "/spawn now", agents);
    against_cold_pi(harness, 4.0, &ours, &native);
}

pub fn typed_command() {
    typed_against_cold_pi(&harness(), "/pi:rescue work", 1);
}

pub fn typed_panel() {
    let harness = harness();
    harness.commit_all();
    harness.write("app.py", "one\n");
    typed_against_cold_pi(&harness, "/pi:review --models kimi-k2,kimi-k2-thinking,glm-5,unpriced", 4);
}
