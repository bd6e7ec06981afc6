//! A change to a file, between pi's call and the disk.
//!
//! A reply's calls go out together, so an edit is matched only when its turn has come, against the
//! file as the earlier calls have left it. Whatever a guard has changed in the call, stands.

use super::matching;
use crate::claude::protocol::Prepared;
use crate::pi::operation::Replacement;
use anyhow::{Context, Result, bail};
use serde_json::{Value, json};
use std::path::Path;

const BOM: char = '\u{feff}';
/// Stands between the texts of several replacements until they have been made into one.
const GAP: &str = "\n⋮\n";
/// A larger file is left to Claude Code's own matching.
const LARGEST_MATCHED_FILE: u64 = 64 << 20;

#[derive(Clone)]
pub enum Change {
    Write(String),
    Edit(Vec<Replacement>),
    EditCell(Vec<Replacement>),
}

#[derive(Clone)]
pub struct Draft {
    change: Change,
    /// The file as pi's model named it.
    name: String,
    /// Why the edit does not match, in pi's words.
    pub mismatch: Option<String>,
    exact: Option<Exact>,
}

/// Claude Code evens out a file's line endings and keeps its byte-order mark, whatever the call says.
#[derive(Clone)]
struct Exact {
    input: Value,
    content: String,
}

impl Change {
    pub fn tool(&self) -> &'static str {
        match self {
            Self::Write(_) => "Write",
            Self::Edit(_) => "Edit",
            Self::EditCell(_) => "NotebookEdit",
        }
    }

    /// The call as it first goes out. It holds all of pi's text, for any guard that comes before our hook.
    pub fn input(&self, path: &Path) -> Value {
        let joined = |edits: &[Replacement], text: fn(&Replacement) -> &str| {
            edits.iter().map(text).collect::<Vec<_>>().join(GAP)
        };
        match self {
            Self::Write(content) => json!({ "file_path": path, "content": content }),
            Self::Edit(edits) => json!({
                "file_path": path,
                "old_string": joined(edits, |edit| &edit.old_text),
                "new_string": joined(edits, |edit| &edit.new_text),
            }),
            Self::EditCell(edits) => {
                json!({ "notebook_path": path, "new_source": joined(edits, |edit| &edit.new_text) })
            }
        }
    }
}

fn as_host_sees(content: &str) -> String {
    content.trim_start_matches(BOM).replace("\r\n", "\n")
}

/// pi's text, unless a guard has made more of it than Claude Code does by trimming its lines.
fn untrimmed(given: &str, pis: &str) -> String {
    fn trimmed(text: &str) -> impl Iterator<Item = &str> {
        text.trim_start_matches(BOM).split('\n').map(str::trim_end)
    }
    if trimmed(given).eq(trimmed(pis)) { pis.into() } else { given.into() }
}

/// One text for each replacement, as the guards have left them.
fn texts(given: &Value, pis: Vec<&str>) -> Vec<String> {
    let joined = pis.join(GAP);
    match untrimmed(given.as_str().unwrap_or_default(), &joined) {
        same if same == joined => pis.into_iter().map(String::from).collect(),
        changed => changed.splitn(pis.len(), GAP).map(String::from).collect(),
    }
}

fn as_guards_left(edits: &[Replacement], input: &Value, new_field: &str) -> Option<Vec<Replacement>> {
    let olds: Vec<_> = edits.iter().map(|edit| edit.old_text.as_str()).collect();
    let olds = texts(input.get("old_string").unwrap_or(&json!(olds.join(GAP))), olds);
    let news = texts(&input[new_field], edits.iter().map(|edit| edit.new_text.as_str()).collect());
    let is_whole = olds.len() == edits.len() && news.len() == edits.len() && !olds.contains(&String::new());
    is_whole.then(|| {
        olds.into_iter().zip(news).map(|(old_text, new_text)| Replacement { old_text, new_text }).collect()
    })
}

fn content_of(path: &Value) -> Option<String> {
    let path = Path::new(path.as_str()?);
    let is_readable = path.metadata().is_ok_and(|file| file.is_file() && file.len() <= LARGEST_MATCHED_FILE);
    is_readable.then(|| std::fs::read_to_string(path).ok())?
}

impl Draft {
    pub fn new(change: Change, name: &str) -> Self {
        Self { change, name: name.into(), mismatch: None, exact: None }
    }

    /// The call to put to Claude Code's checks. One that does not match goes on as it is, to be refused there.
    pub fn prepare(&mut self, mut input: Value) -> Prepared {
        let matched = match &self.change {
            Change::Write(content) => Ok(prepare_write(content, &mut input)),
            Change::Edit(edits) => self.prepare_edit(edits, &mut input),
            Change::EditCell(edits) => self.prepare_cell(edits, &mut input).map(|()| None),
        };
        match matched {
            Ok(content) => self.exact = content.map(|content| Exact { input: input.clone(), content }),
            Err(mismatch) => self.mismatch = Some(mismatch.to_string()),
        }
        Prepared { input, is_followed: self.exact.is_some() }
    }

    /// Returns the new content, if Claude Code may write it with other line endings.
    fn prepare_edit(&self, edits: &[Replacement], input: &mut Value) -> Result<Option<String>> {
        let edits = as_guards_left(edits, input, "new_string");
        let Some((edits, before)) = edits.zip(content_of(&input["file_path"])) else { return Ok(None) };
        let after = matching::apply(&before, &edits, &self.name)?;
        let (seen, wanted) = (as_host_sees(&before), as_host_sees(&after));
        let (old, new) = matching::as_one(&seen, &wanted);
        input["old_string"] = json!(old);
        input["new_string"] = json!(new);
        Ok((seen != before).then_some(after))
    }

    /// Read shows a notebook as cells, so that is what pi's model quotes.
    fn prepare_cell(&self, edits: &[Replacement], input: &mut Value) -> Result<()> {
        let notebook = content_of(&input["notebook_path"]).and_then(|text| serde_json::from_str(&text).ok());
        let notebook: Value = notebook.with_context(|| format!("{} is not a notebook.", self.name))?;
        let edits = as_guards_left(edits, input, "new_source").unwrap_or_default();
        let cells = notebook["cells"].as_array().into_iter().flatten().enumerate();
        let edited = cells.filter_map(|(index, cell)| {
            let source = match &cell["source"] {
                Value::Array(lines) => lines.iter().filter_map(Value::as_str).collect(),
                text => text.as_str()?.to_owned(),
            };
            let id = cell["id"].as_str().map_or_else(|| format!("cell-{index}"), String::from);
            Some((id, matching::apply(&source, &edits, &self.name).ok()?))
        });
        let [(id, source)] = &edited.collect::<Vec<_>>()[..] else {
            bail!(
                "Every oldText must match once, in one and the same cell of {}, as read shows it.",
                self.name
            )
        };
        input["cell_id"] = json!(id);
        input["new_source"] = json!(source);
        Ok(())
    }

    /// Puts back pi's line endings and byte-order mark, after the write and before the user's
    /// PostToolUse hooks. It does nothing unless the call ran as prepared and the file holds its result.
    pub fn restore(&self, allowed: &Value, record: &Value) -> Result<()> {
        let Some(Exact { input, content }) = &self.exact else { return Ok(()) };
        let is_as_prepared = ["file_path", "content", "old_string", "new_string"]
            .iter()
            .all(|field| allowed[field] == input[field]);
        if !is_as_prepared || record["userModified"] == true || record["staged"] == true {
            return Ok(());
        }
        let path = &input["file_path"];
        if content_of(path)
            .is_some_and(|written| written != *content && as_host_sees(&written) == as_host_sees(content))
        {
            std::fs::write(path.as_str().unwrap_or_default(), content)
                .with_context(|| format!("cannot write {path}"))?;
        }
        Ok(())
    }
}

/// Returns the content, if Claude Code may write it with other line endings or another mark.
fn prepare_write(pis: &str, input: &mut Value) -> Option<String> {
    let content = untrimmed(input["content"].as_str()?, pis);
    input["content"] = json!(content);
    let is_plain = |text: &str| !text.contains(['\r', BOM]);
    let is_safe = is_plain(&content) && content_of(&input["file_path"]).is_none_or(|old| is_plain(&old));
    (!is_safe).then_some(content)
}
