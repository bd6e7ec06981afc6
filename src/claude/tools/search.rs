//! `grep`, `find` and `ls` as Grep and Glob. An agent that has Bash gets neither from Claude
//! Code, so there they become commands that only read, with pi's arguments as quoted words.

use super::Toolbox;
use super::bash::quoted;
use super::patterns::{alternatives, inert};
use crate::crew::Context;
use crate::pi::operation::{Ruling, Search};
use crate::storage::entries;
use anyhow::{Result, ensure};
use serde_json::json;
use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

const MOST_BYTES: usize = 50 << 10;
const LONGEST_LINE: usize = 500;

impl Toolbox {
    fn target(&self, search: &Search, context: &Context) -> PathBuf {
        let path = search.path.as_deref().unwrap_or(".").trim_start_matches('@');
        self.cwd.join(context.environment.expand(path)).components().collect()
    }

    fn has_native(&self, tool: &str) -> bool {
        self.native_searches.iter().any(|native| native == tool)
    }

    async fn run(&self, words: &[&str], context: &Context) -> Result<String> {
        let command = words.iter().map(|word| quoted(word)).collect::<Vec<_>>().join(" ");
        let ran = self.shell(&command, None, context).await?;
        ensure!(matches!(ran.exit_code, Some(0 | 1)), "{}", ran.output);
        Ok(ran.output)
    }

    async fn unreadable(&self, paths: impl IntoIterator<Item = PathBuf>) -> Result<HashSet<PathBuf>> {
        let paths = paths.into_iter().collect::<BTreeSet<_>>().into_iter().collect();
        Ok(self.with_host(|host| async move { host.unreadable(paths).await }).await?.into_iter().collect())
    }

    pub(super) async fn grep(&self, search: &Search, context: &Context) -> Result<Ruling> {
        let (target, limit) = (self.target(search, context), limit(search, 100));
        let pattern = search.pattern.as_deref().unwrap_or_default();
        let pattern = if search.literal == Some(true) { regex_lite::escape(pattern) } else { pattern.into() };
        let (around, any_case) =
            (search.context.unwrap_or_default() as usize, search.ignore_case == Some(true));
        let most_lines = limit.saturating_mul(around.saturating_mul(2).saturating_add(1));
        if self.has_native("grep") {
            let mut input = json!({
                "pattern": pattern, "path": target, "output_mode": "content",
                "-n": true, "-i": any_case, "-C": around, "head_limit": most_lines,
            });
            search.glob.iter().for_each(|glob| input["glob"] = json!(glob));
            return Ok(Ruling::text(self.call("Grep", input).await?.text));
        }
        let (pattern, around, shown) = (inert(&pattern), around.to_string(), target.to_string_lossy());
        let globs = search.glob.iter().flat_map(|glob| alternatives(glob));
        let include: Vec<_> =
            globs.map(|glob| format!("--include={}", glob.rsplit('/').next().unwrap_or(&glob))).collect();
        let mut words = vec!["grep", "-r", "-n", "-H", "-E", "-C", &around];
        words.extend(any_case.then_some("-i").into_iter().chain(include.iter().map(String::as_str)));
        words.extend(["-e", &pattern, "--", &shown]);
        let output = self.run(&words, context).await?;
        // Unlike Grep, the command knows nothing of the rules for Read.
        let found: Vec<_> = output
            .lines()
            .map(|line| (line, sources(line)))
            .filter(|(_, files)| !files.is_empty())
            .take(most_lines + 1)
            .collect();
        let denied = self.unreadable(found.iter().flat_map(|(_, files)| files.clone())).await?;
        let readable = found.iter().filter(|(_, files)| !files.iter().any(|file| denied.contains(file)));
        let lines = readable.map(|(line, _)| relative(line, &self.cwd).chars().take(LONGEST_LINE).collect());
        Ok(listing(lines.collect(), most_lines, "No matches found"))
    }

    pub(super) async fn find(&self, search: &Search, context: &Context) -> Result<Ruling> {
        let (target, pattern) = (self.target(search, context), search.pattern.as_deref().unwrap_or("*"));
        if self.has_native("find") {
            return Ok(Ruling::text(
                self.call("Glob", json!({ "pattern": pattern, "path": target })).await?.text,
            ));
        }
        let (shown, glob) = (
            target.to_string_lossy(),
            pattern.trim_start_matches("./").replace("**/", "*").replace("**", "*"),
        );
        let (test, glob) = if glob.contains('/') { ("-path", format!("*/{glob}")) } else { ("-name", glob) };
        let (globs, mut words) = (alternatives(&glob), vec!["find", &shown]);
        for skipped in [".git", "node_modules"] {
            words.extend(["-name", skipped, "-prune", "-o"]);
        }
        words.extend(globs.iter().flat_map(|glob| [test, glob, "-print", "-o"]));
        words.pop();
        let output = self.run(&words, context).await?;
        self.names(
            output.lines().map(PathBuf::from).collect(),
            &target,
            limit(search, 1000),
            "No files found matching pattern",
        )
        .await
    }

    /// The native call settles that the folder may be listed; Glob alone would leave out subfolders.
    pub(super) async fn list(&self, search: &Search, context: &Context) -> Result<Ruling> {
        let target = self.target(search, context);
        if self.has_native("ls") {
            self.call("Glob", json!({ "pattern": "./*", "path": target })).await?;
        } else {
            self.run(&["ls", "-A", &target.to_string_lossy()], context).await?;
        }
        ensure!(target.is_dir(), "Not a directory: {}", target.display());
        self.names(entries(&target).collect(), &target, limit(search, 500), "(empty directory)").await
    }

    async fn names(
        &self,
        mut paths: Vec<PathBuf>,
        root: &Path,
        limit: usize,
        if_none: &str,
    ) -> Result<Ruling> {
        paths.sort_by_cached_key(|path| path.to_string_lossy().to_lowercase());
        paths.truncate(limit.saturating_add(1));
        let denied = self.unreadable(paths.clone()).await?;
        let names = paths.iter().filter(|path| !denied.contains(*path));
        let names = names.map(|path| {
            format!("{}{}", relative(&path.to_string_lossy(), root), if path.is_dir() { "/" } else { "" })
        });
        Ok(listing(names.collect(), limit, if_none))
    }
}

fn limit(search: &Search, default: usize) -> usize {
    search.limit.map_or(default, |limit| (limit as usize).clamp(1, 100_000))
}

fn relative<'a>(text: &'a str, root: &Path) -> &'a str {
    text.strip_prefix(&*root.to_string_lossy()).and_then(|rest| rest.strip_prefix('/')).unwrap_or(text)
}

/// Every file that a line of grep's output could have come from: a name may hold `:1:` itself.
fn sources(line: &str) -> Vec<PathBuf> {
    let ends = line.match_indices([':', '-']).filter(|(at, mark)| {
        let rest = &line[at + 1..];
        let after_number = rest.trim_start_matches(|c: char| c.is_ascii_digit());
        after_number.len() < rest.len() && after_number.starts_with(mark)
    });
    ends.map(|(at, _)| PathBuf::from(&line[..at]))
        .filter(|path| path.is_absolute() && path.is_file())
        .collect()
}

fn listing(lines: Vec<String>, limit: usize, if_none: &str) -> Ruling {
    let mut bytes = 0;
    let fits = |line: &&String| {
        bytes += line.len() + 1;
        bytes <= MOST_BYTES
    };
    let shown: Vec<_> = lines.iter().take(limit).take_while(fits).map(String::as_str).collect();
    Ruling::text(match shown.len() {
        0 => if_none.into(),
        count if count < lines.len() => format!(
            "{}\n\n[Only the first {count} lines. Narrow the search or raise limit.]",
            shown.join("\n")
        ),
        _ => shown.join("\n"),
    })
}
