//! What runs leave on disk. `docs/records.md` gives the format. A field that may be absent can be
//! added to it; any other change needs a new [`FORMAT_VERSION`] and a tested migration.

pub mod conversation;
pub mod diagnostics;
pub mod log;
pub mod prune;
pub mod quota;
pub mod record;
pub mod recorder;
pub mod redact;
pub mod store;
pub mod summary;
pub mod watch;

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use std::path::Path;

pub const FORMAT_VERSION: u32 = 1;

fn is_newer(stored: &serde_json::Value) -> bool {
    stored["version"].as_u64().is_some_and(|version| version > FORMAT_VERSION.into())
}

/// `None` when there is no such file.
pub fn read_versioned<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let Some(stored) = crate::os::storage::read_json::<serde_json::Value>(path)? else { return Ok(None) };
    ensure!(
        !is_newer(&stored),
        "{} was written by a newer pi-bridge. Update pi-bridge to open it.",
        path.display()
    );
    serde_json::from_value(stored).with_context(|| format!("cannot read {}", path.display()))
}
