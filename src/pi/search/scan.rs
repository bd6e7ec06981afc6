//! The disk work of a search. It ends early once nobody takes its results.

use super::{Query, Tool};
use anyhow::{Context, Result, ensure};
use globset::GlobBuilder;
use grep_regex::RegexMatcherBuilder;
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};
use ignore::overrides::OverrideBuilder;
use ignore::{DirEntry, WalkBuilder};
use std::path::{Path, PathBuf};
use tokio::sync::mpsc::Sender;

pub const LONGEST_LINE: usize = 500;
/// More lines than any result has room for.
const MOST_LINES: usize = 5000;
/// A file with a longer line is no text to search.
const LARGEST_BUFFER: usize = 64 << 20;

/// What one file or folder adds to the result.
pub struct Found {
    pub path: PathBuf,
    pub lines: Vec<Line>,
}

pub struct Line {
    pub text: String,
    /// As against a line of context.
    pub is_result: bool,
    pub is_cut: bool,
}

type Batches = Sender<Vec<Found>>;

pub fn scan(query: &Query, batches: &Batches) -> Result<()> {
    ensure!(query.root.exists(), "Path not found: {}", query.root.display());
    ensure!(query.tool == Tool::Grep || query.root.is_dir(), "Not a directory: {}", query.root.display());
    match query.tool {
        Tool::Grep => grep(query, batches),
        Tool::Find => find(query, batches),
        Tool::Ls => list(query, batches),
    }
}

fn send(query: &Query, mut found: impl Iterator<Item = Found>, batches: &Batches) -> Result<()> {
    loop {
        let batch: Vec<_> = found.by_ref().take(query.tool.batch()).collect();
        if batch.is_empty() || batches.blocking_send(batch).is_err() {
            return Ok(());
        }
    }
}

fn walker(root: &Path) -> WalkBuilder {
    let mut walker = WalkBuilder::new(root);
    let is_in_repository = root.ancestors().any(|folder| folder.join(".git").exists());
    walker.hidden(false).require_git(is_in_repository).sort_by_file_name(Ord::cmp);
    walker.filter_entry(|entry| entry.file_name() != ".git");
    walker
}

fn walk<'a>(walker: &WalkBuilder, batches: &'a Batches) -> impl Iterator<Item = DirEntry> + use<'a> {
    walker.build().flatten().take_while(|_| !batches.is_closed())
}

fn name(query: &Query, path: PathBuf, is_folder: bool) -> Found {
    let text = format!("{}{}", query.relative(&path).display(), if is_folder { "/" } else { "" });
    Found { path, lines: vec![Line { text, is_result: true, is_cut: false }] }
}

fn list(query: &Query, batches: &Batches) -> Result<()> {
    let entries = std::fs::read_dir(&query.root).context("Cannot read directory")?;
    let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    paths.sort_by_cached_key(|path| path.to_string_lossy().to_lowercase());
    send(query, paths.iter().map(|path| name(query, path.clone(), path.is_dir())), batches)
}

fn find(query: &Query, batches: &Batches) -> Result<()> {
    let pattern = query.arguments.pattern.as_deref().unwrap_or_default().trim_start_matches("./");
    let mut glob = GlobBuilder::new(if pattern.is_empty() { "*" } else { pattern });
    let glob = glob.literal_separator(true).case_insensitive(pattern == pattern.to_lowercase()).build()?;
    let glob = glob.compile_matcher();
    let matches = |entry: &DirEntry| match pattern.find('/') {
        None => glob.is_match(entry.file_name()),
        Some(0) => glob.is_match(entry.path()),
        Some(_) => glob.is_match(query.relative(entry.path())),
    };
    let entries = walk(&walker(&query.root), batches).filter(|entry| entry.depth() > 0 && matches(entry));
    let names = entries.map(|entry| {
        let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
        name(query, entry.into_path(), is_folder)
    });
    send(query, names, batches)
}

fn grep(query: &Query, batches: &Batches) -> Result<()> {
    let arguments = &query.arguments;
    let matcher = RegexMatcherBuilder::new()
        .multi_line(true)
        .line_terminator(Some(b'\n'))
        .case_insensitive(arguments.ignore_case == Some(true))
        .fixed_strings(arguments.literal == Some(true))
        .build(arguments.pattern.as_deref().unwrap_or_default())?;
    let around = (arguments.context.unwrap_or_default() as usize).min(MOST_LINES);
    let mut searcher = SearcherBuilder::new()
        .binary_detection(BinaryDetection::quit(0))
        .heap_limit(Some(LARGEST_BUFFER))
        .before_context(around)
        .after_context(around)
        .build();
    let mut walker = walker(&query.root);
    if let Some(glob) = arguments.glob.as_deref().filter(|glob| !glob.is_empty()) {
        let (negation, glob) = glob.strip_prefix('!').map_or(("", glob), |rest| ("!", rest));
        let glob = format!("{negation}{}", glob.trim_start_matches("./"));
        walker.overrides(OverrideBuilder::new(&query.root).add(&glob)?.build()?);
    }
    let is_file = |entry: &DirEntry| match entry.depth() {
        0 => entry.path().is_file(),
        _ => entry.file_type().is_some_and(|kind| kind.is_file()),
    };
    let found = walk(&walker, batches).filter(is_file).filter_map(|entry| {
        let mut hits = Hits { file: query.relative(entry.path()), lines: vec![], wanted: query.limit() + 1 };
        // A file that cannot be read has no match, and the search goes on.
        let _ = searcher.search_path(&matcher, entry.path(), &mut hits);
        (!hits.lines.is_empty()).then(|| Found { lines: hits.lines, path: entry.path().into() })
    });
    send(query, found, batches)
}

struct Hits<'a> {
    file: &'a Path,
    lines: Vec<Line>,
    /// How many more matches could be of use.
    wanted: usize,
}

impl Hits<'_> {
    /// Says whether to go on.
    fn add(&mut self, number: Option<u64>, bytes: &[u8], is_result: bool) -> bool {
        let whole = String::from_utf8_lossy(bytes);
        let whole = whole.trim_end_matches(['\r', '\n']);
        let cut =
            whole.char_indices().nth(LONGEST_LINE).map(|(at, _)| format!("{}... [truncated]", &whole[..at]));
        let mark = if is_result { ':' } else { '-' };
        let place = format!("{}{mark}{}{mark}", self.file.display(), number.unwrap_or_default());
        let text = format!("{place} {}", cut.as_deref().unwrap_or(whole));
        self.lines.push(Line { text, is_result, is_cut: cut.is_some() });
        self.wanted -= usize::from(is_result);
        self.wanted > 0 && self.lines.len() < MOST_LINES
    }
}

impl Sink for Hits<'_> {
    type Error = std::io::Error;

    fn matched(&mut self, _: &Searcher, line: &SinkMatch) -> std::io::Result<bool> {
        Ok(self.add(line.line_number(), line.bytes(), true))
    }

    fn context(&mut self, _: &Searcher, line: &SinkContext) -> std::io::Result<bool> {
        Ok(self.add(line.line_number(), line.bytes(), false))
    }
}
