//! The programs that pi-bridge depends on, and the oldest versions that its tests pass on.

use super::finding::Finding;
use crate::os::environment::Environment;
use crate::os::threads::spawn_alone;
use crate::pi::launch::INSTALL_PI;
use anyhow::{Context, Result, ensure};
use std::time::Duration;
use tokio::process::Command;

const ANSWER_LIMIT: Duration = Duration::from_secs(20);

pub struct Program {
    title: &'static str,
    command: &'static str,
    oldest: &'static str,
    install: &'static str,
    update: &'static str,
}

pub const CLAUDE: Program = Program {
    title: "Claude Code",
    command: "claude",
    oldest: "2.1.346",
    install: "npm install -g @anthropic-ai/claude-code",
    update: "claude update",
};
pub const PI: Program =
    Program { title: "pi", command: "pi", oldest: "1.5.2", install: INSTALL_PI, update: INSTALL_PI };
const OLDEST_NODE: &str = "22.19.0";

/// The first three-part number in what `--version` printed.
fn version_in(text: &str) -> Option<[u32; 3]> {
    let numbers = |word: &str| word.split('.').map(|part| part.parse().ok()).collect::<Option<Vec<_>>>();
    text.split(|c: char| !c.is_ascii_digit() && c != '.').find_map(|word| numbers(word)?.try_into().ok())
}

pub async fn version_text(environment: &Environment, name: &str, flag: &str) -> Result<String> {
    let path = environment.find_program(name)?;
    let mut command = Command::new(&path);
    command.arg(flag).env_clear().envs(&environment.0).stdin(std::process::Stdio::null()).kill_on_drop(true);
    let shown = format!("`{} {flag}`", path.display());
    let answer = tokio::time::timeout(ANSWER_LIMIT, spawn_alone(|| command.output())).await;
    let output = answer
        .ok()
        .with_context(|| format!("{shown} hangs"))?
        .with_context(|| format!("{shown} does not run"))?;
    ensure!(output.status.success(), "{shown} failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8_lossy(&output.stdout).trim().into())
}

/// The version, when it is `oldest` or newer.
fn new_enough(text: &str, oldest: &str) -> Result<String> {
    let version = version_in(text).with_context(|| format!("\"{text}\" is not a version"))?;
    let shown = version.map(|part| part.to_string()).join(".");
    ensure!(Some(version) >= version_in(oldest), "{shown} is older than {oldest}, the oldest that works");
    Ok(shown)
}

impl Program {
    pub fn judge(&self, version_text: &str) -> Finding {
        match new_enough(version_text, self.oldest) {
            Ok(version) => Finding::fine(self.title, version),
            Err(error) => Finding::problem(self.title, error.to_string(), format!("Run `{}`.", self.update)),
        }
    }

    pub async fn check(&self, environment: &Environment) -> Finding {
        match version_text(environment, self.command, "--version").await {
            Ok(text) => self.judge(&text),
            Err(error) => {
                Finding::problem(self.title, format!("{error:#}"), format!("Run `{}`.", self.install))
            }
        }
    }
}

/// Only a warning: a pi that cannot run for want of Node is a problem of its own.
pub async fn node(environment: &Environment) -> Finding {
    match version_text(environment, "node", "--version").await.and_then(|text| new_enough(&text, OLDEST_NODE))
    {
        Ok(version) => Finding::fine("Node", version),
        Err(error) => Finding::warning(
            "Node",
            format!("{error:#}"),
            format!(
                "Install Node {OLDEST_NODE} or newer from https://nodejs.org. The pi from npm runs on it."
            ),
        ),
    }
}

pub async fn git(environment: &Environment) -> Finding {
    match version_text(environment, "git", "--version").await {
        Ok(text) => Finding::fine("git", text.trim_start_matches("git version ")),
        Err(error) => {
            Finding::warning("git", format!("{error:#}"), "Install git. Reviews and races need it.")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_read_as_programs_print_them_and_compared_as_numbers() {
        assert_eq!(new_enough("2.1.358 (Claude Code)\r\n", "2.1.99").unwrap(), "2.1.358");
        assert_eq!(new_enough("v22.19.0", "22.19.0").unwrap(), "22.19.0");
        assert_eq!(new_enough("2.2.0-dev.20260920.t1", "2.1.358").unwrap(), "2.2.0");
        assert!(new_enough("1.9.1", "1.11.0").unwrap_err().to_string().contains("older than 1.11.0"));
        assert!(new_enough("unknown", "1.11.0").unwrap_err().to_string().contains("not a version"));
    }

    #[test]
    fn the_manual_states_the_oldest_versions() {
        let manual = include_str!("../../../docs/install.md");
        for (title, oldest) in [(CLAUDE.title, CLAUDE.oldest), (PI.title, PI.oldest), ("Node", OLDEST_NODE)] {
            assert!(manual.contains(&format!("| {title} | {oldest} |")), "{title}");
        }
        assert!(
            include_str!("../../../scripts/test-tools.sh")
                .contains(&format!("OLDEST_CLAUDE={}", CLAUDE.oldest))
        );
    }
}
