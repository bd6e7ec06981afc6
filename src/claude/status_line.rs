//! What the agent rows and the status line say.

use super::protocol::Out;
use crate::records::record::Record;
use crate::run::usage::Usage;
use crate::text::{counted, one_line};
use std::collections::BTreeMap;

#[derive(Default)]
pub struct StatusLine {
    /// Each running agent's row and usage, by key.
    running: BTreeMap<String, (String, Usage)>,
    /// The model of each of them that has one.
    models: BTreeMap<String, String>,
    finished: Usage,
}

impl StatusLine {
    pub fn update(&mut self, label: &str, record: &Record) -> Out {
        let (model, usage) = (record.model.as_deref().unwrap_or("pi"), record.total());
        if record.is_running() {
            self.models
                .extend(record.model.iter().map(|model| (record.conversation.clone(), one_line(model, 80))));
            let row = [&one_line(label, 40), model, &usage.cost(), &record.activity].join(" · ");
            self.running.insert(record.conversation.clone(), (one_line(&row, 200), usage));
        } else {
            self.running.remove(&record.conversation);
            self.models.remove(&record.conversation);
            self.finished += usage;
        }
        self.display()
    }

    pub fn display(&self) -> Out {
        let spent = Usage::total(self.running.values().map(|(_, usage)| usage).chain([&self.finished]));
        let status =
            format!("{} running · {} this session", counted(self.running.len(), "agent"), spent.cost());
        let rows = self.running.iter().map(|(key, (row, _))| (key.clone(), row.clone())).collect();
        Out::Display {
            rows,
            models: self.models.clone(),
            status: (!self.running.is_empty()).then_some(status),
        }
    }
}
