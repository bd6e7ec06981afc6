//! Claude Code as the host: the step protocol, message wrappers, hand-back routes and tool mapping.

pub mod agents;
mod board;
mod calls;
pub mod commands;
pub mod crew;
mod dialog;
mod handback;
pub mod host;
mod messages;
mod opinions;
mod profile;
pub mod protocol;
mod recovery;
mod response;
mod tools;
mod turn;
