//! pi in Claude's place in the main conversation.

mod commands;
mod limits;
mod main_loop;

use harness::*;

fn bash(command: &str) -> Reply {
    call("bash", json!({"command": command}))
}

/// A subscription with `takeover` set, whose commands are allowed.
fn subscriber(takeover: &str) -> Harness {
    let harness = crate::harness();
    harness.subscribe();
    harness.allow(&["Bash"]);
    harness.plugin_settings(json!({"takeover": takeover}));
    harness
}

/// One headless prompt.
fn ask(harness: &Harness, prompt: &str, args: &[&str]) -> Exit {
    harness.run(harness.claude_command(&["--print"]).args(args), prompt)
}

fn claudes_requests(harness: &Harness) -> usize {
    harness.requests(Request::is_main_loops).len()
}

fn messages(request: &Request) -> &[Value] {
    request.body["messages"].as_array().unwrap()
}
