//! End-to-end scenarios on the real Claude Code, pi, git and tmux. `./test.sh` installs them.

mod accounts;
mod agents;
mod answers;
mod chaos;
mod conversations;
mod delegation;
mod doctor;
mod faults;
mod formats;
mod install;
mod models;
mod packages;
mod permissions;
mod processes;
mod race;
mod records;
mod review;
mod teammates;
mod terminal;
mod tools;
mod warm;

fn bed() -> bed::Bed {
    bed::Bed::new(env!("CARGO_BIN_EXE_pi-bridge"))
}

/// A pi extension whose tool leaves a file named after its argument.
const DEPLOY_TOOL: &str = r#"
    pi.registerTool({
        name: "deploy", label: "deploy", description: "Deploys",
        parameters: { type: "object", properties: { to: { type: "string" } } },
        async execute(_id, { to }) {
            process.getBuiltinModule("fs").writeFileSync(`deployed-${to}`, "");
            return { content: [{ type: "text", text: `deployed to ${to}` }], details: {} };
        },
    });"#;

#[track_caller]
fn assert_provider_never_saw(bed: &bed::Bed, text: &str) {
    assert!(!bed.pi_requests().is_empty());
    bed.pi_requests().iter().for_each(|request| bed::assert_lacks(&request.body.to_string(), text));
}

/// Claude's message to the agent that `bed::agent` started.
fn message(text: &str) -> bed::Reply {
    bed::call("SendMessage", bed::json!({"to": "helper", "summary": "a message", "message": text}))
}

/// The configuration of a real stdio MCP server with the tools `add` and `wipe`.
fn mcp_server() -> bed::Value {
    bed::json!({"command": "node", "args": [bed::repository().join("tests/e2e/fixtures/notes-server.mjs")]})
}
