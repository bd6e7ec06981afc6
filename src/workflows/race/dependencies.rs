//! The ignored files that a project needs in order to run.

use crate::os::git::{Git, is_lock_file};
use crate::text::pattern;
use anyhow::Result;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

const INCLUDE_FILE: &str = ".worktreeinclude";
const FOLDERS: [&str; 6] =
    ["node_modules", "bower_components", "vendor", ".yarn", ".bundle", "__pypackages__"];
const LINKED: [&str; 3] = ["node_modules", ".venv", "venv"];

/// A build's output is not among them: it would be the user's code, not the candidate's.
fn is_dependency(root: &Path, path: &Path) -> bool {
    // What an install leaves among the sources.
    let by_product = pattern!(r"^\.pnp\.|^_version\.py$|\.(egg-info|cpython-[^.]+\.so|abi3\.so)$");
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    FOLDERS.contains(&name.as_ref())
        || by_product.is_match(&name)
        || (is_lock_file(path) && root.join(path).is_file())
        || (!name.is_empty() && root.join(path).join("pyvenv.cfg").is_file())
}

/// The rule `node_modules/` does not ignore a link of that name.
pub fn is_link_to_packages(root: &Path, path: &Path) -> bool {
    LINKED.iter().any(|name| path.ends_with(name)) && root.join(path).is_symlink() && root.join(path).is_dir()
}

/// Files and links, by their paths from the root.
pub async fn find(git: &Git, links: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let list_ignored =
        git.paths(&["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]);
    let (ignored, untracked, included) = tokio::try_join!(list_ignored, git.untracked(), included(git))?;
    let root = git.root.clone();
    let links = links.to_vec();
    let list = move || {
        let is_wanted = |path: &&PathBuf| path.ancestors().any(|above| is_dependency(&root, above));
        let tops = ignored.iter().filter(is_wanted).chain(&untracked.packages).chain(&links);
        let mut found: BTreeSet<_> = included.into_iter().collect();
        for top in tops {
            // A link at the top is followed, or the racer would install into the user's own folder.
            let top = root.join(top);
            let walk = ignore::WalkBuilder::new(if top.is_dir() { top.join("") } else { top })
                .standard_filters(false)
                .build()
                .flatten();
            let entries = walk
                .filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file() || kind.is_symlink()));
            found.extend(entries.filter_map(|entry| Some(entry.path().strip_prefix(&root).ok()?.to_owned())));
        }
        found.into_iter().collect()
    };
    Ok(tokio::task::spawn_blocking(list).await?)
}

/// What `.worktreeinclude` names, in the syntax of `.gitignore`.
async fn included(git: &Git) -> Result<Vec<PathBuf>> {
    if !git.root.join(INCLUDE_FILE).is_file() {
        return Ok(vec![]);
    }
    let mut named =
        git.paths(&["ls-files", "-z", "--others", "--ignored", "--exclude-from", INCLUDE_FILE]).await?;
    named.retain(|path| !path.to_string_lossy().contains(super::copies::PLACE));
    Ok(named)
}
