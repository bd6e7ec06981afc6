//! Plans: writing one, and carrying one out. They know nothing of how a run is hosted.

mod answer;
mod document;
mod draft;
mod exec;
mod file;
mod journal;
mod markdown;
mod naming;
mod prompt;
mod recovery;
mod report;
mod repository;
mod start;
mod step;
mod validation;

pub use draft::draft;
pub use exec::carry_out;
pub use file::{FOLDER, is_finished, unfinished};
pub use journal::folders;
pub use recovery::tend;
pub use start::Order;
