//! Removing what has expired. Each record carries its own date, so one caller's setting never
//! shortens another's.

use super::conversation::{Conversation, index_dir, session_dir};
use super::read_versioned;
use super::store::Store;
use crate::storage::{Durability, entries, state_dir, write_whole};
use anyhow::Result;
use jiff::Timestamp;
use std::collections::HashSet;
use std::fs::{remove_dir_all, remove_file};
use std::path::Path;
use std::time::Duration;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
/// A session file that no conversation names, such as the original of a fork.
const UNCLAIMED_SESSION_AGE: Duration = DAY.saturating_mul(30);

fn is_older(path: &Path, age: Duration) -> bool {
    let modified = path.metadata().and_then(|found| found.modified());
    modified.is_ok_and(|time| time.elapsed().is_ok_and(|elapsed| elapsed > age))
}

pub fn prune_daily() -> Result<()> {
    let stamp = state_dir("pruned")?;
    if stamp.exists() && !is_older(&stamp, DAY) {
        return Ok(());
    }
    write_whole(&stamp, b"", Durability::Cached)?;
    let has_expired = |expires: Option<Timestamp>| expires.is_some_and(|expires| expires < Timestamp::now());
    for dir in Store::open()?.list(None) {
        if dir.record().is_ok_and(|record| !record.is_running() && has_expired(record.expires)) {
            remove_dir_all(dir.0)?;
        }
    }
    let mut claimed = HashSet::new();
    for file in entries(&index_dir()?).filter(|file| file.extension().is_some_and(|end| end == "json")) {
        // One that cannot be read may claim any session, so the error ends the pruning.
        let Some(conversation) = read_versioned::<Conversation>(&file)? else { continue };
        if has_expired(conversation.expires) && !conversation.kept_with.is_some_and(|host| host.exists()) {
            remove_file(file)?;
            conversation.session_file.into_iter().for_each(|session| drop(remove_file(session)));
        } else {
            claimed
                .extend(conversation.session_file.and_then(|session| Some(session.file_stem()?.to_owned())));
        }
    }
    let is_claimed = |file: &Path| file.file_stem().is_some_and(|stem| claimed.contains(stem));
    for file in
        entries(&session_dir()?).filter(|file| !is_claimed(file) && is_older(file, UNCLAIMED_SESSION_AGE))
    {
        remove_file(file)?;
    }
    Ok(())
}
