//! Races and parallel tasks. They know nothing of how a run is hosted.

pub mod apply;
mod check;
mod contest;
mod copies;
mod dependencies;
mod files;
mod ground;
mod patch;
mod recovery;
mod report;
mod start;

pub use check::Scripts;
pub use contest::Race;
pub use recovery::recover;
