//! One reviewer's answer. Its spelling is forgiven; a missing part is not.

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
    pub file: String,
    pub line_start: usize,
    pub line_end: usize,
    pub title: String,
    pub body: String,
    pub confidence: f64,
    pub recommendation: String,
    /// Why the location does not hold, if it does not.
    pub location_problem: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    pub approves: bool,
    pub summary: String,
    pub findings: Vec<Finding>,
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
}

pub fn check(text: &str) -> Result<(), String> {
    Answer::parse(text).map(drop)
}

impl Answer {
    /// Prose or a code fence may surround the object. Two that differ are refused, since one may
    /// be quoted from the diff.
    pub fn parse(text: &str) -> Result<Self, String> {
        let (mut found, mut rest) = (vec![], text);
        while let Some(start) = rest.find('{') {
            let mut values = serde_json::Deserializer::from_str(&rest[start..]).into_iter::<Value>();
            let value = values.next().and_then(Result::ok);
            rest = &rest[start + value.as_ref().map_or(1, |_| values.byte_offset())..];
            found.extend(value.filter(|value| value.get("verdict").is_some()));
        }
        found.dedup();
        match &found[..] {
            [object] => Self::of(object),
            [] => Err("it holds no valid JSON object with a verdict".into()),
            _ => Err("it holds more than one verdict".into()),
        }
    }

    fn of(object: &Value) -> Result<Self, String> {
        let verdict = text(object, "verdict")?.to_lowercase().replace([' ', '_'], "-");
        let approves = match verdict.as_str() {
            "approve" | "approved" => true,
            "needs-attention" => false,
            _ => return Err("\"verdict\" must be approve or needs-attention".into()),
        };
        let findings = object["findings"].as_array().ok_or("\"findings\" must be a list")?;
        let findings = findings.iter().map(Finding::of).collect::<Result<Vec<_>, _>>()?;
        let approves = approves && findings.iter().all(|finding| finding.severity > Severity::High);
        Ok(Self { approves, summary: text(object, "summary")?, findings })
    }
}

impl Finding {
    fn of(object: &Value) -> Result<Self, String> {
        let severity = Severity::from_str(&text(object, "severity")?, true)
            .map_err(|_| "\"severity\" must be critical, high, medium or low")?;
        let line =
            |name: &str| number(&object[name]).filter(|line| *line >= 0.0).map(|line| (line as usize).max(1));
        let start = line("line_start").ok_or("a finding's \"line_start\" must be a line number")?;
        let end = line("line_end").unwrap_or(start);
        let confidence = number(&object["confidence"]).filter(|confidence| (0.0..=1.0).contains(confidence));
        Ok(Self {
            severity,
            file: text(object, "file")?,
            line_start: start.min(end),
            line_end: start.max(end),
            title: text(object, "title")?,
            body: text(object, "body").unwrap_or_default(),
            confidence: confidence.ok_or("a finding's \"confidence\" must be a number from 0 to 1")?,
            recommendation: text(object, "recommendation")?,
            location_problem: None,
        })
    }

    pub fn place(&self) -> String {
        let file = self.file.replace('\n', "\\n");
        match (self.line_start, self.line_end) {
            (start, end) if start == end => format!("{file}:{start}"),
            (start, end) => format!("{file}:{start}-{end}"),
        }
    }
}

fn text(object: &Value, name: &str) -> Result<String, String> {
    object[name].as_str().and_then(crate::settings::non_blank).ok_or_else(|| format!("\"{name}\" is missing"))
}

fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    const APPROVAL: &str = r#"{"verdict": "approve", "summary": "Fine.", "findings": []}"#;
    const GRAVE: &str = r#"{"verdict": "Approve", "summary": "s", "findings": [{"severity": "HIGH", "title": "t",
        "file": "f", "line_start": "7", "confidence": 0.5, "recommendation": "r"}]}"#;

    #[test]
    fn an_approval_with_a_grave_finding_is_none() {
        let answer = Answer::parse(GRAVE).unwrap();
        assert!(!answer.approves);
        assert_eq!(answer.findings[0].place(), "f:7");
    }

    #[test]
    fn a_quoted_approval_is_not_taken_for_the_answer() {
        assert!(Answer::parse(&format!("{GRAVE} The diff says {APPROVAL}")).is_err());
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn the_object_is_found_amid_prose(before in "\u{feff}?[a-zé{} \r\n]{0,30}(```json\n)?", after in "[a-z{}`\n]{0,30}") {
            prop_assert_eq!(Answer::parse(&format!("{before}{GRAVE}{after}")), Answer::parse(GRAVE));
        }

        #[test]
        fn a_cut_answer_is_refused(length in 0..GRAVE.len()) {
            prop_assert!(Answer::parse(&GRAVE[..length]).is_err());
        }
    }
}
