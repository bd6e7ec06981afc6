//! A diff, file by file.

use crate::os::git::view::patiently;
use crate::os::git::{Git, path_of};
use anyhow::{Context, Result};
use std::io::Read;
use std::path::{Path, PathBuf};

const FILE_START: &str = "diff --git ";
/// git shows a larger file as it does a binary one, without loading it.
pub const LARGEST_FILE: u64 = 2 << 20;
const LARGEST_DIFF: u64 = 16 << 20;
/// How far git looks for a zero byte.
const SNIFFED_BYTES: u64 = 8000;
/// Whatever the user's configuration says.
const PLAIN_DIFF: [&str; 10] = [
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
    within(Path::new(""), git, revisions).await
}

/// The same for a repository that lies in `folder` of the one under review.
pub async fn within(folder: &Path, git: &Git, revisions: &[&str]) -> Result<Vec<FileDiff>> {
    let mut files = read(folder, git, revisions, &[]).await?;
    // An attribute has git call any file binary, and the change itself can add one.
    let name = |path: &Path| path.strip_prefix(folder).unwrap_or(path).to_owned();
    let is_disguised = |file: &&FileDiff| file.is_binary() && is_small_text(&git.root.join(name(&file.path)));
    let disguised = files.iter().filter(is_disguised).flat_map(|file| [&file.old_path, &file.path]);
    let only: Vec<_> = disguised.map(|path| format!(":(literal){}", name(path).display())).collect();
    for only in only.chunks(500) {
        for text in read(folder, git, &[&["--text"], revisions].concat(), only).await? {
            let file = files.iter_mut().find(|file| file.path == text.path);
            if let Some(file) = file.filter(|_| !text.text.contains('\0')) {
                *file = text;
            }
        }
    }
    Ok(files)
}

fn is_small_text(file: &Path) -> bool {
    let mut start = vec![];
    file.symlink_metadata().is_ok_and(|found| found.is_file() && found.len() <= LARGEST_FILE)
        && std::fs::File::open(file).and_then(|file| file.take(SNIFFED_BYTES).read_to_end(&mut start)).is_ok()
        && !start.contains(&0)
}

async fn read(folder: &Path, git: &Git, revisions: &[&str], only: &[String]) -> Result<Vec<FileDiff>> {
    let threshold = format!("core.bigFileThreshold={LARGEST_FILE}");
    let prefixes = ["--src-prefix=a", "--dst-prefix=b"].map(|side| Path::new(side).join(folder).join(""));
    let prefixes = prefixes.each_ref().map(|prefix| prefix.to_string_lossy());
    let mut args = [&["-c", &threshold], &PLAIN_DIFF[..], &[&prefixes[0], &prefixes[1]], revisions].concat();
    // git spells a rename's paths without the prefix.
    if folder != Path::new("") {
        args.push("--no-renames");
    }
    args.push("--");
    args.extend(only.iter().map(String::as_str));
    let patch = patiently(|| git.at_most(LARGEST_DIFF, &args, &[])).await?.with_context(|| {
        format!(
            "the diff is over the limit of {} MiB. Have git ignore what is not source, or review fewer commits",
            LARGEST_DIFF >> 20
        )
    })?;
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

    pub fn is_binary(&self) -> bool {
        self.text
            .lines()
            .take_while(|line| !line.starts_with("@@"))
            .any(|line| line.starts_with("Binary files "))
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
