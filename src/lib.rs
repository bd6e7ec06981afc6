//! Runs the pi coding agent as a Claude Code subagent. `docs/architecture.md` maps the modules.

#[cfg(not(unix))]
compile_error!("pi-bridge runs on Linux and macOS only. On Windows, run Claude Code and pi inside WSL.");

pub mod claude;
pub mod cli;
pub mod commands;
pub mod crew;
pub mod doctor;
pub mod environment;
pub mod git;
pub mod group;
pub mod identity;
pub mod pi;
pub mod race;
pub mod records;
pub mod review;
pub mod roles;
pub mod run;
pub mod runner;
pub mod search;
pub mod secrets;
pub mod settings;
pub mod storage;
pub mod supervisor;
pub mod sync;
pub mod text;

#[cfg(test)]
mod testing;
#[cfg(test)]
mod wire_tests;
