//! Runs the pi coding agent as a Claude Code subagent. `docs/architecture.md` maps the modules.

#[cfg(not(unix))]
compile_error!("pi-bridge runs on Linux and macOS only. On Windows, run Claude Code and pi inside WSL.");

pub mod claude;
pub mod cli;
pub mod commands;
pub mod engine;
pub mod os;
pub mod pi;
pub mod records;
pub mod run;
pub mod text;
pub mod workflows;

#[cfg(test)]
mod testing;
#[cfg(test)]
mod wire_tests;
