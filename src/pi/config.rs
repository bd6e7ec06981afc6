//! pi's configuration on disk, which is read and never written.

use crate::os::environment::Environment;
use crate::os::storage::{entries, read_json};
use serde_json::Value;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

const CONTEXT_FILES: [&str; 5] = ["AGENTS.override.md", "AGENTS.md", "AGENTS.MD", "CLAUDE.md", "CLAUDE.MD"];
const CONFIG_FILES: [&str; 4] = ["settings.json", "models.json", "mcp.json", "trust.json"];
const RESOURCES: [&str; 7] =
    ["SYSTEM.md", "APPEND_SYSTEM.md", "extensions", "skills", "prompts", "npm/package-lock.json", "git"];
const RESOURCE_DEPTH: usize = 5;
/// pi gives a refresh 15 seconds.
pub const REFRESH_LIMIT: Duration = Duration::from_secs(17);

pub fn agent_dir(environment: &Environment) -> PathBuf {
    environment.expand(environment.get("PI_CODING_AGENT_DIR").unwrap_or("~/.pi/agent"))
}

pub fn read(dir: &Path, file: &str) -> Value {
    read_json(&dir.join(file)).ok().flatten().unwrap_or_default()
}

/// The default model on disk. pi overlooks it while a stale lock holds its settings.
pub fn default_model(environment: &Environment) -> Option<String> {
    let settings = read(&agent_dir(environment), "settings.json");
    let model = settings["defaultModel"].as_str()?;
    Some(settings["defaultProvider"].as_str().map_or(model.into(), |provider| format!("{provider}/{model}")))
}

/// Locks that may be holding up pi's start.
pub fn locks(environment: &Environment) -> Vec<PathBuf> {
    entries(&agent_dir(environment))
        .filter(|path| path.extension().is_some_and(|end| end == "lock"))
        .collect()
}

/// Whether a pi may be exchanging a refresh token. The provider then voids the old one, so ending
/// that pi before it has stored the new one loses the login.
pub fn is_refreshing_login(environment: &Environment) -> bool {
    // pi locks the file that a link leads to.
    let auth = agent_dir(environment).join("auth.json").canonicalize();
    let linked = auth.map(|auth| auth.with_added_extension("lock"));
    let is_logins =
        |lock: &PathBuf| lock.file_name().is_some_and(|name| name.to_string_lossy().contains("auth"));
    locks(environment).into_iter().filter(is_logins).chain(linked).any(|lock| {
        let taken = lock.metadata().and_then(|found| found.modified());
        taken.is_ok_and(|taken| taken.elapsed().unwrap_or_default() < REFRESH_LIMIT)
    })
}

/// Changes whenever a pi started now could differ from one started before.
///
/// It asks the file system at the moment of use: a watcher's notice could still be on its way.
pub fn fingerprint(environment: &Environment, cwd: &Path, host_instructs: bool) -> u64 {
    let mut hasher = DefaultHasher::new();
    (environment, cwd).hash(&mut hasher);
    let agent_dir = agent_dir(environment);
    let mut watched: Vec<PathBuf> = environment.find_program("pi").into_iter().collect();
    for dir in [&agent_dir, &cwd.join(".pi")] {
        watched.extend(RESOURCES.map(|name| dir.join(name)));
        watched.extend(
            listed_resources(&read(dir, "settings.json")).map(|path| dir.join(environment.expand(path))),
        );
        for file in CONFIG_FILES {
            // By content: pi creates an empty one as it starts.
            let content = std::fs::read(dir.join(file)).ok();
            content.filter(|content| content.trim_ascii() != b"{}").hash(&mut hasher);
        }
    }
    lasting_credentials(&agent_dir).hash(&mut hasher);
    for dir in cwd.ancestors().chain([agent_dir.as_path(), &environment.home()]) {
        watched.push(dir.join(".agents/skills"));
        if !host_instructs || dir.starts_with(&agent_dir) {
            watched.extend(CONTEXT_FILES.map(|name| dir.join(name)));
        }
    }
    for path in watched {
        stamp(&path, RESOURCE_DEPTH, &mut hasher);
    }
    hasher.finish()
}

/// Without the tokens that a refresh replaces, which a running pi reads again before it uses them.
fn lasting_credentials(agent_dir: &Path) -> Vec<(String, Value)> {
    let Value::Object(mut logins) = read(agent_dir, "auth.json") else { return vec![] };
    for login in logins.values_mut().filter(|login| login["type"] == "oauth") {
        for token in ["access", "refresh", "expires"] {
            login[token] = Value::Null;
        }
    }
    logins.into_iter().collect()
}

fn listed_resources(settings: &Value) -> impl Iterator<Item = &str> {
    let lists = ["extensions", "skills", "prompts", "packages"].map(|key| settings[key].as_array());
    lists.into_iter().flatten().flatten().filter_map(|item| item.as_str().or(item["source"].as_str()))
}

fn stamp(path: &Path, depth: usize, hasher: &mut DefaultHasher) {
    let Ok(found) = path.metadata() else { return };
    if !found.is_dir() {
        (path, found.ino(), found.len(), found.ctime(), found.ctime_nsec()).hash(hasher);
    } else if depth > 0 && !path.ends_with("node_modules") && !path.ends_with(".git") {
        let mut children: Vec<_> = entries(path).collect();
        children.sort();
        for child in children {
            stamp(&child, depth - 1, hasher);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_pi_would_use_makes_it_stale() {
        let home = tempfile::tempdir().unwrap();
        let environment = Environment([("HOME".into(), home.path().to_string_lossy().into())].into());
        let cwd = home.path().join("project");
        // With the host's instructions, and with pi's own.
        let both = || [true, false].map(|host_instructs| fingerprint(&environment, &cwd, host_instructs));
        let is_stale_after = |file: &str, content: &str| {
            let before = both();
            let file = home.path().join(file);
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, content).unwrap();
            [0, 1].map(|at| before[at] != both()[at])
        };
        let login = |account: &str, token: &str| {
            format!(r#"{{"plan": {{"type": "oauth", "accountId": "{account}", "access": "{token}"}}}}"#)
        };
        assert_eq!(is_stale_after("project/CLAUDE.md", "a rule"), [false, true]);
        assert_eq!(is_stale_after(".pi/agent/AGENTS.md", "a rule"), [true, true]);
        assert_eq!(is_stale_after("project/.agents/skills/a/SKILL.md", "a skill"), [true, true]);
        assert_eq!(is_stale_after(".pi/agent/auth.json", "{}"), [false, false]);
        assert_eq!(is_stale_after(".pi/agent/auth.json", &login("mine", "old")), [true, true]);
        assert_eq!(is_stale_after(".pi/agent/auth.json", &login("mine", "new")), [false, false]);
        assert_eq!(is_stale_after(".pi/agent/auth.json", &login("another", "new")), [true, true]);
    }
}
