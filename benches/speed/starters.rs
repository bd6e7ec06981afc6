//! The same starts by pi-bridge, by the floor and by Claude's own subagents, against a cold pi.

use crate::floor::{REHEARSAL, relaying};
use crate::measure::{Target, compare, ms, ratio};
use crate::start::{ROUNDS, cold_pi};
use crate::{APPROVAL, NATIVE};
use ::harness::*;

#[derive(Clone, Copy, PartialEq)]
pub enum Starter {
    Ours,
    Floor,
    Native,
}

impl Starter {
    pub fn agent_type(self) -> &'static str {
        if self == Self::Ours { "pi:pi" } else { NATIVE }
    }

    /// The argument that loads its plugin, for so many agents at once. The others have `hooks` in place of our commands.
    pub fn plugin(self, harness: &Harness, agents: usize, hooks: &str) -> String {
        match self {
            Self::Ours => format!("--plugin-dir={}", harness.plugin.display()),
            Self::Floor => harness.other_plugin(&format!("{hooks}\n{}", relaying(agents))),
            Self::Native => harness.other_plugin(hooks),
        }
    }

    /// A headless session, in which every agent answers at once.
    pub fn session(self, harness: &Harness, prompt: &str) -> Running {
        answer_agents(harness);
        let plugin = (self != Self::Native).then(|| self.plugin(harness, 1, ""));
        harness.spawn(harness.command("claude").args(plugin).arg("--print"), prompt)
    }
}

pub fn answer_agents(harness: &Harness) {
    harness.rule(|request| (request.is_pis() || request.is_subagents()).then(|| say(APPROVAL)));
}

pub fn agents_requests(harness: &Harness) -> Vec<Request> {
    harness.requests(|request| {
        request.is_subagents() || request.is_pis() && request.user_messages() != [REHEARSAL]
    })
}

/// From each of Claude's calls to its agent's request.
pub fn starts(harness: &Harness, calls: &[Gate]) -> Vec<f64> {
    let requests = agents_requests(harness);
    assert_eq!(requests.len(), calls.len());
    calls.iter().zip(requests).map(|(call, request)| ms(call.opened_at().unwrap(), request.at)).collect()
}

/// The slowest of each starter's starts is judged.
pub fn against_cold_pi(harness: &Harness, times_sooner: f64, starts: &dyn Fn(Starter) -> Vec<f64>) {
    let slowest = |starter| {
        let slowest = starts(starter).into_iter().reduce(f64::max).unwrap();
        // A plugin that fails to load leaves its agents to Claude.
        assert_eq!(harness.requests(Request::is_subagents).is_empty(), starter != Starter::Native);
        [slowest]
    };
    let [[ours], [floor], [native], [bare]] = compare(
        harness,
        ROUNDS,
        ["ms"],
        [
            ("pi-bridge", &|| slowest(Starter::Ours)),
            ("the floor", &|| slowest(Starter::Floor)),
            ("native subagent", &|| slowest(Starter::Native)),
            ("cold pi", &|| cold_pi(harness, &[])),
        ],
    );
    ratio("times sooner than cold pi", bare / ours, Target::AtLeast(times_sooner));
    ratio("the same for the floor", bare / floor, Target::None);
    ratio("the same for a native subagent", bare / native, Target::None);
}
