//! The environment that pi starts in. The supervisor outlives changes to Claude Code's
//! environment, so every request brings the current one.

use anyhow::{Result, anyhow};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::PathBuf;

#[derive(Clone, Default, Hash, Serialize, Deserialize)]
pub struct Environment(pub BTreeMap<String, String>);

impl Environment {
    pub fn current() -> Self {
        let text =
            std::env::vars_os().filter_map(|(k, v)| Some((k.into_string().ok()?, v.into_string().ok()?)));
        Self(text.collect())
    }

    /// A variable that is set and not blank.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    pub fn home(&self) -> PathBuf {
        self.get("HOME").map(PathBuf::from).or_else(std::env::home_dir).unwrap_or_default()
    }

    /// `path` with a leading `~` spelled out.
    pub fn expand(&self, path: &str) -> PathBuf {
        match path.strip_prefix('~') {
            Some(rest) if rest.is_empty() || rest.starts_with('/') => {
                self.home().join(rest.trim_start_matches('/'))
            }
            _ => path.into(),
        }
    }

    pub fn find_program(&self, name: &str) -> Result<PathBuf> {
        which::which_in(name, self.get("PATH"), "/").map_err(|_| anyhow!("`{name}` is not on PATH"))
    }
}
