//! `read` as Read. Once Claude Code has allowed it, and shows what the file holds, pi reads the
//! file with its own code, so its model sees pi's truncation, line endings and images.

use super::Toolbox;
use crate::pi::operation::{Read, Ruling};
use anyhow::Result;
use serde_json::json;
use std::io::{BufRead, BufReader, Read as _};
use std::path::Path;

/// The most that pi shows of a file at once.
const MOST_LINES: usize = 2000;
const MOST_BYTES: usize = 50 << 10;
/// Above this, Read asks Claude's API to count tokens unless it is told that size is no concern.
const SMALL_BYTES: usize = 8 << 10;

/// The lines that pi is about to show, as Read spells them.
#[derive(Default)]
struct Window {
    lines: Vec<String>,
    bytes: usize,
    reaches_end: bool,
}

impl Window {
    fn of(path: &Path, skipped: usize, most_lines: usize) -> std::io::Result<Self> {
        let mut window = Self::default();
        // Opening a pipe or a device could block for ever.
        if !path.metadata()?.is_file() {
            return Ok(window);
        }
        let mut file = BufReader::new(std::fs::File::open(path)?);
        for _ in 0..skipped {
            if file.skip_until(b'\n')? == 0 {
                break;
            }
        }
        while window.lines.len() < most_lines && window.bytes <= MOST_BYTES {
            let mut line = vec![];
            window.bytes += file.by_ref().take(MOST_BYTES as u64 + 1).read_until(b'\n', &mut line)?;
            if line.is_empty() {
                break;
            }
            window
                .lines
                .push(String::from_utf8_lossy(&line).trim_start_matches('\u{feff}').trim_end().into());
        }
        window.reaches_end = file.fill_buf()?.is_empty();
        Ok(window)
    }

    /// A hook can redirect a read or mask its result. Then the file itself is not for pi to see.
    fn is_shown_in(&self, text: &str) -> bool {
        let shown: Vec<_> = numbered_lines(text).collect();
        let complete = self.lines.len() - usize::from(self.bytes > MOST_BYTES);
        complete <= shown.len()
            && self.lines[..complete].iter().zip(shown).all(|(line, shown)| line == shown.trim_end())
    }
}

fn numbered_lines(text: &str) -> impl Iterator<Item = &str> {
    let numbered = text.split('\n').filter_map(|line| line.split_once(['\t', '→']));
    numbered.filter(|(number, _)| number.trim().parse::<u64>().is_ok()).map(|(_, line)| line)
}

impl Toolbox {
    pub(super) async fn read(&self, Read { path, offset, limit }: &Read) -> Result<Ruling> {
        let skipped = (offset.unwrap_or(1.0) as usize).saturating_sub(1);
        // pi takes a negative limit as counted from the end.
        let most_lines = limit
            .filter(|limit| *limit >= 0.0)
            .map_or(MOST_LINES, |limit| (limit as usize).clamp(1, MOST_LINES));
        let owned = path.clone();
        let window = tokio::task::spawn_blocking(move || Window::of(&owned, skipped, most_lines))
            .await?
            .unwrap_or_default();
        let mut input = json!({ "file_path": path });
        if skipped > 0 || !(window.reaches_end || window.lines.is_empty()) {
            (input["offset"], input["limit"]) = (json!(skipped + 1), json!(window.lines.len().max(1)));
        }
        if window.bytes > SMALL_BYTES {
            input["allow_large"] = json!(true);
        }
        let output = match self.call("Read", input).await {
            // Allowed, and bound to fail in pi's own words too.
            Err(error) if !path.is_file() && is_about_the_file(&error.to_string()) => {
                return Ok(Ruling::Proceed);
            }
            other => other?,
        };
        let is_redirected =
            output.record["file"]["filePath"].as_str().is_some_and(|read| Path::new(read) != path);
        let is_untouched = match output.record["type"].as_str() {
            Some("image") => !output.images.is_empty(),
            Some("notebook" | "pdf" | "parts") => true,
            _ => window.is_shown_in(&output.text),
        };
        if is_untouched && !is_redirected {
            return Ok(Ruling::Proceed);
        }
        let lines: Vec<_> = numbered_lines(&output.text).collect();
        Ok(Ruling::Result {
            text: if lines.is_empty() { output.text.clone() } else { lines.join("\n") },
            images: output.images,
        })
    }
}

fn is_about_the_file(error: &str) -> bool {
    error.starts_with("File does not exist") || error.starts_with("EISDIR")
}
