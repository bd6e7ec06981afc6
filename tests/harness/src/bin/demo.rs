//! `./start.sh --demo`: the real Claude Code and pi in a throwaway project, on scripted models.

use harness::{Harness, Reply, Request, call, json, say, usage_limit};
use std::process::ExitCode;

const PROMPT: &str = "have pi use kimi k2 and fix the total in cart.sh";
const CART: &str = "#!/bin/sh\n# Prints the sum of the prices given.\ntotal=0\nfor price in \"$@\"; do\n  total=$price\ndone\necho \"$total\"\n";
const TEST: &str = "#!/bin/sh\ntotal=$(sh cart.sh 3 4 5)\n[ \"$total\" = 12 ] && echo \"ok: 3 + 4 + 5 = 12\" || { echo \"not ok: got $total\"; exit 1; }\n";
const CHECK: &str = "sh test.sh";
const NEXT: &str = "Now type \"add a test for an empty cart\". I will have reached my usage limit by then.";
const EMPTY_CART: &str = "#!/bin/sh\n[ \"$(sh cart.sh)\" = 0 ] && echo \"ok: an empty cart costs 0\"\n";
const CLOSING: &str = "That is the whole demo: its models are scripted. Try /pi:handback, /pi:status, /pi:usage or /pi:setup, and leave with /exit.";
const REPORT_OPENINGS: [&str; 4] = ["cart.sh now adds", "The test does not", "pi usage:", "— answered by pi"];
const TERMINAL_VARIABLES: [&str; 5] = ["TERM", "COLORTERM", "TERM_PROGRAM", "TERMINFO", "NO_COLOR"];

/// Word by word, at a pace that the eye can follow.
fn typed(text: &str) -> Reply {
    text.split_inclusive(' ').fold(Reply::default(), |reply, word| reply.say(word).pause(50))
}

fn pis_reply(request: &Request) -> Reply {
    let fix = json!({ "oldText": "total=$price", "newText": "total=$((total + price))" });
    let test = json!({ "command": CHECK });
    match request.tool_results().as_slice() {
        [] => typed("I will run the test and read the script.")
            .call("bash", test)
            .call("read", json!({ "path": "cart.sh" })),
        [_, _] => typed("The loop replaces the total instead of adding to it.")
            .call("edit", json!({ "path": "cart.sh", "edits": [fix] }))
            .call("bash", test),
        [.., result] if result.starts_with("ok") => {
            typed(&format!("cart.sh now adds each price, and `{CHECK}` prints `{}`.", result.trim()))
        }
        [.., result] => typed(&format!("The test does not pass yet: {}", result.trim())),
    }
}

fn pis_reply_in_claudes_place(request: &Request) -> Reply {
    if request.body.to_string().contains("test-empty.sh") {
        return typed(&format!("test-empty.sh checks that an empty cart costs 0.\n\n{CLOSING}"));
    }
    typed("I have the conversation so far: cart.sh is fixed, and one test is missing.")
        .call("write", json!({ "path": "test-empty.sh", "content": EMPTY_CART }))
}

fn claudes_reply(request: &Request) -> Reply {
    if request.messages(&["assistant"]).concat().contains(NEXT) {
        return usage_limit(2 * 60 * 60);
    }
    let heard = request.heard();
    let report =
        heard.lines().filter(|line| REPORT_OPENINGS.iter().any(|words| line.trim().starts_with(words)));
    match report.map(str::trim).collect::<Vec<_>>()[..] {
        [] => say("pi is working on it. Auto mode judges its commands, as it does mine."),
        ref lines => say(format!("{}\n\n{NEXT}", lines.join("\n"))),
    }
}

fn main() -> std::io::Result<ExitCode> {
    let harness = Harness::new(std::env::current_exe()?.with_file_name("pi-bridge"));
    for name in TERMINAL_VARIABLES {
        std::env::var(name).iter().for_each(|value| harness.set_env(name, value));
    }
    harness.subscribe();
    harness.write("cart.sh", CART);
    harness.write("test.sh", TEST);
    harness.commit_all();
    // With no mode set, Claude Code starts in its default.
    harness.write("~/.claude/settings.json", "{}");
    let task = "pi-model: kimi k2\ncart.sh prints the wrong total. Fix it and check the fix.";
    harness.claude([call(
        "Agent",
        json!({ "subagent_type": "pi:pi", "description": "Fix the total", "prompt": task }),
    )]);
    let has_taken_over = |request: &Request| request.is_pis() && request.heard().contains(PROMPT);
    harness.rule(move |request| has_taken_over(request).then(|| pis_reply_in_claudes_place(request)));
    harness.rule(|request| request.is_pis().then(|| pis_reply(request)));
    harness.rule(|request| request.is_main_loops().then(|| claudes_reply(request)));
    let status = harness.claude_command(&["--", PROMPT]).status()?;
    Ok(if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
