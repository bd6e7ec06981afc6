//! Reviews: what they cover, what they report, panels, slash commands and the gate.

mod coverage;
mod fix;
mod gate;
mod history;
mod panel;
mod report;
mod slash;
mod targets;

use ::harness::*;

/// A committed `app.py` whose third line has since changed.
fn changed_project() -> Harness {
    let harness = crate::harness();
    harness.write("app.py", "one\ntwo\nthree\nfour\n");
    harness.commit_all();
    harness.write("app.py", "one\ntwo\nCHANGED\nfour\n");
    harness
}

fn finding(severity: &str, title: &str, file: &str, line: u32) -> Value {
    json!({
        "severity": severity, "title": title, "body": "", "file": file, "line_start": line, "line_end": line,
        "confidence": 0.9, "recommendation": "Mend it.",
    })
}

fn objects(findings: &[Value]) -> Reply {
    say(json!({ "verdict": "needs-attention", "summary": "Not yet.", "findings": findings }).to_string())
}

fn objects_to(title: &str) -> Reply {
    objects(&[finding("high", title, "app.py", 3)])
}

fn approves() -> Reply {
    say(json!({ "verdict": "approve", "summary": "Looks right.", "findings": [] }).to_string())
}

fn always_approve(harness: &Harness) {
    harness.rule(|request| request.is_pis().then(approves));
}

fn last_prompt(harness: &Harness) -> String {
    harness.last_pi_request().user_messages().remove(0)
}
