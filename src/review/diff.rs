//! A diff, file by file.

use crate::git::{Git, path_of};
use anyhow::{Context, Result};
use std::path::PathBuf;

const FILE_START: &str = "diff --git ";
/// Whatever the user's configuration says.
const PLAIN_DIFF: [&str; 12] = [
    "-c",
    "diff.suppressBlankEmpty=false",
    "diff",
    "--no-ext-diff",
    "--no-textconv",
    "--no-color",
    "--find-renames",
    "--submodule=short",
    "--ignore-submodules=dirty",
    "--unified=3",
    "--src-prefix=a/",
    "--dst-prefix=b/",
];

#[derive(Clone, Debug, PartialEq)]
pub struct FileDiff {
    pub path: PathBuf,
    /// Differs from `path` after a rename.
    pub old_path: PathBuf,
    pub text: String,
}

/// Where a hunk starts on each side, and how many lines it has there.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Hunk {
    pub old: (usize, usize),
    pub new: (usize, usize),
}

/// With one revision, the diff is against the working tree.
pub async fn between(git: &Git, revisions: &[&str]) -> Result<Vec<FileDiff>> {
    let patch = git.run(&[&PLAIN_DIFF[..], revisions, &["--"]].concat()).await?;
    tokio::task::spawn_blocking(move || parse(&patch)).await?
}

fn parse(patch: &[u8]) -> Result<Vec<FileDiff>> {
    let starts = memchr::memmem::find_iter(patch, FILE_START).filter(|at| *at == 0 || patch[at - 1] == b'\n');
    let bounds: Vec<_> = starts.chain([patch.len()]).collect();
    let file = |bounds: &[usize]| FileDiff::parse(&patch[bounds[0]..bounds[1]]);
    bounds.windows(2).map(file).collect::<Option<_>>().context("cannot read git's diff")
}

impl FileDiff {
    fn parse(section: &[u8]) -> Option<Self> {
        let header = || section.split(|byte| *byte == b'\n').take_while(|line| !line.starts_with(b"@@"));
        let field = |name: &str| header().find_map(|line| line.strip_prefix(name.as_bytes()));
        let (old_path, path) = match field("rename from ").zip(field("rename to ")) {
            Some((from, to)) => (path_of(&unquoted(from)), path_of(&unquoted(to))),
            None => {
                // The same name twice, which may hold spaces itself.
                let names = field(FILE_START)?;
                let path = path_of(unquoted(&names[..names.len() / 2]).strip_prefix(b"a/")?);
                (path.clone(), path)
            }
        };
        let text =
            str::from_utf8(section).map_or_else(|_| String::from_utf8_lossy(section).into(), String::from);
        Some(Self { path, old_path, text })
    }

    /// Whether the diff shows this line, as the file stands or as it stood.
    pub fn shows_line(&self, line: usize) -> bool {
        let mut sides = self.text.lines().filter_map(Hunk::parse).flat_map(|hunk| [hunk.old, hunk.new]);
        sides.any(|(start, count)| (start..start + count).contains(&line))
    }
}

impl Hunk {
    pub fn parse(line: &str) -> Option<Self> {
        let side = |range: &str| {
            let (start, count) = range.split_once(',').unwrap_or((range, "1"));
            start.parse().ok().zip(count.parse().ok())
        };
        let (old, new) = line.strip_prefix("@@ -")?.split_once(" @@")?.0.split_once(" +")?;
        Some(Self { old: side(old)?, new: side(new)? })
    }
}

/// A name as git spells it: bare, or quoted as in C.
fn unquoted(name: &[u8]) -> Vec<u8> {
    let Some(inner) = name.strip_prefix(b"\"").and_then(|rest| rest.strip_suffix(b"\"")) else {
        return name.into();
    };
    let mut bytes = inner.iter().copied();
    let next = || match bytes.next()? {
        b'\\' => Some(match bytes.next()? {
            first @ b'0'..=b'3' => bytes.by_ref().take(2).fold(first & 7, |sum, digit| sum * 8 + (digit & 7)),
            letter => b"abtnvfr".iter().position(|known| *known == letter).map_or(letter, |at| at as u8 + 7),
        }),
        byte => Some(byte),
    };
    std::iter::from_fn(next).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn quoted(name: &[u8]) -> String {
        let spelled = name.iter().map(|byte| match byte {
            b'\t' | b'\n' | b'"' | b'\\' => byte.escape_ascii().to_string(),
            b' '..=b'~' => char::from(*byte).to_string(),
            _ => format!("\\{byte:03o}"),
        });
        format!("\"{}\"", spelled.collect::<String>())
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn any_name_is_read_back(name in prop::collection::vec(1u8.., 1..20)) {
            let [old, new] = ["a/", "b/"].map(|side| quoted(&[side.as_bytes(), &name].concat()));
            let patch = format!("diff --git {old} {new}\n@@ -1 +1 @@\n-diff --git a/x b/x\n+rename from y\n");
            let expected = FileDiff { path: path_of(&name), old_path: path_of(&name), text: patch.clone() };
            prop_assert_eq!(parse(patch.repeat(2).as_bytes()).unwrap(), [expected.clone(), expected]);
        }
    }
}
