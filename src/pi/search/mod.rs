//! pi's `grep`, `find` and `ls`, in pi's wording. What may not be read is left out before any limit
//! applies, so it takes no place from what may.

mod scan;

use crate::pi::operation::Search;
use anyhow::Result;
use scan::Found;
use std::path::{Path, PathBuf};
use tokio::sync::mpsc;

/// Claude Code swaps a longer result for a preview.
const MOST_BYTES: usize = 19_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tool {
    Grep,
    Find,
    Ls,
}

#[derive(Clone, Debug)]
pub struct Query {
    pub tool: Tool,
    /// The folder or file to search.
    pub root: PathBuf,
    pub arguments: Search,
}

/// Decides what a search may show.
pub trait Screen: Sync {
    /// Those of `paths` that it may not. `tool` tells whether their content is at stake, or their names.
    fn hidden(&self, tool: Tool, paths: Vec<PathBuf>) -> impl Future<Output = Result<Vec<PathBuf>>> + Send;
}

impl Tool {
    fn default_limit(self) -> usize {
        match self {
            Self::Grep => 100,
            Self::Find => 1000,
            Self::Ls => 500,
        }
    }

    /// How many files are screened at once. Screening content is the dearer.
    fn batch(self) -> usize {
        if self == Self::Grep { 16 } else { 256 }
    }

    fn what_it_counts(self) -> &'static str {
        match self {
            Self::Grep => "matches",
            Self::Find => "results",
            Self::Ls => "entries",
        }
    }

    fn nothing_found(self) -> &'static str {
        match self {
            Self::Grep => "No matches found",
            Self::Find => "No files found matching pattern",
            Self::Ls => "(empty directory)",
        }
    }
}

impl Query {
    pub fn limit(&self) -> usize {
        self.arguments.limit.map_or(self.tool.default_limit(), |limit| (limit as usize).clamp(1, MOST_BYTES))
    }

    fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        let inside = path.strip_prefix(&self.root).ok().filter(|inside| !inside.as_os_str().is_empty());
        inside.unwrap_or_else(|| path.file_name().map_or(path, Path::new))
    }

    pub async fn run(&self, screen: &impl Screen) -> Result<String> {
        let (sender, mut batches) = mpsc::channel(1);
        let query = self.clone();
        let scanning = tokio::task::spawn_blocking(move || scan::scan(&query, &sender));
        let mut listing = Listing::default();
        while let Some(batch) = batches.recv().await {
            let hidden =
                screen.hidden(self.tool, batch.iter().map(|found| found.path.clone()).collect()).await?;
            for found in batch.into_iter().filter(|found| !hidden.contains(&found.path)) {
                if let Err(notice) = listing.add(found, self) {
                    return Ok(listing.text(Some(notice)));
                }
            }
        }
        scanning.await??;
        Ok(if listing.lines.is_empty() { self.tool.nothing_found().into() } else { listing.text(None) })
    }
}

#[derive(Default)]
struct Listing {
    lines: Vec<String>,
    bytes: usize,
    results: usize,
    has_cut_line: bool,
}

impl Listing {
    /// Fails with the notice of the limit that it has reached.
    fn add(&mut self, found: Found, query: &Query) -> Result<(), String> {
        let limit = query.limit();
        let full = || {
            let counted = query.tool.what_it_counts();
            format!("{limit} {counted} limit reached. Use limit={} for more, or refine pattern", limit * 2)
        };
        if self.results == limit {
            return Err(full());
        }
        for line in found.lines {
            if line.is_result && self.results == limit {
                return Err(full());
            }
            self.bytes += line.text.len() + 1;
            if self.bytes > MOST_BYTES {
                return Err(format!("{}KB limit reached. Narrow the search", MOST_BYTES / 1000));
            }
            self.results += usize::from(line.is_result);
            self.has_cut_line |= line.is_cut;
            self.lines.push(line.text);
        }
        Ok(())
    }

    fn text(&self, limit_notice: Option<String>) -> String {
        let mut notices = Vec::from_iter(limit_notice);
        if self.has_cut_line {
            let longest = scan::LONGEST_LINE;
            notices.push(format!("Some lines truncated to {longest} chars. Use read tool to see full lines"));
        }
        let lines = self.lines.join("\n");
        if notices.is_empty() { lines } else { format!("{lines}\n\n[{}]", notices.join(". ")) }
    }
}
