//! Many deltas, a large prompt and many agents. "Beyond the host's own" is our time less a native
//! subagent's on the same load.

use crate::measure::{Target, compare, ms, ratio, timed};
use crate::{NATIVE, bare_pi, claude_starts, harness, session};
use ::harness::*;

const ROUNDS: usize = 3;

/// From Claude's calls until it has been told every answer.
fn delegations(harness: &Harness, agent_type: &str, prompts: &[&str], reply: &Reply) -> f64 {
    let reply = reply.clone();
    harness.rule(move |request| (!request.is_main_loops()).then(|| reply.clone()));
    let called = claude_starts(harness, agent_type, prompts, 0);
    session(harness, agent_type, "do it").wait().success();
    assert_eq!(harness.told_claude().matches("<status>completed</status>").count(), prompts.len());
    ms(called.opened_at().unwrap(), harness.requests(Request::is_main_loops).pop().unwrap().at)
}

fn bare(harness: &Harness, prompts: &[&str], reply: &Reply) -> f64 {
    harness.pi(vec![reply.clone(); prompts.len()]);
    timed(|| {
        let all: Vec<_> = prompts.iter().map(|prompt| bare_pi(harness, &[], prompt)).collect();
        all.into_iter().for_each(|pi| drop(pi.wait().success()));
    })
}

fn against_bare_pi(ours: f64, bare: f64, native: f64) {
    ratio("in all, of bare pi", ours / bare, Target::None);
    ratio("beyond the host's own, of bare pi", (ours - native).max(0.0) / bare, Target::AtMost(1.25));
}

/// Each contender gives its time on the usual load and on ten times as much.
fn judge(
    harness: &Harness,
    units: [&str; 2],
    ours: &dyn Fn() -> [f64; 2],
    bare: &dyn Fn() -> [f64; 2],
    native: &dyn Fn() -> [f64; 2],
) {
    let [ours, bare, native] = compare(
        harness,
        ROUNDS,
        units,
        [("pi-bridge", ours), ("bare pi", bare), ("native subagent", native)],
    );
    against_bare_pi(ours[1], bare[1], native[1]);
    ratio("ten times the size takes", ours[1] / ours[0], Target::AtMost(10.0));
}

fn at_both_sizes(harness: &Harness, large: usize, run: impl Fn(usize) -> f64) -> [f64; 2] {
    [large / 10, large].map(|size| {
        harness.reset_server();
        run(size)
    })
}

pub fn deltas() {
    let harness = harness();
    let reply = |count| (0..count).fold(Reply::default(), |reply, _| reply.say("a "));
    let through = |agent_type| {
        at_both_sizes(&harness, 100_000, |count| delegations(&harness, agent_type, &["work"], &reply(count)))
    };
    let alone = || at_both_sizes(&harness, 100_000, |count| bare(&harness, &["work"], &reply(count)));
    judge(&harness, ["ms, 10,000", "ms, 100,000"], &|| through("pi:pi"), &alone, &|| through(NATIVE));
}

/// Timed to the first model request: a parent that wrote so large a call has no room left for the answer.
pub fn prompt() {
    let harness = harness();
    let text = |bytes| "a line of a prompt, \"quoted\", 40 bytes.\n".repeat(bytes / 40) + "end";
    let through = |agent_type| {
        at_both_sizes(&harness, 10 << 20, |bytes| {
            harness.pi([say("ok")]);
            let called = claude_starts(&harness, agent_type, &[&text(bytes)], 0);
            session(&harness, agent_type, "do it").wait();
            assert!(agent_type == NATIVE || harness.pi_requests()[0].user_messages() == [text(bytes)]);
            let agents = harness.requests(|request| {
                if agent_type == NATIVE { request.is_subagents() } else { request.is_pis() }
            });
            // Claude Code refuses to send a native subagent so much: its own share then ends with its reply to the parent.
            let first = agents.first().cloned().or_else(|| harness.requests(|_| true).pop()).unwrap();
            ms(called.opened_at().unwrap(), first.at)
        })
    };
    let alone = || {
        at_both_sizes(&harness, 10 << 20, |bytes| {
            let (text, start) = (text(bytes), std::time::Instant::now());
            bare(&harness, &[&text], &say("ok"));
            ms(start, harness.pi_requests()[0].at)
        })
    };
    judge(&harness, ["ms, 1 MB", "ms, 10 MB"], &|| through("pi:pi"), &alone, &|| through(NATIVE));
}

pub fn agents() {
    let (harness, prompts) = (harness(), ["work"; 16]);
    let through = |agent_type| [delegations(&harness, agent_type, &prompts, &say("ok"))];
    let (ours, native, alone) =
        (|| through("pi:pi"), || through(NATIVE), || [bare(&harness, &prompts, &say("ok"))]);
    let contenders =
        [("pi-bridge", &ours as _), ("bare pi", &alone as _), ("native subagents", &native as _)];
    let [[ours], [alone], [native]] = compare(&harness, ROUNDS, ["ms, 16 at once"], contenders);
    against_bare_pi(ours, alone, native);

    let measured = Gate::default();
    harness.reset_server();
    harness.pi(vec![say("word ".repeat(2000)).wait(&measured); prompts.len()]);
    claude_starts(&harness, "pi:pi", &prompts, 0);
    let session = session(&harness, "pi:pi", "do it");
    eventually("all are at work", || harness.pi_requests().len() == prompts.len());
    ratio(
        "supervisor memory, MB",
        harness.process("supervise").memory_bytes as f64 / 1e6,
        Target::AtMost(20.0),
    );
    measured.open();
    session.wait().success();
}
