//! What Claude's own work pays for the plugin, which is armed to take over, and for a proxy in its place.

use crate::floor::WATCHING;
use crate::harness;
use crate::measure::{Target, compare, ms, quantile, ratio};
use crate::steady::{reads, round_trips};
use ::harness::*;
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::time::Instant;

const HISTORY_BYTES: usize = 400_000;

/// What Claude Code itself spends on loading any plugin with hooks.
const EMPTY: &str = r#"on("session.start", ($, e, next) => next(e));"#;

/// A copy of the plugin, with its commands and agents, whose hooks are `register` alone. Returns the
/// argument that loads it.
fn copy_with(harness: &Harness, name: &str, register: &str) -> String {
    let folder = format!("~/{name}");
    copy(&harness.plugin, &harness.path(&folder));
    harness.write(&format!("{folder}/hooks/hooks.json"), r#"{"modules": ["./other.ts"]}"#);
    harness.write(&format!("{folder}/hooks/other.ts"), register);
    format!("--plugin-dir={}", harness.path(&folder).display())
}

fn with_plugin(harness: &Harness, plugin: &str) -> Command {
    let mut claude = harness.command("claude");
    claude.arg(plugin);
    claude
}

/// Starts claude-code-router in front of the scripted server, and returns its URL.
fn start_router(harness: &Harness) -> String {
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let provider = json!({
        "name": "scripted",
        "api_base_url": format!("{}/v1/messages", harness.url()),
        "api_key": "scripted",
        "models": ["claude"],
        "transformer": {"use": ["Anthropic"]},
    });
    let config = json!({
        "HOST": address.ip(),
        "PORT": address.port(),
        "LOG": false,
        "Providers": [provider],
        "Router": {"default": "scripted,claude"},
    });
    harness.merge_json("~/.claude-code-router/config.json", config);
    let program = repository().join(".tools/router/node_modules/.bin/ccr");
    // The harness ends it.
    harness.spawn(harness.command(program).arg("start"), "");
    eventually("the router listens", || TcpStream::connect(address).is_ok());
    format!("http://{address}")
}

/// The time to the first request, the bytes of its system text, and the time of a turn with no history and with much.
fn work(harness: &Harness, claude: impl Fn() -> Command) -> [f64; 4] {
    let session = |prompt: &str| {
        harness.reset_server();
        harness.claude(reads(harness, false, 40));
        harness.run(claude().arg("--print"), prompt).success();
        harness.requests(Request::is_main_loops)
    };
    let started = Instant::now();
    let short = session("read on");
    let long = session(&"a line of the history, 32 bytes\n".repeat(HISTORY_BYTES / 32));
    let turn = |requests: &[Request]| quantile(&round_trips(requests), 0.5);
    [ms(started, short[0].at), short[0].body.to_string().len() as f64, turn(&short), turn(&long)]
}

pub fn unused() {
    let harness = harness();
    let router_url = start_router(&harness);
    let through_router = || {
        let mut claude = harness.command("claude");
        claude.env("ANTHROPIC_BASE_URL", &router_url);
        claude
    };
    let empty = harness.other_plugin(EMPTY);
    let register = |hooks: &str| format!("export function register(on) {{ {EMPTY} {hooks} }}");
    let unhooked = copy_with(&harness, "unhooked", &format!(r#"import "./register.ts"; {}"#, register("")));
    let watching = copy_with(&harness, "watching", &register(WATCHING));
    let [ours, none, empty, files, floor, router] = compare(
        &harness,
        15,
        ["ms to start", "bytes a request", "ms a turn", "ms at 400 KB"],
        [
            ("with the plugin", &|| work(&harness, || harness.claude_command(&[]))),
            ("no plugin", &|| work(&harness, || harness.command("claude"))),
            ("an empty plugin with one hook", &|| work(&harness, || with_plugin(&harness, &empty))),
            ("the same with our files", &|| work(&harness, || with_plugin(&harness, &unhooked))),
            ("a takeover's hooks, doing nothing", &|| work(&harness, || with_plugin(&harness, &watching))),
            ("claude-code-router", &|| work(&harness, through_router)),
        ],
    );
    ratio("start, of no plugin", ours[0] / none[0], Target::None);
    ratio("start, of an empty plugin", ours[0] / empty[0], Target::AtMost(1.08));
    ratio("the floor's start, of an empty plugin", floor[0] / empty[0], Target::None);
    ratio("the start with our files alone, of an empty plugin", files[0] / empty[0], Target::None);
    ratio("bytes added to a request", ours[1] - none[1], Target::AtMost(987.0));
    for (at, turn, share) in [(2, "turn", 0.2), (3, "turn at 400 KB", 0.05)] {
        ratio(&format!("{turn}, of no plugin"), ours[at] / none[at], Target::AtMost(1.35));
        ratio(&format!("the floor's {turn}, of no plugin"), floor[at] / none[at], Target::None);
        let added = |with: [f64; 4]| (with[at] - none[at]) / (router[at] - none[at]);
        ratio(&format!("time added to a {turn}, of the router's"), added(ours), Target::AtMost(share));
        ratio("the same for the floor", added(floor), Target::None);
    }
}
