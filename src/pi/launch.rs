//! The command line that starts pi with our extension.

use crate::os::environment::Environment;
use crate::os::storage::{Durability, create_private_dir, stable_name, state_dir, write_whole};
use anyhow::{Result, anyhow, ensure};
use std::path::{Path, PathBuf};
use tokio::process::Command;

pub const INSTALL_PI: &str = "npm install -g @earendil-works/pi-coding-agent";

/// The entry point comes last: once it is there, all of them are.
const EXTENSION: [(&str, &str); 9] = [
    ("order.ts", include_str!("extension/order.ts")),
    ("catalog.ts", include_str!("extension/catalog.ts")),
    ("retry.ts", include_str!("extension/retry.ts")),
    ("link.ts", include_str!("extension/link.ts")),
    ("tools.ts", include_str!("extension/tools.ts")),
    ("gate.ts", include_str!("extension/gate.ts")),
    ("instructions.ts", include_str!("extension/instructions.ts")),
    ("rehearse.ts", include_str!("extension/rehearse.ts")),
    ("index.ts", include_str!("extension/index.ts")),
];

/// Where pi runs commands itself, nobody is there to close an editor or to type a password.
const UNATTENDED: [(&str, &str); 9] = [
    ("GIT_EDITOR", "true"),
    ("GIT_SEQUENCE_EDITOR", "true"),
    ("EDITOR", "false"),
    ("VISUAL", "false"),
    ("PAGER", "cat"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GCM_INTERACTIVE", "never"),
    ("SSH_ASKPASS_REQUIRE", "never"),
    ("DEBIAN_FRONTEND", "noninteractive"),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// Stays for further prompts.
    Rpc,
    /// Takes one prompt and exits.
    Json,
}

#[derive(Clone)]
pub struct Launch {
    pub mode: Mode,
    pub cwd: PathBuf,
    pub environment: Environment,
    /// Whether our extension replaces pi's file and shell tools, and any user's version of them.
    pub replaces_tools: bool,
}

pub enum Session {
    Open(PathBuf),
    /// A new conversation that starts with this one's history.
    Fork(PathBuf),
}

impl Launch {
    pub fn command(&self, session: &Session, link: &Path) -> Result<Command> {
        let found = self.environment.find_program("pi");
        let program = found.map_err(|error| anyhow!("{error}. Install it with `{INSTALL_PI}`."))?;
        ensure!(self.cwd.is_dir(), "the working directory {} no longer exists.", self.cwd.display());
        let mut command = Command::new(program);
        command.args(["--mode", if self.mode == Mode::Rpc { "rpc" } else { "json" }]);
        command.arg("--extension").arg(install_extension()?);
        match session {
            Session::Open(file) => command.arg("--session").arg(file),
            Session::Fork(file) => command.arg("--fork").arg(file).arg("--session-dir").args(file.parent()),
        };
        command.current_dir(&self.cwd).env_clear().envs(&self.environment.0).env("PI_BRIDGE_LINK", link);
        command.env("PI_BRIDGE_REPLACES_TOOLS", if self.replaces_tools { "1" } else { "" });
        if !self.replaces_tools {
            command.envs(UNATTENDED);
        }
        Ok(command)
    }

    /// pi runs a prompt that starts with `/` as a command, and JSON mode trims a leading space.
    pub fn as_plain_text(&self, prompt: &str) -> String {
        match self.mode {
            Mode::Rpc if prompt.starts_with('/') => format!(" {prompt}"),
            Mode::Json
                if prompt
                    .trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}')
                    .starts_with('/') =>
            {
                format!("Task:\n{prompt}")
            }
            _ => prompt.into(),
        }
    }
}

fn install_extension() -> Result<PathBuf> {
    let dir = state_dir("extension")?.join(stable_name(EXTENSION.map(|(_, source)| source).concat()));
    for (name, source) in EXTENSION {
        let file = dir.join(name);
        if !file.metadata().is_ok_and(|found| found.len() == source.len() as u64) {
            create_private_dir(&dir)?;
            write_whole(&file, source.as_bytes(), Durability::Synced)?;
        }
    }
    Ok(dir.join("index.ts"))
}
