//! `read` as Read. pi's model sees Claude Code's final result, without the line numbers.

use super::Toolbox;
use crate::claude::calls::Output;
use crate::pi::operation::{Read, Ruling};
use anyhow::{Result, bail, ensure};
use serde_json::json;
use std::io::{BufRead, BufReader};
use std::path::Path;

/// The most that pi shows of a file at once.
const MOST_LINES: usize = 2000;
const MOST_BYTES: usize = 50 << 10;

impl Toolbox {
    pub(super) async fn read(&self, read: &Read) -> Result<Ruling> {
        let path = self.resolve(&read.path);
        let first = (read.offset.unwrap_or(1.0) as usize).max(1);
        let asked = read.limit.filter(|limit| *limit >= 0.0).map(|limit| (limit as usize).max(1));
        let most_lines = asked.unwrap_or(MOST_LINES).min(MOST_LINES);
        // Without this, Read asks Claude's API to count the tokens of a large result.
        let mut input = json!({ "file_path": path, "allow_large": true });
        let is_small = !path.metadata().is_ok_and(|file| file.is_file() && file.len() > MOST_BYTES as u64);
        if first > 1 || asked.is_some() || !(is_small || super::is_notebook(&path)) {
            let measured = path.clone();
            let fitting = tokio::task::spawn_blocking(move || lines_that_fit(&measured, first, most_lines));
            input["offset"] = json!(first);
            input["limit"] = json!(if is_small { most_lines } else { fitting.await?.unwrap_or(most_lines) });
        }
        let output = self.call("Read", input).await?;
        match output.record["type"].as_str() {
            Some("pdf") => {
                bail!("pi cannot be shown a PDF. Extract its text with a command such as pdftotext.")
            }
            Some("text") => Ok(Ruling::text(page(&output, read, first, most_lines)?)),
            _ => {
                let caption = output
                    .images
                    .first()
                    .map(|image| format!("Read image file {} [{}]", read.path, image.mime_type));
                let text = caption.filter(|_| output.text.is_empty()).unwrap_or(output.text);
                Ok(Ruling::Result { text, images: output.images })
            }
        }
    }
}

/// How much to ask Read for. Only the lengths of the lines are looked at.
fn lines_that_fit(path: &Path, first: usize, most_lines: usize) -> std::io::Result<usize> {
    // Opening a pipe or a device could block for ever.
    if !path.is_file() {
        return Ok(most_lines);
    }
    let mut file = BufReader::new(std::fs::File::open(path)?);
    let mut bytes = 0;
    for number in 1..first.saturating_add(most_lines) {
        let length = file.skip_until(b'\n')?;
        if length == 0 {
            break;
        }
        bytes += if number >= first { length } else { 0 };
        if bytes > MOST_BYTES {
            return Ok((number - first).max(1));
        }
    }
    Ok(most_lines)
}

fn without_number(line: &str) -> Option<&str> {
    let digits = line.trim_start_matches(' ');
    let rest = digits.trim_start_matches(|c: char| c.is_ascii_digit());
    // The tab of an empty last line may have been trimmed.
    let content = rest.strip_prefix(['\t', '→']).or(rest.is_empty().then_some(""));
    content.filter(|_| rest.len() < digits.len())
}

fn page(output: &Output, read: &Read, first: usize, most_lines: usize) -> Result<String> {
    let total = output.record["file"]["totalLines"].as_u64().unwrap_or_default() as usize;
    if output.text.starts_with("<system-reminder>Warning: the file exists but") {
        ensure!(first == 1, "Offset {first} is beyond end of file ({total} lines total)");
        return Ok(String::new());
    }
    let lines: Vec<_> = output.text.split('\n').collect();
    let numbered: Vec<_> = lines.iter().map_while(|line| without_number(line)).collect();
    let remarks = lines[numbered.len()..].join("\n");
    let mut bytes = 0;
    let fits = |line: &&&str| {
        bytes += line.len() + 1;
        bytes <= MOST_BYTES + 1
    };
    let shown = numbered.iter().take(most_lines).take_while(fits).count();
    let next = first + shown;
    let notice = if shown == 0 && !numbered.is_empty() {
        let command = format!("sed -n '{first}p' {} | head -c {MOST_BYTES}", read.path);
        format!("[Line {first} exceeds the {}KB limit. Use bash: {command}]", MOST_BYTES >> 10)
    } else if shown == 0 || next > total {
        String::new()
    } else if read.limit == Some(shown as f64) {
        format!("[{} more lines in file. Use offset={next} to continue.]", total + 1 - next)
    } else {
        let cause =
            if shown < most_lines { format!(" ({}.0KB limit)", MOST_BYTES >> 10) } else { String::new() };
        format!("[Showing lines {first}-{} of {total}{cause}. Use offset={next} to continue.]", next - 1)
    };
    let parts = [numbered[..shown].join("\n"), notice, remarks.trim().into()];
    Ok(parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n"))
}
