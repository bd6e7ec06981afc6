//! `pi-bridge doctor --report`: what a bug report needs, and nothing that its writer must keep private.

use super::{ClaudeSettings, Finding};
use crate::records::diagnostics::{log_file, shareable_lines};
use crate::records::redact::Redactor;
use crate::records::store::Store;
use crate::run::context::Context;
use crate::text::{duration, fenced, table};
use anyhow::Result;
use serde_json::Value;
use std::env::consts::{ARCH, OS};

const RUNS: usize = 10;
const LOG_LINES: usize = 200;

pub fn text(findings: &[Finding], claude: &ClaudeSettings, context: &Context) -> Result<String> {
    let system = sysinfo::System::kernel_long_version().unwrap_or_default();
    let sections = [
        ("Checks", findings.iter().map(Finding::shareable_text).collect()),
        ("Settings", settings(claude)),
        ("This project's last runs", runs(context)?),
        ("Log", shareable_lines(&log_file()?, LOG_LINES).join("\n")),
    ];
    let mut report = format!("pi-bridge {} on {OS} {ARCH} ({system})\n", env!("CARGO_PKG_VERSION"));
    for (heading, body) in sections {
        let body = if body.is_empty() { "None.".into() } else { fenced("", &body) };
        report += &format!("\n### {heading}\n\n{body}\n");
    }
    for (folder, name) in [(&context.project, "<project>"), (&context.environment.home(), "~")] {
        if folder.parent().is_some() {
            report = report.replace(&*folder.to_string_lossy(), name);
        }
    }
    Ok(Redactor::new(&context.environment).clean(&report))
}

/// Text that the user typed may be anything, so only its presence is told.
fn settings(claude: &ClaudeSettings) -> String {
    let entries = claude.plugin_entries("/pluginConfigs");
    let options = entries.iter().filter_map(|(_, config)| config["options"].as_object()).flatten();
    let line = |(name, value): (&String, &Value)| match value {
        Value::Bool(_) | Value::Number(_) => format!("{name}: {value}\n"),
        _ => format!("{name}: set\n"),
    };
    options.map(line).collect()
}

fn runs(context: &Context) -> Result<String> {
    let dirs = Store::open()?.list(Some(&context.project));
    let records = dirs.iter().take(RUNS).filter_map(|dir| dir.record().ok());
    let rows: Vec<_> = records
        .map(|run| {
            [
                run.id.clone(),
                run.state().into(),
                duration(run.elapsed()),
                run.agent,
                run.model.unwrap_or_default(),
            ]
        })
        .collect();
    Ok(if rows.is_empty() { String::new() } else { table(["ID", "STATE", "TIME", "AGENT", "MODEL"], rows) })
}
