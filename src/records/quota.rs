//! Which models are out of quota, for every run on this machine to know.

use crate::os::storage::{Durability, create_private_dir, read_json, stable_name, state_dir, write_json};
use anyhow::Result;
use jiff::Timestamp;
use std::path::PathBuf;
use std::time::Duration;

fn file(model: &str) -> Result<PathBuf> {
    Ok(state_dir("quota")?.join(format!("{}.json", stable_name(model))))
}

pub fn mark_spent(model: &str, wait: Duration) -> Result<()> {
    create_private_dir(&state_dir("quota")?)?;
    write_json(&file(model)?, &Timestamp::now().checked_add(wait)?, Durability::Cached)
}

pub fn mark_working(model: &str) {
    // Most models have no such file.
    let _ = file(model).map(std::fs::remove_file);
}

/// How long the model's quota is still spent.
pub fn wait_for(model: &str) -> Option<Duration> {
    let reset: Timestamp = read_json(&file(model).ok()?).ok()??;
    reset.duration_since(Timestamp::now()).try_into().ok()
}
