//! `write` as Write and `edit` as one Edit. pi has already worked out the file's new content.

use super::Toolbox;
use crate::pi::operation::{Read, Ruling};
use anyhow::{Context, Result};
use serde_json::{Value, json};
use std::path::PathBuf;

const BOM: char = '\u{feff}';

/// Claude Code trims line ends in a call's input, and keeps or evens out a file's line endings and
/// byte-order mark. The hooks undo that for a call whose id has this ending.
const EXACT_SUFFIX: &str = "_exact";

/// The bytes that pi meant to leave in a file.
#[derive(Clone)]
pub struct Exact {
    path: PathBuf,
    content: String,
}

impl Exact {
    /// Runs after the approved write and before the user's PostToolUse hooks. It changes line
    /// endings and the byte-order mark only: content that anyone altered stays as they left it.
    pub fn restore(&self, record: &Value) -> Result<()> {
        let is_same_file = record["filePath"].as_str().is_some_and(|written| self.path == *written);
        let written = std::fs::read_to_string(&self.path).unwrap_or_default();
        if is_same_file && written != self.content && as_host_sees(&written) == as_host_sees(&self.content) {
            std::fs::write(&self.path, &self.content)
                .with_context(|| format!("cannot write {}", self.path.display()))?;
        }
        Ok(())
    }
}

fn as_host_sees(content: &str) -> String {
    content.trim_start_matches(BOM).replace("\r\n", "\n")
}

fn has_trailing_space(text: &str) -> bool {
    text.split('\n').any(|line| line.ends_with(char::is_whitespace))
}

/// One replacement that turns `before` into `after`: whole lines, found once only.
fn replacement<'a>(before: &'a str, after: &'a str) -> (&'a str, &'a str) {
    fn shared<'a>(a: impl Iterator<Item = &'a str>, b: impl Iterator<Item = &'a str>) -> usize {
        a.zip(b).take_while(|(a, b)| a == b).map(|(line, _)| line.len()).sum()
    }
    let lines = |text: &'a str| text.split_inclusive('\n');
    let mut head = shared(lines(before), lines(after));
    let mut tail = shared(lines(&before[head..]).rev(), lines(&after[head..]).rev());
    let mut context = 1;
    loop {
        let (old, new) = (&before[head..before.len() - tail], &after[head..after.len() - tail]);
        // Edit gives an empty or blank side a meaning of its own.
        let is_plain = !old.trim().is_empty() && !new.is_empty();
        if head + tail == 0 || (is_plain && before.find(old) == before.rfind(old)) {
            return (old, new);
        }
        head -= lines(&before[..head]).rev().take(context).map(str::len).sum::<usize>();
        tail -= lines(&before[before.len() - tail..]).take(context).map(str::len).sum::<usize>();
        context *= 2;
    }
}

impl Toolbox {
    pub(super) async fn write(&self, path: PathBuf, content: String) -> Result<Ruling> {
        let mut start = [0; 3];
        let read_start = |mut file| std::io::Read::read_exact(&mut file, &mut start);
        let is_marked =
            path.is_file() && std::fs::File::open(&path).and_then(read_start).is_ok() && !start.is_ascii();
        let is_delicate = is_marked || content.contains(['\r', BOM]) || has_trailing_space(&content);
        self.change(
            "Write",
            json!({ "file_path": path, "content": content }),
            Exact { path, content },
            is_delicate,
        )
        .await
    }

    pub(super) async fn edit(&self, path: PathBuf, before: &str, after: String) -> Result<Ruling> {
        let (seen, wanted) = (as_host_sees(before), as_host_sees(&after));
        // Edit refuses notebooks, and a change that it cannot see.
        if seen == wanted || seen.trim().is_empty() || path.extension().is_some_and(|end| end == "ipynb") {
            return self.write(path, after).await;
        }
        let (old, new) = replacement(&seen, &wanted);
        let is_delicate = before.contains(['\r', BOM]) || after.contains('\r') || has_trailing_space(new);
        let input = json!({ "file_path": path, "old_string": old, "new_string": new });
        self.change("Edit", input, Exact { path, content: after }, is_delicate).await
    }

    async fn change(&self, tool: &str, input: Value, exact: Exact, is_delicate: bool) -> Result<Ruling> {
        let attempt = || {
            self.call_as(tool, input.clone(), |call| {
                if is_delicate {
                    call.id += EXACT_SUFFIX;
                    self.side.exact_writes.lock().insert(call.id.clone(), exact.clone());
                }
            })
        };
        let output = match attempt().await {
            // pi alone has no such rule. A Read satisfies it, under the rules for reading.
            Err(error) if wants_a_read(&error.to_string()) => {
                self.read(&Read { path: exact.path.clone(), offset: None, limit: None }).await?;
                attempt().await?
            }
            other => other?,
        };
        if let Some(remote) = self.side.remote().filter(|_| output.record["userModified"] == true) {
            remote.inform(format!(
                "The user altered your change to {} before accepting it.",
                exact.path.display()
            ));
        }
        Ok(Ruling::Proceed)
    }
}

fn wants_a_read(error: &str) -> bool {
    error.starts_with("File has not been read yet") || error.starts_with("File has been modified since read")
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn a_replacement_spans_the_changed_lines_only() {
        assert_eq!(replacement("a\nb\nc\nd\n", "a\nB\nC\nd\n"), ("b\nc\n", "B\nC\n"));
    }

    proptest! {
        #![proptest_config(proptest::test_runner::Config { cases: 3000, ..crate::testing::seeded() })]

        #[test]
        fn a_replacement_is_unique_and_gives_the_new_content(before in "[aé\n]{1,14}", after in "[aé\n]{0,14}") {
            prop_assume!(before != after);
            let (old, new) = replacement(&before, &after);
            prop_assert_eq!(before.find(old), before.rfind(old));
            prop_assert_eq!(before.replacen(old, new, 1), after.clone());
        }
    }
}
