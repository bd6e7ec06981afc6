//! The commit up to which a branch has been reviewed.

use super::prompt::Stance;
use super::target::{Reach, own_start};
use crate::git::Git;
use crate::records::{FORMAT_VERSION, read_versioned};
use crate::storage::{Durability, create_private_dir, stable_name, state_dir, write_json};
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

    /// After a complete review. One of the working tree has seen no commit, so it can only set a
    /// starting point, on a branch that has none to miss.
    pub async fn advance(&self, git: &Git, reach: &Reach) -> Result<()> {
        let commit = match reach {
            Reach::UpTo(head) => head,
            Reach::OnTopOf(head) if !self.0.exists() && own_start(git, head).await.is_none() => head,
            _ => return Ok(()),
        };
        create_private_dir(&state_dir(FOLDER)?)?;
        write_json(&self.0, &Stored { version: FORMAT_VERSION, commit: commit.clone() }, Durability::Cached)
    }
}
