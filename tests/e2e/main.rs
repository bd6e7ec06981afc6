//! End-to-end scenarios on the real Claude Code, pi, git and tmux. `./test.sh` installs them.

mod abilities;
mod accounts;
mod agents;
mod allowances;
mod answers;
mod auto_mode;
mod chaos;
mod conversations;
mod delegation;
mod diagnostics;
mod doctor;
mod faults;
mod first_use;
mod formats;
mod install;
mod managed;
mod models;
mod opinions;
mod packages;
mod parity;
mod permissions;
mod plan;
mod processes;
mod promises;
mod race;
mod reach;
mod records;
mod review;
mod routes;
mod stops;
mod takeover;
mod teammates;
mod terminal;
mod tools;
mod warm;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

fn harness() -> harness::Harness {
    harness::Harness::new(env!("CARGO_BIN_EXE_pi-bridge"))
}

/// A reviewer's answer.
const APPROVAL: &str = r#"{"verdict": "approve", "summary": "Fine.", "findings": []}"#;

/// pi compacts all that it can when it has to, and its model writes this summary.
fn summarize_with(harness: &harness::Harness, summary: harness::Reply) {
    harness.pi_settings(harness::json!({"compaction": {"keepRecentTokens": 1}}));
    harness.rule(move |request| asks_for_summary(request).then(|| summary.clone()));
}

fn asks_for_summary(request: &harness::Request) -> bool {
    request.is_pis() && request.tools().is_empty()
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
fn assert_provider_never_saw(harness: &harness::Harness, text: &str) {
    assert!(!harness.pi_requests().is_empty());
    harness.pi_requests().iter().for_each(|request| harness::assert_lacks(&request.body.to_string(), text));
}

/// What a slash command with `--json` prints. Claude Code puts the plugin's name before it.
#[track_caller]
fn slash_json(harness: &harness::Harness, line: &str) -> harness::Value {
    serde_json::from_str(harness.slash(line).success().trim_start_matches("pi: ")).unwrap()
}

/// Claude's message to the agent that `harness::agent` started.
fn message(text: &str) -> harness::Reply {
    harness::call("SendMessage", harness::json!({"to": "helper", "summary": "a message", "message": text}))
}

/// The configuration of a real stdio MCP server with the tools `add` and `wipe`.
fn mcp_server() -> harness::Value {
    harness::json!({"command": "node", "args": [harness::repository().join("tests/e2e/fixtures/notes-server.mjs")]})
}

const PIXEL: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\x06\0\0\0\x1f\x15\xc4\x89\
    \0\0\0\rIDATx\xdac\xfc\xcf\xc0P\x0f\0\x04\x85\x01\x80\x84\xa9\x8c!\0\0\0\0IEND\xaeB`\x82";

/// What the files below `root` hold, but for those whose names start with a dot.
fn files(root: &Path) -> BTreeMap<PathBuf, String> {
    files_in(root, root)
}

fn files_in(dir: &Path, root: &Path) -> BTreeMap<PathBuf, String> {
    let paths = std::fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    let visible = paths.filter(|path| !path.file_name().unwrap().to_string_lossy().starts_with('.'));
    visible
        .flat_map(|path| match std::fs::read(&path) {
            Ok(bytes) => [(path.strip_prefix(root).unwrap().into(), bytes.escape_ascii().to_string())].into(),
            Err(_) => files_in(&path, root),
        })
        .collect()
}

/// A plugin that stands for an organization with a rule about its data.
const DATA_RULES: &str = r#"on("session.info", async ($, e, next) => ({ value: { ...(await next(e)).value, dataRules: ["hipaa"] } }));"#;
