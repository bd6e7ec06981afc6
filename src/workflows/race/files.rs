//! Copying files, so that what they say of the project's folder holds for the copy.

use crate::engine::confinement::relocated;
use crate::pi::paths::without_dots;
use crate::text::pattern;
use anyhow::{Context, Result};
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

const LARGEST_SCRIPT: u64 = 1 << 20;

/// Paths start at `root`.
pub struct Contents {
    pub root: PathBuf,
    pub sources: Vec<PathBuf>,
    pub installed: Vec<PathBuf>,
}

/// Launchers, and the files by which an editable install finds its sources.
fn may_name_the_project(path: &Path) -> bool {
    pattern!(
        r"(/\.?bin/[^/]+|\.pth|\.egg-link|/__editable__[^/]*\.py|/_[^/]*editable[^/]*\.py|/direct_url\.json)$"
    )
    .is_match(&path.to_string_lossy())
}

impl Contents {
    pub fn copy_to(&self, copy: &Path) -> Result<()> {
        fs::create_dir_all(copy)?;
        let sources = self.sources.iter().map(|path| (path, false));
        let mut made = None;
        let mut links = vec![];
        for (path, is_installed) in sources.chain(self.installed.iter().map(|path| (path, true))) {
            let mut copy_one = || {
                let found = self.root.join(path).symlink_metadata()?;
                if made != path.parent() {
                    fs::create_dir_all(copy.join(path.parent().unwrap_or(path)))?;
                    made = path.parent();
                }
                if !found.is_symlink() {
                    return self.copy_one(path, &found, is_installed, copy);
                }
                let target = fs::read_link(self.root.join(path))?;
                links.push((path, if is_installed { self.link_target(path, target, copy) } else { target }));
                Ok(())
            };
            match copy_one() {
                // It is outside a sparse checkout, or a build has deleted it.
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                copied => copied.with_context(|| format!("cannot copy {}", path.display()))?,
            }
        }
        // Last, so that nothing is written through one. Where a linked folder was copied, that stays.
        for (path, target) in links {
            if copy.join(path).symlink_metadata().is_err() {
                std::os::unix::fs::symlink(target, copy.join(path))?;
            }
        }
        Ok(())
    }

    fn copy_one(
        &self,
        path: &Path,
        found: &fs::Metadata,
        is_installed: bool,
        copy: &Path,
    ) -> std::io::Result<()> {
        let from = self.root.join(path);
        let to = copy.join(path);
        if found.is_dir() {
            return fs::create_dir_all(to);
        }
        if !found.is_file() {
            return Ok(());
        }
        if is_installed
            && found.len() <= LARGEST_SCRIPT
            && may_name_the_project(path)
            && let Ok(text) = fs::read_to_string(&from)
            && let moved = relocated(&text, &self.root, copy)
            && moved != text
        {
            fs::write(&to, moved)?;
            return fs::set_permissions(to, found.permissions());
        }
        // This shares the data where the file system can. A hard link would share changes too.
        fs::copy(&from, &to)?;
        // Caches such as Python's hold only while their sources keep their times.
        File::open(to)?.set_modified(found.modified()?)
    }

    fn link_target(&self, link: &Path, target: PathBuf, copy: &Path) -> PathBuf {
        let absolute = without_dots(&self.root.join(link.parent().unwrap_or(link)).join(&target));
        match absolute.strip_prefix(&self.root) {
            Ok(_) if target.is_relative() => target,
            Ok(inside) => copy.join(inside),
            Err(_) => absolute,
        }
    }
}
