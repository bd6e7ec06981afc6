//! The machine: private files, process identity, git and the environment.

pub mod environment;
pub mod git;
pub mod identity;
pub mod secrets;
pub mod shell;
pub mod storage;
pub mod sync;
pub mod threads;
