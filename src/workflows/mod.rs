//! Work that takes several runs. It is written against [`executor::Executor`], and never knows how a run is hosted.

pub mod ask;
mod check;
pub mod executor;
pub mod group;
pub mod json;
pub mod plan;
pub mod race;
pub mod recovery;
pub mod review;
