//! One fault that a reviewer reports, in any of the ways that models spell it.

use crate::run::settings::non_blank;
use crate::text::pattern;
use clap::ValueEnum;
use serde::Serialize;
use serde_json::Value;

/// The worst comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Critical,
    High,
    Medium,
    Low,
}

#[derive(Clone, Debug, PartialEq, PartialOrd, Serialize)]
pub struct Finding {
    pub severity: Severity,
    /// Empty if the reviewer named none.
    pub file: String,
    pub line_start: Option<usize>,
    pub line_end: Option<usize>,
    pub title: String,
    pub body: String,
    pub confidence: Option<f64>,
    pub recommendation: String,
    /// Why the location does not hold, if it does not.
    pub location_problem: Option<String>,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Critical => "critical",
            Self::High => "high",
            Self::Medium => "medium",
            Self::Low => "low",
        }
    }

    /// The gravest that `label` names. One that names none may be grave, and so is high.
    fn of(label: &str) -> Self {
        let label = label.to_lowercase().replace("non-blocking", "low");
        let scale = [
            (Self::Critical, pattern!(r"\b(critical|blocker|blocking|fatal|severe|p0)\b")),
            (Self::High, pattern!(r"\b(high|major|error|important|p1)\b")),
            (Self::Medium, pattern!(r"\b(medium|med|moderate|warning|warn|p2)\b")),
            (
                Self::Low,
                pattern!(
                    r"\b(low|minor|nit|nitpick|info|informational|note|suggestion|trivial|style|p3|p4)\b"
                ),
            ),
        ];
        scale
            .into_iter()
            .find(|(_, words)| words.is_match(&label))
            .map_or(Self::High, |(severity, _)| severity)
    }

    pub fn is_grave(self) -> bool {
        self <= Self::High
    }
}

/// The first of these fields that `object` has, in any case and with any separators.
pub fn field<'a>(object: &'a Value, names: &[&str]) -> Option<&'a Value> {
    let fields = object.as_object()?;
    let is = |key: &str, name: &str| key.replace(['_', '-', ' '], "").eq_ignore_ascii_case(name);
    names
        .iter()
        .find_map(|name| fields.iter().find(|(key, value)| is(key, name) && !value.is_null()))
        .map(|(_, value)| value)
}

pub fn text(object: &Value, names: &[&str]) -> Option<String> {
    fn written(value: &Value) -> String {
        match value {
            Value::String(text) => text.clone(),
            Value::Array(parts) => parts.iter().map(written).collect::<Vec<_>>().join("\n"),
            other => other.to_string(),
        }
    }
    names.iter().find_map(|name| non_blank(&written(field(object, &[name])?)))
}

/// The line numbers in `7`, `"2-3"`, `"L12"`, `[4, 9]` or `{"start": 4, "end": 9}`.
fn line_numbers(written: &str) -> impl Iterator<Item = usize> {
    let numbers = pattern!(r"(\d+)(?:\.\d+)?").captures_iter(written);
    numbers.filter_map(|number| number[1].parse().ok()).filter(|line| *line > 0)
}

/// From `0.9`, `90`, `"90%"` or `"high"`.
fn confidence(written: &str) -> Option<f64> {
    let number = match written.to_lowercase().as_str() {
        "high" => 0.9,
        "medium" => 0.6,
        "low" => 0.3,
        number => number.trim_end_matches('%').trim().parse().ok()?,
    };
    let is_percent = written.ends_with('%') || number > 10.0;
    Some(if is_percent { number / 100.0 } else { number }).filter(|share| (0.0..=1.0).contains(share))
}

impl Finding {
    /// `None` if it does not say what is wrong.
    pub fn of(object: &Value) -> Option<Self> {
        let body =
            text(object, &["body", "description", "details", "detail", "explanation", "message", "comment"]);
        let title = text(object, &["title", "summary", "issue", "problem", "name"]);
        let title = title.or_else(|| body.as_ref()?.lines().next().map(String::from))?;
        let location = field(object, &["location", "codelocation"]).filter(|location| location.is_object());
        let placed = |names: &[&str]| text(location.unwrap_or(object), names).or_else(|| text(object, names));
        let named = placed(&["file", "path", "filepath", "filename", "absolutefilepath"]);
        let named =
            named.or_else(|| text(object, &["location"]).filter(|_| location.is_none())).unwrap_or_default();
        let named = named.trim_matches('`');
        let in_name = pattern!(r"(?::|#L)(\d+(?:-L?\d+)?)(?::\d+)?$").captures(named);
        let starts = placed(&["linestart", "startline", "line", "lines", "linenumber", "linerange", "range"]);
        let starts = starts.or_else(|| Some(in_name.as_ref()?[1].into())).unwrap_or_default();
        let ends = placed(&["lineend", "endline"]).unwrap_or_default();
        let lines: Vec<_> = line_numbers(&starts).chain(line_numbers(&ends)).collect();
        Some(Self {
            severity: Severity::of(&text(object, &["severity", "priority", "level"]).unwrap_or_default()),
            file: named[..named.len() - in_name.map_or(0, |suffix| suffix[0].len())].into(),
            line_start: lines.iter().min().copied(),
            line_end: lines.iter().max().copied(),
            body: body.filter(|body| *body != title).unwrap_or_default(),
            title,
            confidence: text(object, &["confidence", "confidencescore"])
                .and_then(|written| confidence(&written)),
            recommendation: text(object, &["recommendation", "suggestion", "fix", "suggestedfix"])
                .unwrap_or_default(),
            location_problem: None,
        })
    }

    /// Its body and its recommendation, as far as it has them.
    pub fn details(&self) -> impl Iterator<Item = String> {
        let recommendation =
            non_blank(&self.recommendation).map(|change| format!("Recommendation: {change}"));
        non_blank(&self.body).into_iter().chain(recommendation)
    }

    pub fn place(&self) -> String {
        let file = if self.file.is_empty() { "no file".into() } else { self.file.replace('\n', "\\n") };
        match self.line_start.zip(self.line_end) {
            None => file,
            Some((start, end)) if start == end => format!("{file}:{start}"),
            Some((start, end)) => format!("{file}:{start}-{end}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_finding_is_read_however_it_is_spelled() {
        for (object, meant) in [
            (json!({"severity": "HIGH", "title": "t", "file": "f", "line_start": null}), "high f None"),
            (
                json!({"severity": "Minor", "title": "t", "file": "f", "line_start": "2-3", "confidence": 85}),
                "low f:2-3 Some(0.85)",
            ),
            (
                json!({"Priority": "P0", "description": "t", "path": "`f:7:2`", "confidence": "50%"}),
                "critical f:7 Some(0.5)",
            ),
            (
                json!({"level": "warning", "issue": "t", "filePath": "f", "startLine": 9, "endLine": 4.0}),
                "medium f:4-9 None",
            ),
            (
                json!({"title": "t", "location": {"file": "f", "lines": [4, 9]}, "confidence": "high"}),
                "high f:4-9 Some(0.9)",
            ),
            (json!({"severity": "spicy", "message": "t", "location": "f#L3-L5"}), "high f:3-5 None"),
            (json!({"severity": "low to high", "title": "t", "line": 0}), "high no file None"),
        ] {
            let found = Finding::of(&object).unwrap();
            assert_eq!(format!("{} {} {:?}", found.severity.name(), found.place(), found.confidence), meant);
            assert_eq!(found.title, "t");
        }
    }
}
