//! A report as SARIF 2.1.0, for code scanning services.

use super::finding::Severity;
use super::merge::Merged;
use super::report::Report;
use serde_json::{Value, json};

pub fn of(report: &Report) -> Value {
    let rules = [Severity::Critical, Severity::High, Severity::Medium, Severity::Low].map(|severity| {
        json!({ "id": severity.name(), "shortDescription": { "text": format!("A finding of {} severity", severity.name()) } })
    });
    let notes = report.failure().into_iter().chain(report.caveats()).chain(report.unread());
    let notes: Vec<_> = notes.map(|text| json!({ "message": message(&text) })).collect();
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": { "name": "pi-bridge", "version": env!("CARGO_PKG_VERSION"), "rules": rules } },
            "invocations": [{ "executionSuccessful": report.failure().is_none(), "toolExecutionNotifications": notes }],
            "results": report.findings.iter().map(|merged| result(merged, report)).collect::<Vec<_>>(),
            "properties": { "verdict": report.verdict },
        }],
    })
}

/// A single brace would open a placeholder (SARIF 2.1.0, section 3.11.5).
fn message(text: &str) -> Value {
    json!({ "text": text.replace('{', "{{").replace('}', "}}") })
}

fn result(Merged { finding, found_by, .. }: &Merged, report: &Report) -> Value {
    // GitHub refuses a result without a file and a region, so an unverified one gets a first line.
    let is_in_repository =
        !finding.file.is_empty() && !finding.file.starts_with(['/', '~']) && !finding.file.contains("../");
    let file = if is_in_repository { &finding.file } else { &report.first_file };
    let start = finding.line_start.filter(|_| finding.location_problem.is_none()).unwrap_or(1).max(1);
    let end = finding.line_end.filter(|_| finding.location_problem.is_none()).unwrap_or(start).max(start);
    let location =
        json!({ "artifactLocation": { "uri": uri(file) }, "region": { "startLine": start, "endLine": end } });
    let level = match finding.severity {
        Severity::Critical | Severity::High => "error",
        Severity::Medium => "warning",
        Severity::Low => "note",
    };
    let mut paragraphs = vec![finding.title.clone()];
    paragraphs.extend(finding.details());
    if let Some(problem) = &finding.location_problem {
        paragraphs.push(format!("Unverified location: {} ({problem})", finding.place()));
    }
    let text = paragraphs.join("\n\n");
    json!({
        "ruleId": finding.severity.name(),
        "level": level,
        "message": message(&text),
        "locations": [{ "physicalLocation": location }],
        "properties": { "confidence": finding.confidence, "foundBy": found_by, "locationProblem": finding.location_problem },
    })
}

fn uri(path: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte);
    path.bytes()
        .map(|byte| if is_plain(byte) { char::from(byte).into() } else { format!("%{byte:02X}") })
        .collect()
}
