//! `./start.sh --demo`: the real Claude Code and pi in a throwaway project, on scripted models.

use bed::{Bed, Reply, Request, call, json, say};
use std::process::ExitCode;

const PROMPT: &str = "have pi use kimi k2 and fix the total in cart.sh";
const CART: &str = "#!/bin/sh\n# Prints the sum of the prices given.\ntotal=0\nfor price in \"$@\"; do\n  total=$price\ndone\necho \"$total\"\n";
const CHECK: &str = "sh cart.sh 3 4 5";
const CLOSING: &str = "That is the whole demo: its models are scripted. Try /pi:status, /pi:usage or /pi:setup, and leave with /exit.";
const TERMINAL_VARIABLES: [&str; 5] = ["TERM", "COLORTERM", "TERM_PROGRAM", "TERMINFO", "NO_COLOR"];

/// Word by word, at a pace that the eye can follow.
fn typed(text: &str) -> Reply {
    text.split_inclusive(' ').fold(Reply::default(), |reply, word| reply.say(word).pause(50))
}

fn pis_reply(request: &Request) -> Reply {
    let fix = json!({ "oldText": "total=$price", "newText": "total=$((total + price))" });
    match request.tool_results().as_slice() {
        [] => typed("I will read the script first.").call("read", json!({ "path": "cart.sh" })),
        [_] => typed("The loop replaces the total instead of adding to it.")
            .call("edit", json!({ "path": "cart.sh", "edits": [fix] })),
        [_, edit] if edit.starts_with("Successfully") => {
            typed("Now to check it.").call("bash", json!({ "command": CHECK }))
        }
        [_, _] => typed("The edit was refused, so cart.sh is as it was."),
        [.., total] => typed(&format!("cart.sh now adds each price: `{CHECK}` prints {}.", total.trim())),
    }
}

fn claudes_reply(request: &Request) -> Reply {
    let heard = request.heard();
    let report = heard.rsplit_once("<result>").and_then(|(_, rest)| rest.split_once("</result>"));
    match report {
        Some((report, _)) => say(format!("{report}\n\n{CLOSING}")),
        None => say("pi is working on it. Claude Code will ask you before pi changes the file."),
    }
}

fn main() -> std::io::Result<ExitCode> {
    let bed = Bed::new(std::env::current_exe()?.with_file_name("pi-bridge"));
    for name in TERMINAL_VARIABLES {
        std::env::var(name).iter().for_each(|value| bed.set_env(name, value));
    }
    bed.write("cart.sh", CART);
    bed.commit_all();
    bed.allow(&[&format!("Bash({CHECK})")]);
    let task = "pi-model: kimi k2\ncart.sh prints the wrong total. Fix it and check the fix.";
    bed.claude([call(
        "Agent",
        json!({ "subagent_type": "pi:pi", "description": "Fix the total", "prompt": task }),
    )]);
    bed.rule(|request| request.is_pis().then(|| pis_reply(request)));
    bed.rule(|request| request.is_main_loops().then(|| claudes_reply(request)));
    let status = bed.claude_command(&["--", PROMPT]).status()?;
    Ok(if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
