//! Removing what has expired. Each record carries its own date, so one caller's setting never
//! shortens another's.

use super::conversation::{Conversation, index_dir, session_dir};
use super::store::Store;
use super::{is_newer, read_versioned};
use crate::os::storage::{Durability, entries, state_dir, write_whole};
use anyhow::Result;
use jiff::Timestamp;
use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::{remove_dir_all, remove_file};
use std::path::Path;
use std::time::Duration;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
/// A session file that no conversation names, such as the original of a fork; or a damaged conversation.
const UNCLAIMED_AGE: Duration = DAY.saturating_mul(30);

fn is_older(path: &Path, age: Duration) -> bool {
    let modified = path.metadata().and_then(|found| found.modified());
    modified.is_ok_and(|time| time.elapsed().is_ok_and(|elapsed| elapsed > age))
}

fn has_expired(expires: Option<Timestamp>) -> bool {
    expires.is_some_and(|expires| expires < Timestamp::now())
}

/// A file that cannot be read or removed holds up no other.
pub fn prune_daily() -> Result<()> {
    let stamp = state_dir("pruned")?;
    if stamp.exists() && !is_older(&stamp, DAY) {
        return Ok(());
    }
    // A full disk refuses the stamp just when pruning is needed most.
    let _ = write_whole(&stamp, b"", Durability::Cached);
    for dir in Store::open()?.list(None) {
        if dir.record().is_ok_and(|record| !record.is_running() && has_expired(record.expires)) {
            let _ = remove_dir_all(dir.0);
        }
    }
    let Some(claimed) = prune_conversations(&index_dir()?) else { return Ok(()) };
    let is_claimed = |file: &Path| file.file_stem().is_some_and(|stem| claimed.contains(stem));
    for file in entries(&session_dir()?).filter(|file| !is_claimed(file) && is_older(file, UNCLAIMED_AGE)) {
        let _ = remove_file(file);
    }
    Ok(())
}

/// Returns the stems of the session files still in use; `None` if one that it could not read may use any.
fn prune_conversations(index: &Path) -> Option<HashSet<OsString>> {
    let mut claimed = HashSet::new();
    let mut knows_all = true;
    for file in entries(index).filter(|file| file.extension().is_some_and(|end| end == "json")) {
        match read_versioned::<Conversation>(&file) {
            Ok(Some(Conversation { expires, kept_with, session_file, .. })) => {
                if has_expired(expires) && !kept_with.is_some_and(|host| host.exists()) {
                    for file in session_file.into_iter().chain([file]) {
                        let _ = remove_file(file);
                    }
                } else if let Some(stem) = session_file.as_deref().and_then(Path::file_stem) {
                    claimed.insert(stem.to_owned());
                }
            }
            Ok(None) => {}
            Err(_) if !is_damaged(&file) => knows_all = false,
            Err(_) if is_older(&file, UNCLAIMED_AGE) => {
                let _ = remove_file(file);
            }
            Err(_) => {}
        }
    }
    knows_all.then_some(claimed)
}

/// As against one in a newer format, or one that is out of reach for now.
fn is_damaged(file: &Path) -> bool {
    std::fs::read(file).is_ok_and(|bytes| !is_newer(&serde_json::from_slice(&bytes).unwrap_or_default()))
}
