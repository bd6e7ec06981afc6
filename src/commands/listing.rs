//! What `status` lists: runs, and races and reviews with their members under them.

use super::table;
use crate::records::record::Record;
use crate::records::store::{RunDir, Store};
use crate::run::outcome::Ending;
use crate::run::usage::Usage;
use crate::text::{duration, one_line, thousands};
use crate::workflows::json::RunJson;
use anyhow::Result;
use std::collections::HashMap;
use std::path::Path;

#[derive(Default)]
pub struct Listing {
    entries: Vec<Entry>,
    /// Why each damaged record cannot be read.
    unreadable: Vec<String>,
}

struct Entry {
    dir: RunDir,
    record: Record,
    members: Vec<Entry>,
}

impl Entry {
    fn read(dir: &RunDir) -> Result<Self> {
        Ok(Self { record: dir.record()?, dir: dir.clone(), members: vec![] })
    }

    fn usage(&self) -> Usage {
        let records = self.members.iter().chain([self]).map(|entry| &entry.record);
        Usage::total(records.flat_map(|record| record.usage.values()))
    }

    fn json(&self) -> RunJson {
        let mut json = RunJson::of(&self.record, Some(self.dir.log_file()));
        json.usage = self.usage().into();
        json.members = self.members.iter().map(Self::json).collect();
        json
    }

    fn row(&self, indent: &str) -> [String; 8] {
        let record = &self.record;
        let cause = record.ending.as_ref().and_then(Ending::cause);
        [
            format!("{indent}{}", record.id),
            record.state().into(),
            record.model.clone().unwrap_or_else(|| "-".into()),
            duration(record.elapsed()),
            thousands(self.usage().tokens()),
            self.usage().cost(),
            one_line(record.label.as_ref().unwrap_or(&record.task), 32),
            one_line(cause.unwrap_or(&record.activity), 40),
        ]
    }
}

impl Listing {
    pub fn add_with_members(&mut self, dir: &RunDir, store: &Store) -> Result<()> {
        let mut entry = Entry::read(dir)?;
        if entry.record.is_summary() {
            let since = store.list(Some(&entry.record.project)).into_iter().rev();
            let since = since.skip_while(|other| other.started() < dir.started());
            let meanwhile =
                since.take_while(|other| entry.record.ended.is_none_or(|end| other.started() <= Some(end)));
            let runs = meanwhile.filter_map(|other| Entry::read(&other).ok());
            entry.members = runs.filter(|run| run.record.group.as_ref() == Some(&entry.record.id)).collect();
        }
        self.entries.push(entry);
        Ok(())
    }

    /// All that is running, then the latest `count` entries that are not.
    pub fn add_recent(&mut self, store: &Store, project: &Path, count: usize) {
        let oldest_running = store.running(Some(project)).pop();
        // Newest first, a command's members come before it.
        let mut waiting: HashMap<String, Vec<Entry>> = HashMap::new();
        let mut ended = 0;
        for dir in store.list(Some(project)) {
            if ended >= count && oldest_running.as_ref().is_none_or(|oldest| dir < *oldest) {
                waiting.clear();
                break;
            }
            let mut entry = match Entry::read(&dir) {
                Ok(entry) => entry,
                Err(error) => {
                    self.unreadable.push(format!("{error:#}"));
                    ended += 1;
                    continue;
                }
            };
            if let Some(group) = entry.record.group.clone() {
                waiting.entry(group).or_default().insert(0, entry);
                continue;
            }
            entry.members = waiting.remove(&entry.record.id).unwrap_or_default();
            ended += usize::from(!entry.record.is_running());
            if entry.record.is_running() || ended <= count {
                self.entries.push(entry);
            }
        }
        // Their command's record is lost.
        self.entries.extend(waiting.into_values().flatten());
        self.entries.sort_by_key(|entry| std::cmp::Reverse((entry.record.is_running(), entry.dir.clone())));
    }

    pub fn json(&self) -> Vec<RunJson> {
        self.entries.iter().map(Entry::json).collect()
    }

    pub fn text(&self, pane: Option<usize>) -> String {
        let mut rows = vec![];
        for entry in &self.entries {
            rows.push(entry.row(""));
            rows.extend(entry.members.iter().map(|member| member.row("└ ")));
        }
        let running = self.entries.iter().filter(|entry| entry.record.is_running()).count();
        let headings = ["ID", "STATE", "MODEL", "TIME", "TOKENS", "COST", "TASK", "ACTIVITY"];
        let list = match rows.is_empty() {
            true => "This project has no pi runs yet.".into(),
            false => format!("{running} running\n{}", table::rows(pane, headings, rows)),
        };
        [vec![list], self.unreadable.clone()].concat().join("\n")
    }
}
