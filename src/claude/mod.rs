//! Claude Code as the host: the step protocol, message wrappers, hand-back routes and tool mapping.

pub mod agents;
mod calls;
mod compaction;
pub mod conversation;
mod dialog;
pub mod executor;
mod guards;
mod handback;
pub mod host;
mod messages;
mod profile;
pub mod protocol;
mod recovery;
mod reminders;
mod response;
mod routes;
mod script;
mod session;
mod shortlist;
mod slash;
mod status_line;
pub mod supervisor;
mod takeover;
mod tools;
mod turn;
mod verdicts;
mod warming;
