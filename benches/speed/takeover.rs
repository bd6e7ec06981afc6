//! From Claude's 429 to pi's first request, and the conversion of a long conversation.

use crate::harness;
use crate::measure::{Target, compare, ms, ratio, timed};
use crate::start::{ROUNDS, cold_pi};
use ::harness::*;
use pi_bridge::claude::conversation::convert;
use pi_bridge::run::brief::Brief;
use pi_bridge::run::history::Mark;

/// What claude-code-router 2.0.0 sends to its fallback, for a short conversation.
const ROUTER_BYTES: f64 = 42_000.0;
const BYTES_PER_TOKEN: usize = 4;

/// The milliseconds from the 429 to pi's request, and that request's bytes.
fn at_the_limit(harness: &Harness, prompt: &str) -> [f64; 2] {
    let nearly_full = call("Bash", json!({"command": "sleep 3"})).window(0.95, 3600);
    harness.claude([nearly_full, usage_limit(3600)]);
    harness.pi([say("ok")]);
    harness.run(&mut harness.claude_command(&["--print"]), prompt).success();
    let refused = harness.requests(Request::is_main_loops).pop().unwrap();
    let request = harness.last_pi_request();
    [ms(refused.at, request.at), request.body.to_string().len() as f64]
}

pub fn first_request() {
    let harness = harness();
    harness.subscribe();
    harness.allow(&["Bash"]);
    harness.plugin_settings(json!({"takeover": "auto"}));
    let long = "a line of the history, 32 bytes\n".repeat(12_500);
    let [short, _, cold] = compare(
        &harness,
        ROUNDS,
        ["ms", "bytes"],
        [
            ("a short conversation", &|| at_the_limit(&harness, "work")),
            ("one of 400 KB", &|| at_the_limit(&harness, &long)),
            ("cold pi", &|| {
                [cold_pi(&harness, &[])[0], harness.last_pi_request().body.to_string().len() as f64]
            }),
        ],
    );
    ratio("ms from the 429", short[0], Target::AtMost(100.0));
    ratio("times sooner than cold pi", cold[0] / short[0], Target::None);
    ratio("bytes, of the router's", short[1] / ROUTER_BYTES, Target::AtMost(0.25));
}

/// Reads of 2 KB each, as Claude Code hands them over.
fn conversation_of(tokens: usize) -> String {
    let output = "let total = prices.reduce(add);\n".repeat(64);
    let mut messages = vec![json!({"role": "user", "content": [{"type": "text", "text": "read it all"}]})];
    for id in (0..tokens * BYTES_PER_TOKEN / output.len()).map(|number| format!("toolu_{number}")) {
        let call = json!({"type": "tool_use", "id": id, "name": "Read", "input": {"file_path": "/cart.js"}});
        let result = json!({"type": "tool_result", "tool_use_id": id, "content": output});
        messages.extend([
            json!({"role": "assistant", "content": [call]}),
            json!({"role": "user", "content": [result]}),
        ]);
    }
    json!(messages).to_string()
}

/// From Claude Code's JSON to pi's, for a context that holds half of it.
fn conversion_ms(conversation: &str) -> [f64; 1] {
    [timed(|| {
        let converted = convert(serde_json::from_str(conversation).unwrap());
        let mark = Mark::after(&converted.entries);
        let history = converted.into_history(0, mark, "go on", &Brief::default());
        let (entries, _) = history.untold(conversation.len() / BYTES_PER_TOKEN / 2);
        json!(pi_bridge::pi::history::messages(entries)).to_string()
    })]
}

pub fn conversion() {
    let [quarter, whole] = [250_000, 1_000_000].map(conversation_of);
    let [[quarter], [whole]] = compare(
        &harness(),
        ROUNDS,
        ["ms"],
        [("250,000 tokens", &|| conversion_ms(&quarter)), ("1,000,000 tokens", &|| conversion_ms(&whole))],
    );
    ratio("seconds for a million tokens", whole / 1000.0, Target::AtMost(1.0));
    ratio("of four times a quarter", whole / (4.0 * quarter), Target::AtMost(1.5));
}
