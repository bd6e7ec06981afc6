//! Claude Code's settings, and the file that each one comes from, so that a fix can name it.

use super::finding::Finding;
use crate::os::environment::Environment;
use crate::os::storage::{parse_json_file, read_text};
use crate::run::context::Context;
use crate::run::settings::Settings;
use anyhow::{Context as _, Result, anyhow, bail};
use serde_json::Value;
use std::path::PathBuf;

const MANAGED_FILE: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/ClaudeCode/managed-settings.json"
} else {
    "/etc/claude-code/managed-settings.json"
};

pub struct ClaudeSettings {
    /// Strongest first.
    files: Vec<(PathBuf, Result<Option<Value>>)>,
    /// Known only inside Claude Code, where flags and policies have had their say.
    in_force: Option<Value>,
    /// Inside Claude Code this is known. Outside, an account's policy cannot be seen.
    is_shielded: bool,
    environment: Environment,
}

pub fn user_file(environment: &Environment) -> PathBuf {
    environment.expand(environment.get("CLAUDE_CONFIG_DIR").unwrap_or("~/.claude")).join("settings.json")
}

/// Claude Code takes a blank file for one with no settings.
pub fn read_file(path: &std::path::Path) -> Result<Option<Value>> {
    let text = read_text(path)?.filter(|text| !text.trim().is_empty());
    text.map(|text| parse_json_file(&text, path)).transpose()
}

fn is_ours(plugin_id: &str) -> bool {
    plugin_id.starts_with("pi@")
}

impl ClaudeSettings {
    pub fn from_files(Context { project, environment, .. }: &Context) -> Self {
        let mut paths = vec![
            MANAGED_FILE.into(),
            project.join(".claude/settings.local.json"),
            project.join(".claude/settings.json"),
            user_file(environment),
        ];
        paths.dedup();
        let files = paths.into_iter().map(|path| (path.clone(), read_file(&path))).collect();
        let is_shielded = std::path::Path::new(MANAGED_FILE).exists();
        Self { files, in_force: None, is_shielded, environment: environment.clone() }
    }

    pub fn in_force(self, merged: Value, is_shielded: bool) -> Self {
        Self { in_force: Some(merged), is_shielded, ..self }
    }

    /// Whether an organization's policy keeps Claude Code's requests and hook events from plugins.
    pub fn is_shielded(&self) -> bool {
        self.is_shielded
    }

    pub fn is_inside_claude(&self) -> bool {
        self.in_force.is_some()
    }

    pub fn in_files<'a>(&'a self, pointer: &str) -> Vec<(&'a PathBuf, &'a Value)> {
        let found = |(path, json): &'a (PathBuf, Result<Option<Value>>)| {
            Some((path, json.as_ref().ok()?.as_ref()?.pointer(pointer)?))
        };
        self.files.iter().filter_map(found).collect()
    }

    /// Every value at a JSON pointer, strongest first. Claude Code joins lists and maps.
    pub fn all(&self, pointer: &str) -> Vec<&Value> {
        match &self.in_force {
            Some(merged) => merged.pointer(pointer).into_iter().collect(),
            None => self.in_files(pointer).into_iter().map(|(_, value)| value).collect(),
        }
    }

    pub fn get(&self, pointer: &str) -> &Value {
        self.all(pointer).first().unwrap_or(&&Value::Null)
    }

    pub fn list(&self, pointer: &str) -> Vec<&str> {
        self.all(pointer)
            .into_iter()
            .filter_map(Value::as_array)
            .flatten()
            .filter_map(Value::as_str)
            .collect()
    }

    /// The entries for this plugin, from whichever marketplace, in a map keyed by plugin id.
    pub fn plugin_entries(&self, pointer: &str) -> Vec<(&String, &Value)> {
        let entries = self.all(pointer).into_iter().filter_map(Value::as_object).flatten();
        entries.filter(|(id, _)| is_ours(id)).collect()
    }

    /// A repository's files do not count: they could choose the provider that its code goes to.
    pub fn plugin_settings(&self) -> Result<Settings> {
        let users = user_file(&self.environment);
        let mut options = serde_json::Map::new();
        for (path, json) in self.files.iter().rev() {
            if *path != users && path.as_os_str() != MANAGED_FILE {
                continue;
            }
            let json = json.as_ref().map_err(|error| anyhow!("{error:#}"))?;
            let configs = json.iter().filter_map(|json| json["pluginConfigs"].as_object()).flatten();
            for (_, config) in configs.filter(|(id, _)| is_ours(id)) {
                options.extend(config["options"].as_object().cloned().unwrap_or_default());
            }
        }
        let settings = serde_json::from_value(options.into());
        settings.with_context(|| format!("one of the plugin's settings in {} is wrong", users.display()))
    }

    pub fn is_managed(&self, pointer: &str) -> bool {
        self.in_files(pointer).iter().any(|(path, value)| path.as_os_str() == MANAGED_FILE && **value == true)
    }

    /// The strongest file in which the value at `pointer` passes `test`.
    pub fn file_where(&self, pointer: &str, test: impl Fn(&Value) -> bool) -> String {
        let found = self.in_files(pointer).into_iter().find(|(_, value)| test(value));
        found.map_or("Claude Code's settings".into(), |(path, _)| path.display().to_string())
    }

    pub fn file_of(&self, pointer: &str) -> String {
        self.file_where(pointer, |_| true)
    }

    /// A variable from the settings' `env`, or else from the environment, in lower case.
    pub fn variable(&self, name: &str) -> Option<String> {
        let text = match self.get(&format!("/env/{name}")) {
            Value::Null => self.environment.get(name)?.into(),
            Value::String(text) => text.trim().into(),
            other => other.to_string(),
        };
        Some(text.to_lowercase())
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.variable(name).is_some_and(|value| ["1", "true", "yes", "on"].contains(&value.as_str()))
    }

    /// The sentence that says how to be rid of a variable.
    pub fn how_to_unset(&self, name: &str) -> String {
        match self.in_files(&format!("/env/{name}")).first() {
            Some((path, _)) => format!("Remove {name} from `env` in {}.", path.display()),
            None => format!("Run `unset {name}` before you start Claude Code."),
        }
    }

    pub fn ensure_readable(&self) -> Result<()> {
        match self.files.iter().find_map(|(_, json)| json.as_ref().err()) {
            Some(error) => bail!("{error:#}"),
            None => Ok(()),
        }
    }

    pub fn unreadable_files(&self) -> Vec<Finding> {
        let errors = self.files.iter().filter_map(|(_, json)| json.as_ref().err());
        errors
            .map(|error| Finding::problem("Settings", format!("{error:#}"), "Correct that file's JSON."))
            .collect()
    }
}
