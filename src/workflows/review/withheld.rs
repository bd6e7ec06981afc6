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

/// The names of each file, old and new.
fn names<'a>(files: impl Iterator<Item = &'a FileDiff>) -> BTreeSet<PathBuf> {
    files.flat_map(|file| [file.path.clone(), file.old_path.clone()]).collect()
}

/// A diff with no hunk holds nothing of the file, and Read refuses a binary one by its name.
fn has_lines(file: &FileDiff) -> bool {
    file.text.contains("\n@@ ")
}

/// What stays is as the user's hooks would show it.
pub async fn withhold(files: &mut Vec<FileDiff>, git: &Git, guards: &impl Guards) -> Result<Withheld> {
    let suspects: Vec<_> = names(files.iter()).into_iter().filter(|name| is_secret(name)).collect();
    let (uncommitted, ignored) = tokio::join!(git.uncommitted(&suspects), git.ignored(&suspects));
    let secrets: HashSet<_> = uncommitted.into_iter().chain(ignored).collect();

    // Vetting applies the rules too, so only the files that it will not see are asked about here.
    let mut unvetted = names(files.iter().filter(|file| !has_lines(file)));
    unvetted.extend(secrets.iter().cloned());
    let unreadable = guards.unreadable(unvetted.iter().map(|name| git.root.join(name)).collect()).await?;
    let unreadable = unreadable.iter().filter_map(|path| path.strip_prefix(&git.root).ok());
    let mut denied = take(files, &unreadable.map(PathBuf::from).collect());
    let secret = take(files, &secrets);

    let moved = files.iter_mut().filter(|file| file.old_path != file.path);
    let refused = vet(moved.collect(), |file| git.root.join(&file.old_path), guards).await?;
    denied.extend(take(files, &refused));
    let refused = vet(files.iter_mut().collect(), |file| git.root.join(&file.path), guards).await?;
    denied.extend(take(files, &refused));
    Ok(Withheld { denied, secret })
}

/// Shows each diff to the guards as the content of its `place`. Returns the files that they refuse.
async fn vet(
    mut files: Vec<&mut FileDiff>,
    place: impl Fn(&FileDiff) -> PathBuf,
    guards: &impl Guards,
) -> Result<HashSet<PathBuf>> {
    files.retain(|file| has_lines(file));
    let offered = files.iter_mut().map(|file| (place(file), std::mem::take(&mut file.text))).collect();
    let vetted = guards.vet(offered).await?;
    let mut refused = HashSet::new();
    for (file, text) in files.into_iter().zip(vetted) {
        match text {
            Some(text) => file.text = text,
            None => {
                refused.insert(file.path.clone());
            }
        }
    }
    Ok(refused)
}
