//! What a check found, and how the findings read.

use crate::commands::{Format, Output};
use crate::text::{counted, one_line};
use anyhow::Result;
use serde::Serialize;

pub(super) const PIS_START: &str = "pi's start";
const LONGEST_TEXT: usize = 600;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Level {
    Ok,
    /// Delegation works, but not as the user may expect.
    Warning,
    Problem,
}

#[derive(Serialize)]
pub struct Finding {
    pub check: &'static str,
    level: Level,
    detail: String,
    fix: Option<String>,
}

#[derive(Serialize)]
pub struct Report {
    ready: bool,
    findings: Vec<Finding>,
}

impl Finding {
    pub fn fine(check: &'static str, detail: impl AsRef<str>) -> Self {
        Self { check, level: Level::Ok, detail: one_line(detail.as_ref(), LONGEST_TEXT), fix: None }
    }

    pub fn warning(check: &'static str, detail: impl AsRef<str>, fix: impl Into<String>) -> Self {
        Self { level: Level::Warning, fix: Some(fix.into()), ..Self::fine(check, detail) }
    }

    pub fn problem(check: &'static str, detail: impl AsRef<str>, fix: impl Into<String>) -> Self {
        Self { level: Level::Problem, ..Self::warning(check, detail, fix) }
    }

    pub fn is_problem(&self) -> bool {
        self.level == Level::Problem
    }

    /// pi's own errors can quote an extension's code.
    pub(super) fn shareable_text(&self) -> String {
        if self.check == PIS_START { format!("✗ {PIS_START}: failed\n") } else { self.text() }
    }

    pub(super) fn text(&self) -> String {
        let mark = match self.level {
            Level::Ok => '✓',
            Level::Warning => '!',
            Level::Problem => '✗',
        };
        let fix = self.fix.as_ref().map(|fix| format!("  Fix: {fix}\n")).unwrap_or_default();
        format!("{mark} {}: {}\n{fix}", self.check, self.detail)
    }
}

impl Report {
    pub fn new(findings: Vec<Finding>) -> Self {
        Self { ready: !findings.iter().any(Finding::is_problem), findings }
    }

    pub fn output(&self, format: Format) -> Result<Output> {
        let output = if format.json { Output::json(self)? } else { Output::text(self.text()) };
        Ok(output.exiting((!self.ready).into()))
    }

    fn text(&self) -> String {
        let verdict = match self.findings.iter().filter(|finding| finding.is_problem()).count() {
            0 => "Ready. In Claude Code, say: have pi explain this project".into(),
            count => format!("{} to fix.", counted(count, "problem")),
        };
        format!("{verdict}\n\n{}", self.findings.iter().map(Finding::text).collect::<String>())
    }
}
