//! The commit up to which a branch has been reviewed.

use super::prompt::Stance;
use crate::os::git::Git;
use crate::os::storage::{Durability, create_private_dir, stable_name, state_dir, write_json};
use crate::records::{FORMAT_VERSION, read_versioned};
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

const FOLDER: &str = "reviewed";

pub struct Marker(PathBuf);

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    commit: String,
}

impl Marker {
    pub async fn of(git: &Git, stance: Stance) -> Result<Self> {
        let branch = git.line(&["branch", "--show-current"]).await?;
        let key = format!("{}\0{branch}\0{}", git.root.display(), stance.name());
        Ok(Self(state_dir(FOLDER)?.join(format!("{}.json", stable_name(key)))))
    }

    pub fn commit(&self) -> Result<Option<String>> {
        Ok(read_versioned::<Stored>(&self.0)?.map(|stored| stored.commit))
    }

    pub fn is_set(&self) -> bool {
        self.0.exists()
    }

    pub fn set(&self, commit: &str) -> Result<()> {
        create_private_dir(&state_dir(FOLDER)?)?;
        write_json(&self.0, &Stored { version: FORMAT_VERSION, commit: commit.into() }, Durability::Cached)
    }
}
