//! One run of pi, with no I/O: its options, its state machine and how it ended.

pub mod brief;
pub mod machine;
pub mod options;
pub mod outcome;
pub mod usage;
