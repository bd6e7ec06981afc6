//! Which of a repository's files to ask Claude Code about. It takes about 2 ms for each.

use crate::os::secrets::is_secret;
use crate::text::pattern;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

/// Up to here, every file is asked about.
const FEW: usize = 500;
/// The most folders in a sample, and the most extensions.
const MOST_KINDS: usize = 100;

pub struct Shortlist {
    /// Those that a rule may name, or that look like secrets.
    pub named: Vec<PathBuf>,
    /// Of the others, one from each upper folder and one with each extension. If any of these is
    /// refused, something other than a rule is at work.
    pub sample: Vec<PathBuf>,
}

/// The plain words of the last part of a Read rule that has any. Each path that it names has them all.
fn words_of(rule: &str) -> Option<Vec<String>> {
    let rest = rule.trim().strip_prefix("Read")?.to_lowercase();
    let glob = rest.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')).unwrap_or_default();
    let glob = pattern!(r"\[.*\]|\{.*\}").replace_all(glob, "*");
    let words = |part: &str| -> Vec<String> {
        pattern!("[a-z0-9_]+").find_iter(part).map(|word| word.as_str().into()).collect()
    };
    Some(glob.rsplit('/').map(words).find(|words| !words.is_empty()).unwrap_or_default())
}

impl Shortlist {
    /// `None` if all of `paths` should be asked about.
    pub fn of(paths: &[PathBuf], rules: &[String]) -> Option<Self> {
        if paths.len() <= FEW {
            return None;
        }
        let rules: Vec<_> = rules.iter().filter_map(|rule| words_of(rule)).collect();
        let is_named = |path: &&PathBuf| {
            let spelled = path.to_string_lossy().to_lowercase();
            is_secret(path) || rules.iter().any(|words| words.iter().all(|word| spelled.contains(word)))
        };
        let (named, mut others): (Vec<_>, Vec<_>) = paths.iter().partition(is_named);
        others.sort_by_key(|path| {
            path.as_os_str().as_encoded_bytes().iter().filter(|byte| **byte == b'/').count()
        });
        let mut folders: HashSet<Option<&Path>> = HashSet::new();
        let mut extensions = HashSet::new();
        others.retain(|path| {
            let is_new_folder = folders.len() < MOST_KINDS && folders.insert(path.parent());
            let is_new_extension = extensions.len() < MOST_KINDS && extensions.insert(path.extension());
            is_new_folder || is_new_extension
        });
        Some(Self {
            named: named.into_iter().cloned().collect(),
            sample: others.into_iter().cloned().collect(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(proptest::test_runner::Config { cases: 3000, ..crate::testing::seeded() })]

        #[test]
        fn a_path_that_a_rule_matches_has_its_words(
            glob in r"(\*\*/)?(a|B|\.|\*|\?|\[ab\]|\{a,b\}){1,3}(/(a|B|\*|\*\*))?",
            path in r"[ab][ab.]{0,2}(/[ab]){0,2}",
        ) {
            let Ok(parsed) = globset::GlobBuilder::new(&glob).case_insensitive(true).build() else { return Ok(()) };
            let words = words_of(&format!("Read(./{glob})")).unwrap();
            prop_assert!(!parsed.compile_matcher().is_match(&path) || words.iter().all(|word| path.contains(word)));
        }
    }
}
