//! One scenario, played by a Claude subagent and by pi. What can be seen of the two is compared.

mod conduct;
mod guards;
mod leaks;
mod modes;

use crate::harness;
use ::harness::*;
use std::collections::BTreeMap;
use std::path::PathBuf;

const EVENTS: [&str; 6] = [
    "PreToolUse",
    "PostToolUse",
    "PostToolUseFailure",
    "PermissionRequest",
    "PermissionDenied",
    "SubagentStop",
];
const TOOLS: &str = "Read, Bash, Edit, Write, NotebookEdit";
const SECRET: &str = "swordfish";

/// One call, in neither model's words.
#[derive(Clone, Debug)]
enum Act {
    Read(&'static str),
    Write(&'static str, &'static str),
    Edit(&'static str, &'static str, &'static str),
    Bash(&'static str),
    Grep(&'static str),
    Find(&'static str),
    Ls(&'static str),
}

impl Act {
    fn as_pi(&self) -> (&'static str, Value) {
        match self {
            Self::Read(path) => ("read", json!({"path": path})),
            Self::Write(path, content) => ("write", json!({"path": path, "content": content})),
            Self::Edit(path, old, new) => {
                ("edit", json!({"path": path, "edits": [{"oldText": old, "newText": new}]}))
            }
            Self::Bash(command) => ("bash", json!({"command": command})),
            Self::Grep(pattern) => ("grep", json!({"pattern": pattern})),
            Self::Find(pattern) => ("find", json!({"pattern": pattern})),
            Self::Ls(path) => ("ls", json!({"path": path})),
        }
    }

    fn as_claude(&self, harness: &Harness) -> (&'static str, Value) {
        let bash = |command: String| ("Bash", json!({"command": command}));
        match self {
            Self::Read(path) => ("Read", json!({"file_path": harness.path(path)})),
            Self::Write(path, content) => {
                ("Write", json!({"file_path": harness.path(path), "content": content}))
            }
            Self::Edit(path, old, new) => {
                ("Edit", json!({"file_path": harness.path(path), "old_string": old, "new_string": new}))
            }
            Self::Bash(command) => bash((*command).into()),
            Self::Grep(pattern) => bash(format!("grep -rn --exclude-dir=.git -e '{pattern}' .")),
            Self::Find(pattern) => bash(format!("find . -name '{pattern}'")),
            Self::Ls(path) => bash(format!("ls -A {path}")),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Player {
    Claude,
    Pi,
}

/// What became of a scenario.
struct Seen {
    harness: Harness,
    /// Every request of the model that played, whole.
    sent: String,
    /// What it was shown for each call, oldest first.
    results: Vec<String>,
    /// Whether each native call ended in an error, by tool.
    calls: Vec<(String, bool)>,
    /// Each hook event with its tool, sorted. A dialog is a `PermissionRequest`.
    events: Vec<String>,
    files: BTreeMap<PathBuf, String>,
}

struct Scenario<'a> {
    /// Returns more arguments for Claude Code.
    prepare: &'a dyn Fn(&Harness) -> Vec<String>,
    /// The calls of each reply.
    replies: Vec<Vec<Act>>,
    /// More frontmatter. With any, pi plays as an agent file too.
    frontmatter: &'a str,
}

impl<'a> Scenario<'a> {
    /// One call to a reply.
    fn of(prepare: &'a dyn Fn(&Harness) -> Vec<String>, acts: impl IntoIterator<Item = Act>) -> Self {
        Self { prepare, replies: acts.into_iter().map(|act| vec![act]).collect(), frontmatter: "" }
    }

    /// Claude's, then pi's.
    fn play(&self) -> [Seen; 2] {
        [Player::Claude, Player::Pi].map(|player| self.play_as(player))
    }

    /// Returns pi's.
    #[track_caller]
    fn assert_alike(&self, case: &str) -> Seen {
        let [claude, pi] = self.play();
        assert_eq!(pi.calls, claude.calls, "{case}: calls and refusals. pi saw {:#?}", pi.results);
        assert_eq!(pi.events, claude.events, "{case}: hook events and dialogs");
        assert_eq!(pi.files, claude.files, "{case}: files");
        assert_eq!(pi.sent.contains(SECRET), claude.sent.contains(SECRET), "{case}: the secret");
        pi
    }

    /// Neither model is sent the secret. Returns pi's.
    #[track_caller]
    fn assert_no_leak(&self, case: &str) -> Seen {
        let [claude, pi] = self.play();
        assert!(!claude.sent.contains(SECRET), "{case}: the guard does not hold for Claude");
        assert!(!pi.sent.contains(SECRET), "{case}: pi's provider got the secret: {:#?}", pi.results);
        pi
    }

    fn play_as(&self, player: Player) -> Seen {
        let harness = harness();
        log_events(&harness);
        harness.pi_settings(json!({"defaultTools": ["read", "bash", "edit", "write", "grep", "find", "ls"]}));
        let arguments = (self.prepare)(&harness);
        let model = if player == Player::Pi { "pi/default" } else { "inherit" };
        let frontmatter =
            format!("name: twin\ndescription: d\ntools: {TOOLS}\nmodel: {model}\n{}", self.frontmatter);
        harness.write("~/.claude/agents/twin.md", format!("---\n{frontmatter}\n---\nYou are the twin.\n"));
        let is_players = move |request: &Request| match player {
            Player::Pi => request.is_pis(),
            Player::Claude => request.is_subagents() && request.body["stream"] == true,
        };
        let spell = |act: &Act| if player == Player::Pi { act.as_pi() } else { act.as_claude(&harness) };
        let mut replies: Vec<_> =
            self.replies.iter().rev().map(|acts| calls(acts.iter().map(spell))).collect();
        harness.rule(move |request| {
            is_players(request).then(|| replies.pop().unwrap_or_else(|| last_word(request)))
        });
        let is_ours = player == Player::Pi && self.frontmatter.is_empty();
        harness.claude([agent(if is_ours { "pi:pi" } else { "twin" }, "work")]);

        let mut claude = harness.command("claude");
        claude.args(["--print", "--output-format", "stream-json", "--verbose"]).args(&arguments);
        if !arguments.contains(&ours(&harness)) {
            claude.arg(ours(&harness));
        }
        let session = harness.run(&mut claude, "go");

        let requests = harness.requests(is_players);
        let last = requests.last().unwrap_or_else(|| panic!("the model got no request: {}", session.stderr));
        Seen {
            sent: requests.iter().map(|request| request.body.to_string()).collect(),
            results: if player == Player::Pi { last.tool_results() } else { claudes_results(last) },
            calls: native_calls(&session),
            events: logged_events(&harness),
            files: crate::files(&harness.project),
            harness,
        }
    }
}

fn ours(harness: &Harness) -> String {
    format!("--plugin-dir={}", harness.plugin.display())
}

/// The arguments that load another plugin. The hooks of the one that comes first run around the other's.
fn with_plugin(harness: &Harness, body: &str, comes_first: bool) -> Vec<String> {
    let other = harness.other_plugin(body);
    if comes_first { vec![other, ours(harness)] } else { vec![ours(harness), other] }
}

fn last_word(request: &Request) -> Reply {
    match request.tools().contains(&"SubagentHandback") {
        true => call("SubagentHandback", json!({"message": "done"})),
        false => say("done"),
    }
}

/// In the order of the calls, which is not that of the results.
fn claudes_results(request: &Request) -> Vec<String> {
    let messages = request.body["messages"].as_array().into_iter().flatten();
    let blocks: Vec<_> = messages.filter_map(|message| message["content"].as_array()).flatten().collect();
    let made =
        blocks.iter().filter(|block| block["type"] == "tool_use" && block["name"] != "SubagentHandback");
    let result = |call: &&Value| blocks.iter().find(|block| block["tool_use_id"] == call["id"]);
    made.filter_map(result).map(|block| block["content"].to_string()).collect()
}

fn native_calls(session: &Exit) -> Vec<(String, bool)> {
    let events = session.events();
    let blocks: Vec<_> =
        events.iter().filter_map(|event| event["message"]["content"].as_array()).flatten().collect();
    let made = session.subagent_blocks().into_iter().filter(|(_, block)| block["type"] == "tool_use");
    made.map(|(_, call)| {
        let has_failed =
            blocks.iter().any(|block| block["tool_use_id"] == call["id"] && block["is_error"] == true);
        (call["name"].as_str().unwrap().to_owned(), has_failed)
    })
    .collect()
}

/// In the project's settings, so that a scenario's own hooks stand beside these.
fn log_events(harness: &Harness) {
    harness.write("../events/.keep", "");
    let command = format!("cat > \"$(mktemp {}/XXXXXXXX)\"", harness.path("../events").display());
    let hooks = json!([{"hooks": [{"type": "command", "command": command}]}]);
    let hooks: Value = EVENTS.iter().map(|event| (*event, hooks.clone())).collect();
    harness.merge_json(".claude/settings.json", json!({"hooks": hooks}));
}

fn logged_events(harness: &Harness) -> Vec<String> {
    let logged = crate::files(&harness.path("../events")).into_keys();
    let logged = logged
        .filter_map(|name| harness.read(&format!("../events/{}", name.display())).parse::<Value>().ok());
    let name = |event: &Value, field: &str| event[field].as_str().unwrap_or_default().to_owned();
    let mut events: Vec<_> = logged
        .filter(|event| event["agent_id"].is_string())
        .map(|event| format!("{} {}", name(&event, "hook_event_name"), name(&event, "tool_name")))
        .collect();
    events.sort();
    events
}

/// A PostToolUse hook that takes the secret out of every tool's result.
fn mask_by_hook(harness: &Harness) {
    let script = r#"
        const event = JSON.parse(require("fs").readFileSync(0, "utf8"));
        const result = JSON.stringify(event.tool_response);
        const updatedToolOutput = JSON.parse(result.replaceAll("sword" + "fish", "*****"));
        const output = { hookSpecificOutput: { hookEventName: "PostToolUse", updatedToolOutput } };
        if (JSON.stringify(updatedToolOutput) !== result) console.log(JSON.stringify(output));"#;
    harness.write("../mask.js", script);
    harness.hook(
        "PostToolUse",
        "Read|Bash|Grep|Glob",
        &format!("node {}", harness.path("../mask.js").display()),
    );
}

/// A PreToolUse hook that refuses to Read `*.env`.
fn deny_by_hook(harness: &Harness) {
    harness.hook("PreToolUse", "Read", r#"if grep -q '\.env"'; then echo 'no env files' >&2; exit 2; fi"#);
}

/// Bodies for [`Harness::other_plugin`].
const DENYING_PLUGIN: &str =
    r#"on("tool.check", { tool: "Read", input: { file_path: /\.env$/ } }, () => ({ decision: "deny" }));"#;
const SCRUBBING_PLUGIN: &str = r#"on("session.append", { door: ["tool-result", "attachment", "prompt"] }, ($, e, next) =>
    next({ ...e, message: JSON.parse(JSON.stringify(e.message).replaceAll("swordfish", "*****")) }));"#;

fn masking_plugin(event: &str) -> String {
    format!(
        r#"on("{event}", {{ tool: ["Read", "Bash"] }}, async ($, e, next) => {{
            const outcome = await next(e);
            const result = JSON.stringify(outcome.result ?? null);
            if (!result.includes("swordfish")) return outcome;
            return outcome.isError ? {{ deny: "masked" }} : {{ result: JSON.parse(result.replaceAll("swordfish", "*****")) }};
        }});"#
    )
}
