//! `write` as Write, and `edit` as one Edit or NotebookEdit. A refusal goes to pi's model as it
//! is: nothing is read or tried again on its behalf.

use super::draft::{Change, Draft};
use super::{Errand, Toolbox, is_notebook, matching};
use crate::claude::calls::Call;
use crate::pi::operation::{Replacement, Ruling};
use anyhow::{Result, anyhow, ensure};
use std::path::Path;

/// How Claude Code opens its refusal of an edit that does not match.
const MISMATCHES: [&str; 4] =
    ["String to replace not found", "Found ", "No changes to make", "Cell ID must be specified"];

impl Toolbox {
    pub(super) async fn write(&self, path: &str, content: String) -> Result<Ruling> {
        let written = self.change(path, Change::Write(content)).await?;
        Ok(Ruling::text(format!("Successfully wrote to {written}")))
    }

    pub(super) async fn edit(&self, path: &str, edits: Vec<Replacement>) -> Result<Ruling> {
        ensure!(
            !edits.is_empty(),
            "Edit tool input is invalid. edits must contain at least one replacement."
        );
        // Edit would take it for an order to create the file.
        ensure!(edits.iter().all(|edit| !edit.old_text.is_empty()), "oldText must not be empty in {path}.");
        let count = edits.len();
        let change = if is_notebook(Path::new(path)) { Change::EditCell(edits) } else { Change::Edit(edits) };
        let edited = self.change(path, change).await?;
        Ok(Ruling::text(format!("Successfully replaced {count} block(s) in {edited}.")))
    }

    /// Returns the name of the file that was changed.
    async fn change(&self, spelled: &str, change: Change) -> Result<String> {
        let path = self.resolve(spelled);
        let (call, result) = Call::new(change.tool(), change.input(&path), &self.serves);
        let id = call.id.clone();
        self.outstanding.drafts.lock().insert(id.clone(), Draft::new(change, spelled));
        let result = self.send(call, result).await;
        let mismatch = self.outstanding.drafts.lock().remove(&id).and_then(|draft| draft.mismatch);
        let output = result.map_err(|refusal| {
            // Only now: Claude Code's rules have had their say, and its words could quote text that pi never saw.
            match MISMATCHES.iter().any(|opening| refusal.to_string().starts_with(opening)) {
                true => anyhow!(mismatch.unwrap_or_else(|| matching::not_found("the exact text", spelled))),
                false => refusal,
            }
        })?;
        let record = &output.record;
        ensure!(
            record["staged"] != true,
            "{spelled} is unchanged: the change is held for review. {}",
            output.text
        );
        ensure!(record["error"].as_str().is_none_or(str::is_empty), "{}", output.text);
        if record["userModified"] == true {
            let news = format!("The user altered your change to {spelled} before accepting it.");
            let _ = self.errands.send(Errand::Inform(news));
        }
        let elsewhere = record["filePath"].as_str().filter(|changed| path != **changed);
        Ok(elsewhere.unwrap_or(spelled).into())
    }
}
