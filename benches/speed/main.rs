//! pi-bridge beside its baselines, in the real Claude Code. `./bench.sh` runs it and
//! `docs/performance.md` explains it.
#![allow(clippy::print_stdout)]

mod commands;
mod floor;
mod later;
mod load;
mod measure;
mod plans;
mod races;
mod start;
mod starters;
mod steady;
mod takeover;
mod unused;

use ::harness::*;

const MEASURES: &[(&str, fn())] = &[
    ("start-warm", start::warm),
    ("start-packages", start::warm_with_packages),
    ("follow-up", start::follow_up),
    ("start-cold", start::without_warning),
    ("later-agents", later::of_a_turn),
    ("later-one-reply", later::in_one_reply),
    ("later-refresh", later::after_a_refresh),
    ("later-routed", later::routed),
    ("later-task", later::next_task),
    ("typed-command", later::typed_command),
    ("typed-panel", later::typed_panel),
    ("takeover", takeover::first_request),
    ("conversion", takeover::conversion),
    ("tool-call", steady::tool_calls),
    ("token", steady::token_latency),
    ("unused", unused::unused),
    ("deltas", load::deltas),
    ("prompt", load::prompt),
    ("agents", load::agents),
    ("status", commands::status),
    ("run", commands::run),
    ("panel", commands::panel),
    ("diff", commands::diff),
    ("plan-100k", plans::in_100_000_files),
    ("plan-long", plans::long),
    ("race-10k", races::of_10_000_files),
    ("race-100k", races::of_100_000_files),
];

fn main() {
    let wanted: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    for (name, measure) in MEASURES {
        if wanted.is_empty() || wanted.iter().any(|word| name.contains(word)) {
            println!("\n{name}");
            measure();
        }
    }
}

fn harness() -> Harness {
    Harness::new(env!("CARGO_BIN_EXE_pi-bridge"))
}

fn bare_pi(harness: &Harness, args: &[&str], prompt: &str) -> Running {
    harness.spawn(harness.command("pi").args(["--mode", "json"]).args(args), prompt)
}

/// A headless session that prints its result only. A native subagent's has no plugin.
fn session(harness: &Harness, agent_type: &str, prompt: &str) -> Running {
    let mut claude =
        if agent_type == NATIVE { harness.command("claude") } else { harness.claude_command(&[]) };
    harness.spawn(claude.arg("--print"), prompt)
}

/// Claude starts these agents after `thinking_ms`. The gate opens as it writes the calls.
fn claude_starts(harness: &Harness, agent_type: &str, prompts: &[&str], thinking_ms: u64) -> Gate {
    let called = Gate::default();
    let opening = Reply::default().pause(thinking_ms).open(&called);
    let input = |prompt| json!({"subagent_type": agent_type, "description": "a task", "prompt": prompt, "name": format!("helper{}", prompts.len())});
    harness.claude([prompts.iter().fold(opening, |reply, prompt| reply.call("Agent", input(prompt)))]);
    called
}

const APPROVAL: &str = r#"{"verdict": "approve", "summary": "Fine.", "findings": []}"#;
const NATIVE: &str = "general-purpose";
