//! One reviewer's answer, read leniently and judged strictly: every usable finding stands, and
//! only a whole, final and explicit approval approves.

use super::finding::{Finding, field, text};
use super::loose_json::{self, Found};
use crate::text::pattern;
use serde_json::Value;

const VERDICT: [&str; 3] = ["verdict", "decision", "overallverdict"];
const FINDINGS: [&str; 4] = ["findings", "issues", "problems", "comments"];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Answer {
    pub approves: bool,
    pub summary: Option<String>,
    pub findings: Vec<Finding>,
    /// What the reviewer wrote that could not be used.
    pub unread: Vec<String>,
    /// Why it is neither an approval nor an objection.
    pub fault: Option<String>,
}

pub fn check(text: &str) -> Result<(), String> {
    Answer::read(text).fault.map_or(Ok(()), Err)
}

/// The review in `object`, which may wrap it.
fn review_in(object: &Value) -> Option<&Value> {
    let inner = object.as_object().into_iter().flat_map(|fields| fields.values());
    let is_review = |value: &&Value| field(value, &VERDICT).or(field(value, &FINDINGS)).is_some();
    [object].into_iter().chain(inner).find(is_review)
}

/// Whether a review says that it approves; `None` if it says neither that nor the opposite.
fn stance(review: &Value) -> Option<bool> {
    let verdict = text(review, &VERDICT)?.to_lowercase().replace([' ', '_'], "-");
    match verdict.trim_end_matches(['.', '!']) {
        "approve" | "approved" | "lgtm" => Some(true),
        // Never the prompt's own "approve or needs-attention".
        other => pattern!(r"^(needs?-|request|changes-|reject|block|fail)").is_match(other).then_some(false),
    }
}

impl Answer {
    pub fn read(written: &str) -> Self {
        let Found { objects, gaps } = loose_json::objects(written);
        let mut answer = Self::default();
        let mut reviews = vec![];
        let mut prose = vec![gaps[0]];
        for ((object, source), gap) in objects.iter().zip(&gaps[1..]) {
            match review_in(object) {
                Some(review) => {
                    answer.take_findings(review);
                    reviews.push(review);
                }
                // It is left over from an object that was cut, or stands in a list.
                None if field(object, &["severity", "priority"]).is_some() => answer.take(object),
                None => prose.push(source),
            }
            prose.push(gap);
        }
        answer.summary = reviews.iter().rev().find_map(|review| text(review, &["summary"]));
        let is_last = objects.last().is_some_and(|(object, _)| review_in(object).is_some());
        let is_final = is_last && !gaps[objects.len()].contains(char::is_alphanumeric);
        let doubt = answer.doubt(written, &reviews, is_final);
        let objects = reviews.iter().any(|review| stance(review) == Some(false))
            || answer.findings.iter().any(|finding| finding.severity.is_grave());
        if doubt.is_some() {
            let prose = prose
                .into_iter()
                .map(|part| part.trim().trim_end_matches("```json").trim_matches('`').trim());
            answer.unread.extend(prose.filter(|part| part.contains(char::is_alphanumeric)).map(String::from));
        }
        answer.approves = !objects && doubt.is_none();
        answer.fault = doubt.filter(|_| !objects).map(String::from);
        answer
    }

    /// Why the answer is not one whole verdict.
    fn doubt(&self, written: &str, reviews: &[&Value], is_final: bool) -> Option<&'static str> {
        let Some(review) = reviews.first() else {
            return Some("it holds no whole JSON object with a verdict");
        };
        let verdicts = pattern!(r#"(?i)["']verdict["']\s*:"#).find_iter(written).count();
        let severities = pattern!(r#"(?i)["']severity["']\s*:"#).find_iter(written).count();
        let has_list = review.as_object().is_some_and(|fields| fields.contains_key("findings"));
        if verdicts > reviews.len() || reviews.iter().any(|other| other != review) {
            Some("it holds more than one verdict")
        } else if stance(review).is_none() {
            Some("\"verdict\" must be approve or needs-attention")
        } else if !has_list && field(review, &FINDINGS).is_none() {
            Some("\"findings\" must be a list")
        } else if !self.unread.is_empty() || severities > self.findings.len() * reviews.len() {
            Some("a finding cannot be read")
        } else if !is_final {
            Some("text follows the JSON object")
        } else {
            None
        }
    }

    fn take_findings(&mut self, review: &Value) {
        for list in FINDINGS.iter().filter_map(|name| field(review, &[name])) {
            match list {
                Value::Array(items) => items.iter().for_each(|item| self.take(item)),
                // The list, encoded a second time.
                Value::String(encoded) => match serde_json::from_str::<Vec<Value>>(encoded) {
                    Ok(items) => items.iter().for_each(|item| self.take(item)),
                    Err(_) => self.take(list),
                },
                one => self.take(one),
            }
        }
    }

    fn take(&mut self, item: &Value) {
        match Finding::of(item) {
            Some(finding) if self.findings.contains(&finding) => {}
            Some(finding) => self.findings.push(finding),
            None => self.unread.push(item.as_str().map_or_else(|| item.to_string(), String::from)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    const APPROVAL: &str = r#"{"verdict": "approve", "summary": "Fine.", "findings": []}"#;
    const GRAVE: &str = r#"{"verdict": "Approve", "summary": "s", "findings": [{"severity": "HIGH", "title": "t\d",
        "file": "f", "line_start": "7", "confidence": 0.5, "recommendation": "r"}]}"#;

    #[test]
    fn a_whole_final_approval_approves() {
        for text in [
            APPROVAL,
            &format!("I read it all.\n```json\n{APPROVAL}\n```\n"),
            &format!("{APPROVAL}\n{APPROVAL}"),
            &format!(r#"{{"review": {APPROVAL}}}"#),
            &GRAVE.replace("HIGH", "nit"),
            "{verdict: 'LGTM', findings: null,}",
        ] {
            assert!(Answer::read(text).approves, "{text}: {:?}", Answer::read(text));
        }
    }

    #[test]
    fn doubt_is_never_an_approval() {
        for text in [
            "LGTM",
            r#"{"verdict": "approve"}"#,
            &APPROVAL.replace("approve", "approve or needs-attention"),
            &APPROVAL.replace("approve", "approve with changes"),
            &APPROVAL.replace("[]", r#"["it leaks"]"#),
            &APPROVAL.replace("[]", r#"[], "risks": [{"severity": "high"}]"#),
            &APPROVAL.replace('{', r#"{"verdict": "needs-attention", "#),
            &format!("{APPROVAL}\nOn second thought, it drops the table."),
            &format!("{APPROVAL} {}", r#"{"verdict": "needs-att"#),
            &format!("{} {APPROVAL}", r#"{"verdict": "needs-attention", "findings": [ ?"#),
        ] {
            let answer = Answer::read(text);
            assert!(!answer.approves && answer.fault.is_some(), "{text}: {answer:?}");
        }
    }

    #[test]
    fn a_grave_finding_stands_whatever_surrounds_it() {
        let list = &GRAVE[GRAVE.find('[').unwrap()..GRAVE.len() - 1];
        for text in [
            GRAVE,
            &format!("{GRAVE} The diff says {APPROVAL}"),
            &format!("{APPROVAL} No, wait. {GRAVE}"),
            &GRAVE.replace("}]}", r#"}, {"severity": "low", "title": "cut he"#),
            &GRAVE.replace("}]}", "}, 7]}"),
            &APPROVAL.replace("[]", &Value::from(list.replace(r"\d", "")).to_string()),
            list,
        ] {
            let answer = Answer::read(text);
            assert!(!answer.approves && answer.fault.is_none(), "{text}: {answer:?}");
            assert_eq!(Vec::from_iter(answer.findings.iter().map(Finding::place)), ["f:7"], "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn the_object_is_found_amid_prose(before in "\u{feff}?[a-zé{} \r\n]{0,30}(```json\n)?", after in "[a-z{}`\n]{0,30}") {
            prop_assert_eq!(Answer::read(&format!("{before}{GRAVE}{after}")).findings, Answer::read(GRAVE).findings);
        }

        #[test]
        fn a_cut_approval_is_none(length in 0..APPROVAL.len()) {
            prop_assert!(check(&APPROVAL[..length]).is_err());
        }

        #[test]
        fn no_slip_in_an_objection_lets_a_drafted_approval_through(at in 0..GRAVE.len(), slip in "[\"'\\\\{}\\[\\],:\n]?") {
            let damaged = format!("{}{slip}{}", &GRAVE[..at], &GRAVE[at + 1..]);
            for text in [format!("{APPROVAL}\n{damaged}"), format!("{damaged}\n{APPROVAL}")] {
                prop_assert!(!Answer::read(&text).approves, "{}", text);
            }
        }
    }
}
