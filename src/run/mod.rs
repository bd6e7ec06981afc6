//! One run of pi, with no I/O: its options, its state machine and how it ended.

pub mod advice;
pub mod brief;
pub mod context;
pub mod event;
mod flaw;
pub mod history;
pub mod machine;
mod meter;
pub mod options;
pub mod outcome;
pub mod quota;
mod repeats;
pub mod roles;
pub mod routes;
pub mod settings;
mod thoughts;
pub mod usage;
mod words;
