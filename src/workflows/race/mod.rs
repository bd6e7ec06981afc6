//! Races and parallel tasks. They know nothing of how a run is hosted.

pub mod apply;
mod contest;
mod copies;
mod dependencies;
mod files;
mod ground;
mod patch;
mod recovery;
mod report;
mod scripts;
mod start;

pub use contest::Race;
pub use copies::stores;
pub use recovery::tend;
pub use scripts::Scripts;
