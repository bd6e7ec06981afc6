//! One throwaway machine: a home, a git project, a copy of the plugin and a model server.

use crate::request::Request;
use crate::script::{Reply, in_order};
use crate::server::Server;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use tempfile::TempDir;

/// pi's default model. Like `mock/kimi-k2-thinking` and `other/glm-5`, it costs $1 per million
/// tokens in and $10 out; `other/unpriced` has no price.
pub const MODEL: &str = "mock/kimi-k2";
const PLUGIN_PARTS: [&str; 7] =
    [".claude-plugin/plugin.json", "agents", "bin", "commands", "hooks", "scripts", "Cargo.toml"];
const PROGRAMS: [&str; 5] = ["claude", "pi", "node", "git", "tmux"];
const API_KEY: &str = "scripted";

pub struct Harness {
    pub home: PathBuf,
    pub project: PathBuf,
    pub plugin: PathBuf,
    /// First on PATH: links to the real programs.
    pub bin: PathBuf,
    pub(crate) server: Server,
    environment: Mutex<BTreeMap<String, String>>,
    pub(crate) dir: TempDir,
}

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap().into()
}

pub fn copy(from: &Path, to: &Path) {
    if from.is_dir() {
        std::fs::read_dir(from)
            .unwrap()
            .flatten()
            .for_each(|entry| copy(&entry.path(), &to.join(entry.file_name())));
    } else {
        std::fs::create_dir_all(to.parent().unwrap()).unwrap();
        std::fs::copy(from, to).unwrap();
    }
}

fn merge(into: &mut Value, more: Value) {
    match (into, more) {
        (Value::Object(into), Value::Object(more)) => {
            more.into_iter().for_each(|(key, value)| merge(into.entry(key).or_insert(Value::Null), value));
        }
        (into, more) => *into = more,
    }
}

impl Harness {
    pub fn new(binary: impl AsRef<Path>) -> Self {
        // Under /tmp, since tmux's socket needs a short path.
        let dir = tempfile::Builder::new()
            .prefix("run")
            .tempdir_in(Path::new("/tmp").canonicalize().unwrap())
            .unwrap();
        let [home, project, plugin, bin, tmp] =
            ["home", "project", "plugin", "bin", "tmp"].map(|name| dir.path().join(name));
        for folder in [&home, &project, &plugin.join("libexec"), &bin, &tmp] {
            std::fs::create_dir_all(folder).unwrap();
        }
        PLUGIN_PARTS.iter().for_each(|part| copy(&repository().join(part), &plugin.join(part)));
        symlink(&binary, plugin.join("libexec/pi-bridge")).unwrap();
        for program in PROGRAMS {
            // A test that needs a missing one fails when it runs it.
            which::which(program).into_iter().for_each(|found| symlink(found, bin.join(program)).unwrap());
        }
        let harness =
            Self { home, project, plugin, bin, server: Server::start(), environment: Mutex::default(), dir };
        let text = |path: &Path| path.to_string_lossy().into_owned();
        for (name, value) in [
            ("HOME", text(&harness.home).as_str()),
            ("TMPDIR", &text(&tmp)),
            ("CLAUDE_CODE_TMPDIR", &text(&tmp)),
            ("PATH", &format!("{}:/usr/bin:/bin", text(&harness.bin))),
            (crate::processes::MARK, &text(harness.dir.path())),
            // Shared, as on a machine where pi has run before.
            ("NODE_COMPILE_CACHE", &text(&repository().join("target/node-compile-cache"))),
            ("SHELL", "/bin/bash"),
            ("LANG", "C.UTF-8"),
            ("TERM", "xterm-256color"),
            ("ANTHROPIC_BASE_URL", &harness.server.url),
            ("ANTHROPIC_API_KEY", API_KEY),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
            ("DISABLE_AUTOUPDATER", "1"),
            ("PI_OFFLINE", "1"),
        ] {
            harness.set_env(name, value);
        }
        harness.configure();
        harness
    }

    fn configure(&self) {
        let trusted = json!({ self.project.to_string_lossy(): { "hasTrustDialogAccepted": true } });
        let state = json!({ "hasCompletedOnboarding": true, "hasSeenAutoDefaultNudge": true, "customApiKeyResponses": { "approved": [API_KEY] }, "projects": trusted });
        self.merge_json("~/.claude.json", state);
        self.claude_settings(json!({ "permissions": { "defaultMode": "default" } }));
        let cost = json!({ "input": 1, "output": 10, "cacheRead": 0.1, "cacheWrite": 1 });
        let priced = |id: &str| json!({ "id": id, "reasoning": true, "input": ["text", "image"], "contextWindow": 200_000, "cost": cost });
        let provider = |models: Value| json!({ "baseUrl": format!("{}/v1", self.server.url), "api": "openai-completions", "apiKey": "scripted-provider-key", "models": models });
        let mock = provider(json!([priced("kimi-k2"), priced("kimi-k2-thinking")]));
        let other = provider(json!([priced("glm-5"), priced("qwen/qwen3-coder:free"), { "id": "unpriced" }]));
        self.merge_json("~/.pi/agent/models.json", json!({ "providers": { "mock": mock, "other": other } }));
        self.pi_settings(
            json!({ "defaultProvider": "mock", "defaultModel": "kimi-k2", "retry": { "baseDelayMs": 20 } }),
        );
        self.write(
            "~/.gitconfig",
            "[user]\nname = test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n",
        );
        self.git(&["init", "--quiet"]);
    }

    /// `~/…` is in the home; any other relative path is in the project.
    pub fn path(&self, path: &str) -> PathBuf {
        path.strip_prefix("~/").map_or_else(|| self.project.join(path), |rest| self.home.join(rest))
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.path(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.path(path)).unwrap_or_else(|error| panic!("cannot read {path}: {error}"))
    }

    pub fn merge_json(&self, path: &str, more: Value) {
        let mut json =
            std::fs::read(self.path(path)).map_or(json!({}), |old| serde_json::from_slice(&old).unwrap());
        merge(&mut json, more);
        self.write(path, json.to_string());
    }

    pub fn claude_settings(&self, more: Value) {
        self.merge_json("~/.claude/settings.json", more);
    }

    pub fn allow(&self, rules: &[&str]) {
        self.claude_settings(json!({ "permissions": { "allow": rules } }));
    }

    pub fn deny(&self, rules: &[&str]) {
        self.claude_settings(json!({ "permissions": { "deny": rules } }));
    }

    /// A settings hook that runs `script` in a shell.
    pub fn hook(&self, event: &str, matcher: &str, script: &str) {
        let hooks = json!([{ "matcher": matcher, "hooks": [{ "type": "command", "command": script }] }]);
        self.claude_settings(json!({ "hooks": { event: hooks } }));
    }

    /// Another plugin, whose `register` has this body. Returns the argument that loads it.
    pub fn other_plugin(&self, body: &str) -> String {
        self.write("../guard/.claude-plugin/plugin.json", r#"{"name": "guard"}"#);
        self.write("../guard/hooks/hooks.json", r#"{"modules": ["./register.ts"]}"#);
        self.write("../guard/hooks/register.ts", format!("export function register(on) {{\n{body}\n}}\n"));
        format!("--plugin-dir={}", self.dir.path().join("guard").display())
    }

    pub fn sandbox(&self, more: Value) {
        let mut sandbox = json!({ "enabled": true, "autoAllowBashIfSandboxed": true, "failIfUnavailable": true, "enableWeakerNestedSandbox": true });
        merge(&mut sandbox, more);
        self.claude_settings(json!({ "sandbox": sandbox }));
    }

    pub fn permission_mode(&self, mode: &str) {
        self.claude_settings(json!({ "permissions": { "defaultMode": mode } }));
        // Root may bypass permissions only where it says that it is in a container.
        self.set_env("IS_SANDBOX", "1");
    }

    /// Signs Claude Code in as to a subscription, in place of its key.
    pub fn subscribe(&self) {
        self.environment.lock().unwrap().remove("ANTHROPIC_API_KEY");
        self.set_env("CLAUDE_CODE_OAUTH_TOKEN", "scripted");
    }

    /// `mode` is `tmux` or `in-process`.
    pub fn teams(&self, mode: &str) {
        self.claude_settings(
            json!({ "env": { "CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS": "1" }, "teammateMode": mode }),
        );
    }

    pub fn plugin_settings(&self, options: Value) {
        self.claude_settings(json!({ "pluginConfigs": { "pi@inline": { "options": options } } }));
    }

    pub fn pi_settings(&self, more: Value) {
        self.merge_json("~/.pi/agent/settings.json", more);
    }

    /// One of the user's own pi extensions; `body` has `pi` in scope.
    pub fn pi_extension(&self, name: &str, body: &str) {
        self.write(
            &format!("~/.pi/agent/extensions/{name}.ts"),
            format!("export default function (pi) {{\n{body}\n}}\n"),
        );
    }

    /// Packages from npm, which `./test.sh` has installed.
    pub fn pi_packages(&self, names: &[&str]) {
        let installed =
            names.iter().map(|name| repository().join(".tools/pi-packages/node_modules").join(name));
        let installed =
            installed.inspect(|dir| assert!(dir.is_dir(), "{} is missing. Use ./test.sh", dir.display()));
        self.pi_settings(json!({ "packages": installed.collect::<Vec<_>>() }));
    }

    pub fn set_env(&self, name: &str, value: &str) {
        self.environment.lock().unwrap().insert(name.into(), value.into());
    }

    /// A command in the project, with the harness's environment and no other.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.project).env_clear().envs(&*self.environment.lock().unwrap());
        command
    }

    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        self.run(self.command("git").args(args), "").success()
    }

    pub fn commit_all(&self) {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--allow-empty", "--message", "work"]);
    }

    pub fn url(&self) -> &str {
        &self.server.url
    }

    /// Answers any request that `rule` has a reply for. Earlier rules and scripts go first.
    pub fn rule(&self, rule: impl FnMut(&Request) -> Option<Reply> + Send + 'static) {
        self.server.scripts.lock().unwrap().rules.push(Box::new(rule));
    }

    /// What pi's model replies, in order.
    pub fn pi(&self, replies: impl IntoIterator<Item = Reply>) {
        self.rule(in_order(replies, Request::is_pis));
    }

    /// The same, for requests to this model id only.
    pub fn pi_on(&self, model: &str, replies: impl IntoIterator<Item = Reply>) {
        let model = model.to_owned();
        self.rule(in_order(replies, move |request| request.is_pis() && request.model() == model));
    }

    /// The same, for conversations whose task holds `words` only.
    pub fn pi_for(&self, words: &str, replies: impl IntoIterator<Item = Reply>) {
        let words = words.to_owned();
        self.rule(in_order(replies, move |request| {
            request.is_pis() && request.user_messages()[0].contains(&words)
        }));
    }

    /// What Claude replies in the main loop, in order.
    pub fn claude(&self, replies: impl IntoIterator<Item = Reply>) {
        self.rule(in_order(replies, Request::is_main_loops));
    }

    /// What Claude replies in a subagent of its own.
    pub fn claude_subagent(&self, replies: impl IntoIterator<Item = Reply>) {
        self.rule(in_order(replies, Request::is_subagents));
    }

    pub fn requests(&self, wanted: impl Fn(&Request) -> bool) -> Vec<Request> {
        self.server
            .scripts
            .lock()
            .unwrap()
            .requests
            .iter()
            .filter(|request| wanted(request))
            .cloned()
            .collect()
    }

    /// Drops every rule and every request so far.
    pub fn reset_server(&self) {
        *self.server.scripts.lock().unwrap() = Default::default();
    }

    pub fn pi_requests(&self) -> Vec<Request> {
        self.requests(Request::is_pis)
    }

    #[track_caller]
    pub fn last_pi_request(&self) -> Request {
        self.pi_requests().pop().expect("pi made no request")
    }

    /// Requests to Claude's API other than the main loop's.
    pub fn side_requests(&self) -> Vec<Request> {
        self.requests(|request| !request.is_pis() && !request.is_main_loops())
    }

    /// pi-bridge's diagnostic log so far.
    pub fn diagnostics(&self) -> String {
        let log = self.path("~/.local/state/pi-bridge/diagnostics/pi-bridge.log");
        std::fs::read_to_string(log).unwrap_or_default()
    }

    /// The stored runs, oldest first: each one's folder and record.
    pub fn records(&self) -> Vec<(PathBuf, Value)> {
        let runs = std::fs::read_dir(self.path("~/.local/state/pi-bridge/runs"));
        let mut dirs: Vec<_> = runs.into_iter().flatten().flatten().map(|entry| entry.path()).collect();
        dirs.sort();
        let with_record = |dir: PathBuf| {
            Some((dir.clone(), serde_json::from_slice(&std::fs::read(dir.join("run.json")).ok()?).unwrap()))
        };
        dirs.into_iter().filter_map(with_record).collect()
    }
}

impl Drop for Harness {
    fn drop(&mut self) {
        self.kill_all();
        if std::thread::panicking() {
            eprintln!("Claude was last told:\n{}", crate::excerpt(&self.told_claude(), 500));
        }
    }
}
