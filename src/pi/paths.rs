//! The file that a model means by a path.

use crate::os::environment::Environment;
use std::path::{Component, Path, PathBuf};

/// An absolute path with no `.` or `..` in it.
pub fn resolve(spelled: &str, cwd: &Path, environment: &Environment) -> PathBuf {
    let absolute = |path: &str| without_dots(&cwd.join(environment.expand(path)));
    let spelled = spelled.strip_prefix("file://").unwrap_or(spelled);
    let as_written = absolute(spelled);
    if as_written.symlink_metadata().is_ok() {
        return as_written;
    }
    // A model copies the `@` of a mention, and cannot see which space or quote macOS put in a screenshot's name.
    let respellings = [
        spelled.trim_start_matches('@').to_owned(),
        spelled.replace(" AM.", "\u{202f}AM.").replace(" PM.", "\u{202f}PM."),
        spelled.replace('\'', "’"),
    ];
    let existing = respellings.iter().map(|path| absolute(path)).find(|path| path.exists());
    existing.unwrap_or(as_written)
}

pub fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(part);
        }
    }
    plain
}

/// `path` with its links followed, as far as it exists.
pub fn real(path: &Path) -> PathBuf {
    let found = path
        .ancestors()
        .find_map(|above| Some(above.canonicalize().ok()?.join(path.strip_prefix(above).ok()?)));
    found.map_or_else(|| path.into(), |real| real.components().collect())
}
