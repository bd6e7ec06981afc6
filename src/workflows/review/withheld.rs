//! Taking out of a diff what pi may not see.

use super::diff::FileDiff;
use crate::os::git::Git;
use crate::os::secrets::is_secret;
use crate::workflows::executor::Guards;
use anyhow::Result;
use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;

/// The names of the files that were left out.
#[derive(Default)]
pub struct Withheld {
    /// By a rule, a hook or a plugin.
    denied: Vec<String>,
    secret: Vec<String>,
}

impl Withheld {
    pub fn caveats(&self) -> Vec<String> {
        let lists = [
            ("under a Read permission rule or hook", &self.denied),
            ("as likely to hold secrets", &self.secret),
        ];
        let lists = lists.into_iter().filter(|(_, names)| !names.is_empty());
        lists.map(|(reason, names)| format!("Left out {reason}: {}", names.join(", "))).collect()
    }
}

impl serde::Serialize for Withheld {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.denied.iter().chain(&self.secret))
    }
}

/// A file is known by its old name as well as its new one.
fn take(files: &mut Vec<FileDiff>, unwanted: &HashSet<PathBuf>) -> Vec<String> {
    let taken =
        files.extract_if(.., |file| unwanted.contains(&file.path) || unwanted.contains(&file.old_path));
    taken.map(|file| file.path.to_string_lossy().into()).collect()
}

/// What stays is as the user's hooks would show it.
pub async fn withhold(files: &mut Vec<FileDiff>, git: &Git, guards: &impl Guards) -> Result<Withheld> {
    let names: BTreeSet<_> = files.iter().flat_map(|file| [&file.path, &file.old_path]).cloned().collect();
    let suspects: Vec<_> = names.iter().filter(|name| is_secret(name)).cloned().collect();
    let (uncommitted, ignored) = tokio::join!(git.uncommitted(&suspects), git.ignored(&suspects));
    let unreadable = guards.unreadable(names.iter().map(|name| git.root.join(name)).collect()).await?;
    let unreadable = unreadable.iter().filter_map(|path| Some(path.strip_prefix(&git.root).ok()?.into()));
    let mut withheld = Withheld { denied: take(files, &unreadable.collect()), ..Withheld::default() };
    withheld.secret = take(files, &uncommitted.into_iter().chain(ignored).collect());

    let mut refused = HashSet::new();
    for is_old_name in [true, false] {
        // A diff with no hunk holds nothing of the file, and Read refuses a binary one by its name.
        let is_wanted = |file: &&mut FileDiff| {
            file.text.contains("\n@@ ") && (!is_old_name || file.old_path != file.path)
        };
        let mut shown: Vec<_> = files.iter_mut().filter(is_wanted).collect();
        let offered = shown.iter_mut().map(|file| {
            (
                git.root.join(if is_old_name { &file.old_path } else { &file.path }),
                std::mem::take(&mut file.text),
            )
        });
        let vetted = guards.vet(offered.collect()).await?;
        for (file, text) in shown.into_iter().zip(vetted) {
            match text {
                Some(text) => file.text = text,
                None => drop(refused.insert(file.path.clone())),
            }
        }
    }
    withheld.denied.extend(take(files, &refused));
    Ok(withheld)
}
