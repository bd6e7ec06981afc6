//! Reviews of a diff, by one model or a panel. They know nothing of how a run is hosted.

mod answer;
mod coverage;
mod diff;
mod finding;
pub mod fix;
pub mod gate;
pub mod history;
mod location;
mod loose_json;
mod marker;
mod merge;
mod panel;
mod prompt;
mod report;
pub mod sarif;
mod shards;
mod target;
mod withheld;

pub use finding::Severity;
pub use marker::Marker;
pub use panel::Review;
pub use prompt::Stance;
pub use report::{Report, Verdict};
pub use target::{Target, prepare};
