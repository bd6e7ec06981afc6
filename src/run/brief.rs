//! What an agent is told before its task, and which tools it may use.

use crate::os::storage::stable_name;
use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub const READING_TOOLS: [&str; 4] = ["read", "grep", "find", "ls"];
pub const WRITING_TOOLS: [&str; 3] = ["bash", "edit", "write"];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Brief {
    /// Added to pi's system prompt, by section name.
    pub sections: BTreeMap<String, String>,
    /// The host supplies the project's instruction files, or has chosen to leave them out.
    pub host_instructs: bool,
    /// Those of pi's built-in tools that the agent may not use.
    pub withheld: Vec<String>,
    /// Built-in tools to offer although pi leaves them off by default.
    pub added: Vec<String>,
    pub withholds_foreign: bool,
    /// The loop is Claude's for this turn, and so lacks the tool through which foreign ones are approved.
    #[serde(skip)]
    pub stands_in: bool,
    /// Read-only for as long as the host stays in its plan mode.
    pub is_planning: bool,
    pub lent: Vec<Loan>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Loan {
    pub tool: LentTool,
    pub is_read_only: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ContextFile {
    pub path: PathBuf,
    pub content: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct LentTool {
    pub name: String,
    pub description: String,
    pub schema: Value,
}

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Instructions {
    pub files: Vec<ContextFile>,
    pub sections: BTreeMap<String, String>,
    /// The host's instruction files within `sections`.
    pub quoted: Vec<QuotedFile>,
}

#[derive(Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct QuotedFile {
    pub heading: String,
    pub content: String,
}

impl Loan {
    /// The tool in a form that every provider takes. One that it does not take fails the whole request.
    pub fn offered(&self) -> LentTool {
        let mut tool = LentTool { name: self.offered_name(), ..self.tool.clone() };
        if let Some(schema) = tool.schema.as_object_mut() {
            schema.entry("properties").or_insert(json!({}));
        }
        tool
    }

    fn offered_name(&self) -> String {
        const LONGEST_NAME: usize = 64;
        let name = self.tool.name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '-', "_");
        if name == self.tool.name && name.len() <= LONGEST_NAME {
            return name;
        }
        let start = format!("t{}_", &stable_name(&self.tool.name)[..8]);
        // A name's end says what the tool does.
        let end = &name[name.len().saturating_sub(LONGEST_NAME - start.len())..];
        start + end
    }
}

impl Brief {
    pub const INSTRUCTIONS: &str = "project_instructions";

    pub fn add_section(&mut self, name: &str, text: &str) {
        let section = self.sections.entry(name.into()).or_default();
        if !section.contains(text) {
            if !section.is_empty() {
                section.push_str("\n\n");
            }
            section.push_str(text);
        }
    }

    pub fn lend(&mut self, mut loans: Vec<Loan>) {
        loans.retain(|loan| self.loan(&loan.tool.name).is_none());
        self.lent.extend(loans);
    }

    /// The loan behind a tool's name, be that the host's name for it or the provider's.
    pub fn loan(&self, name: &str) -> Option<&Loan> {
        let by_own_name = self.lent.iter().find(|loan| loan.tool.name == name);
        by_own_name.or_else(|| self.lent.iter().find(|loan| loan.offered_name() == name))
    }

    /// Whether the agent may use the tools of pi's extensions and MCP servers.
    pub fn allows_foreign(&self, read_only: bool) -> bool {
        !self.withholds_foreign && !self.stands_in && !read_only && !self.is_planning
    }

    fn allows(&self, tool: &str, read_only: bool) -> bool {
        let read_only = read_only || self.is_planning;
        let is_granted = !self.withheld.iter().any(|withheld| withheld == tool);
        match self.loan(tool) {
            Some(loan) => loan.is_read_only || !read_only,
            None if READING_TOOLS.contains(&tool) => is_granted,
            None if WRITING_TOOLS.contains(&tool) => is_granted && !read_only,
            None => self.allows_foreign(read_only),
        }
    }

    /// The tools to offer, given those that pi has active.
    pub fn offer(&self, active: &[String], read_only: bool) -> Vec<String> {
        let searching =
            READING_TOOLS.iter().filter(|_| read_only || self.is_planning).map(|name| (*name).to_owned());
        let lent = self.lent.iter().map(Loan::offered_name);
        let mut offered = vec![];
        for tool in active.iter().chain(&self.added).cloned().chain(searching).chain(lent) {
            if self.allows(&tool, read_only) && !offered.contains(&tool) {
                offered.push(tool);
            }
        }
        offered
    }

    /// Holds even when an extension has switched a withheld tool back on.
    pub fn permit(&self, tool: &str, is_foreign: bool, read_only: bool) -> Result<()> {
        let read_only = read_only || self.is_planning;
        // An extension's tool proves nothing by calling itself `read`.
        let is_allowed =
            if is_foreign { self.allows_foreign(read_only) } else { self.allows(tool, read_only) };
        ensure!(is_allowed || !read_only, "This agent is read-only, so `{tool}` did not run.");
        ensure!(is_allowed, "This agent may not use `{tool}`.");
        Ok(())
    }

    /// A host that supplies the project's instructions has passed them through the user's plugins.
    /// pi then adds only the files of its own folder, and none twice.
    pub fn instructions(&self, mut files: Vec<ContextFile>, agent_dir: &Path) -> Instructions {
        let sections = self.sections.clone();
        let quoted = sections.get(Self::INSTRUCTIONS).map(|text| quoted_files(text)).unwrap_or_default();
        files.retain(|file| {
            let is_quoted = quoted.iter().any(|quote| quote.content.trim() == file.content.trim());
            !is_quoted && (!self.host_instructs || file.path.starts_with(agent_dir))
        });
        Instructions { files, sections, quoted }
    }
}

fn quoted_files(instructions: &str) -> Vec<QuotedFile> {
    let quoted = instructions.split("\n\nContents of /").skip(1).filter_map(|file| {
        let (heading, content) = file.split_once(":\n\n")?;
        Some(QuotedFile {
            heading: format!("Contents of /{heading}:\n\n"),
            content: content.trim_end().into(),
        })
    });
    quoted.collect()
}
