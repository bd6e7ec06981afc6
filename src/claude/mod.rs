//! Claude Code as the host: the step protocol, message wrappers, hand-back routes and tool mapping.

pub mod agents;
mod board;
mod calls;
pub mod commands;
pub mod crew;
mod dialog;
mod guards;
mod handback;
pub mod host;
mod messages;
mod opinions;
mod profile;
pub mod protocol;
mod recovery;
mod reminders;
mod response;
mod script;
mod shortlist;
mod side;
mod tools;
mod turn;
