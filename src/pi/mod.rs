//! pi as a subprocess: its wire types, its launch and its models. Nothing here knows Claude Code.

pub mod config;
pub mod decoder;
pub mod events;
pub mod history;
pub mod launch;
pub mod link;
pub mod models;
pub mod operation;
pub mod paths;
pub mod process;
pub mod search;
pub mod translate;
