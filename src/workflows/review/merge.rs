//! Joining the findings of several reviewers. The result does not depend on their order.

use super::finding::Finding;
use serde::Serialize;
use std::cmp::{Ordering, Reverse};
use std::collections::BTreeSet;

/// Models that mean one place still differ by a few lines.
const LINE_SLACK: usize = 3;
/// Of the shorter text's words. Two faults on one line are two findings.
const LEAST_SHARED_WORDS: f64 = 0.25;
const STEM_LENGTH: usize = 5;
const FILLERS: &str = "the and for not are can but has its was may this that with when from will which would \
    could should there then than into does line code";

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Merged {
    /// The gravest account of the fault.
    #[serde(flatten)]
    pub finding: Finding,
    pub found_by: BTreeSet<String>,
    pub also_reported_as: Vec<Finding>,
    /// Of `finding`.
    #[serde(skip)]
    stems: BTreeSet<String>,
}

/// Takes each finding with its model. Shared findings come first, then the gravest.
pub fn merge(mut found: Vec<(Finding, String)>) -> Vec<Merged> {
    found.sort_by(|a, b| a.partial_cmp(b).unwrap_or(Ordering::Equal));
    let mut merged: Vec<Merged> = vec![];
    for (finding, model) in found {
        let stems = stems(&finding);
        let likeness = |known: &Merged| known.likeness(&finding, &stems, &model);
        let alike = merged.iter_mut().filter_map(|known| Some((likeness(known)?, known)));
        match alike.max_by(|a, b| a.0.total_cmp(&b.0)) {
            Some((_, known)) => {
                known.found_by.insert(model);
                if finding != known.finding && !known.also_reported_as.contains(&finding) {
                    known.also_reported_as.push(finding);
                }
            }
            None => {
                merged.push(Merged { finding, found_by: [model].into(), also_reported_as: vec![], stems })
            }
        }
    }
    merged.sort_by_key(|known| Reverse(known.found_by.len()));
    merged
}

impl Merged {
    /// `None` for another fault.
    fn likeness(&self, other: &Finding, stems: &BTreeSet<String>, model: &str) -> Option<f64> {
        let own = &self.finding;
        // A finding with no lines is about the whole file.
        let overlap = own.line_start.max(other.line_start).zip(own.line_end.min(other.line_end));
        let gap = overlap.map_or(0, |(start, end)| start.saturating_sub(end));
        // A model that lists two findings means two.
        if own.file != other.file || gap > LINE_SLACK || (self.found_by.contains(model) && own != other) {
            return None;
        }
        if own.title.eq_ignore_ascii_case(&other.title) {
            return Some(f64::INFINITY);
        }
        let fewest = self.stems.len().min(stems.len()).max(1);
        let shared = self.stems.intersection(stems).count() as f64 / fewest as f64;
        (shared >= LEAST_SHARED_WORDS).then_some(shared)
    }
}

fn stems(finding: &Finding) -> BTreeSet<String> {
    let text = format!("{} {}", finding.title, finding.body).to_lowercase();
    let words = text.split(|c: char| !c.is_alphanumeric());
    let telling = words.filter(|word| word.len() > 2 && !FILLERS.split(' ').any(|filler| filler == *word));
    telling.map(|word| word.chars().take(STEM_LENGTH).collect()).collect()
}

#[cfg(test)]
mod tests {
    use super::super::finding::Severity;
    use super::*;
    use proptest::prelude::*;

    fn finding(title: &str, line: usize, severity: Severity) -> Finding {
        Finding {
            severity,
            file: "f".into(),
            line_start: Some(line),
            line_end: Some(line),
            title: title.into(),
            body: String::new(),
            confidence: None,
            recommendation: String::new(),
            location_problem: None,
        }
    }

    #[test]
    fn two_faults_on_one_line_stay_two() {
        let by = |model: &str, title| (finding(title, 1, Severity::Low), model.into());
        assert_eq!(merge(vec![by("a", "SQL injection"), by("b", "The handle leaks")]).len(), 2);
    }

    fn findings() -> impl Strategy<Value = Vec<(Finding, String)>> {
        let severity = prop::sample::select(vec![Severity::High, Severity::Low]);
        let one = ("(null|leak|race) (user|file)", 1usize..12, severity, "[abc]");
        prop::collection::vec(
            one.prop_map(|(title, line, severity, model)| (finding(&title, line, severity), model)),
            0..12,
        )
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn the_order_of_arrival_changes_nothing(
            (found, shuffled) in findings().prop_flat_map(|found| (Just(found.clone()), Just(found).prop_shuffle())),
        ) {
            prop_assert_eq!(merge(found), merge(shuffled));
        }

        #[test]
        fn no_finding_is_lost(found in findings()) {
            let merged = merge(found.clone());
            for (finding, model) in found {
                let holds = |known: &Merged| known.finding == finding || known.also_reported_as.contains(&finding);
                prop_assert!(merged.iter().any(|known| holds(known) && known.found_by.contains(&model)));
            }
        }
    }
}
