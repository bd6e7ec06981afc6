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
    let notes: Vec<_> = notes.map(|text| json!({ "message": { "text": text } })).collect();
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": { "name": "pi-bridge", "version": env!("CARGO_PKG_VERSION"), "rules": rules } },
            "invocations": [{ "executionSuccessful": report.failure().is_none(), "toolExecutionNotifications": notes }],
            "results": report.findings.iter().map(result).collect::<Vec<_>>(),
            "properties": { "verdict": report.verdict },
        }],
    })
}

fn result(Merged { finding, found_by, .. }: &Merged) -> Value {
    let mut location = json!({ "artifactLocation": { "uri": uri(&finding.file) } });
    if finding.location_problem.is_none() {
        let [start, end] = [finding.line_start, finding.line_end].map(|line| line.unwrap_or(1));
        location["region"] = json!({ "startLine": start, "endLine": end });
    }
    let level = match finding.severity {
        Severity::Critical | Severity::High => "error",
        Severity::Medium => "warning",
        Severity::Low => "note",
    };
    let text = [finding.title.clone()].into_iter().chain(finding.details()).collect::<Vec<_>>().join("\n\n");
    let locations =
        Vec::from_iter((!finding.file.is_empty()).then(|| json!({ "physicalLocation": location })));
    json!({
        "ruleId": finding.severity.name(),
        "level": level,
        "message": { "text": text },
        "locations": locations,
        "properties": { "confidence": finding.confidence, "foundBy": found_by, "locationProblem": finding.location_problem },
    })
}

fn uri(path: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte);
    path.bytes()
        .map(|byte| if is_plain(byte) { char::from(byte).into() } else { format!("%{byte:02X}") })
        .collect()
}
