//! A review's result, and its text.

use super::finding::{Finding, Severity};
use super::merge::Merged;
use super::prompt::Stance;
use super::withheld::Withheld;
use crate::engine::Finished;
use crate::run::outcome::{FAILURE_PREFIX, signature};
use crate::run::usage::Usage;
use crate::text::{counted, fenced, one_line};
use crate::workflows::json::{RunJson, usage_json};
use serde::{Serialize, Serializer};
use std::collections::BTreeSet;

const FINDINGS_IN_BRIEF: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Approve,
    NeedsAttention,
    NothingToReview,
    /// No model reviewed one of the shards.
    Incomplete,
    Failed,
}

/// One model's run on one shard.
#[derive(Serialize)]
pub struct Member {
    pub model: String,
    pub shard: Option<usize>,
    pub run: Option<String>,
    pub seconds: f64,
    #[serde(serialize_with = "usage_json")]
    pub usage: Usage,
    pub approves: bool,
    pub summary: Option<String>,
    #[serde(skip)]
    pub findings: Vec<Finding>,
    /// What it wrote that could not be read as a verdict or a finding.
    pub unread: Option<String>,
    pub error: Option<String>,
    pub notes: Vec<String>,
}

#[derive(Serialize)]
pub struct Report {
    kind: &'static str,
    subject: String,
    pub verdict: Verdict,
    summary: String,
    pub findings: Vec<Merged>,
    members: Vec<Member>,
    withheld: Withheld,
    pub notes: Vec<String>,
    /// Of those that changed.
    #[serde(skip)]
    pub first_file: String,
    /// The run that `--fix` started.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "run_json")]
    pub fix: Option<Finished>,
}

fn run_json<S: Serializer>(run: &Option<Finished>, serializer: S) -> Result<S::Ok, S::Error> {
    run.as_ref().map(RunJson::of_finished).serialize(serializer)
}

impl Verdict {
    /// A reviewer that failed may still have left a grave finding.
    pub fn of(members: &[Member], findings: &[Merged]) -> Self {
        let answered: Vec<_> = members.iter().filter(|member| member.error.is_none()).collect();
        let is_covered = |member: &Member| answered.iter().any(|other| other.shard == member.shard);
        let has_grave_finding = findings.iter().any(|merged| merged.finding.severity.is_grave());
        if members.is_empty() {
            Self::NothingToReview
        } else if answered.is_empty() {
            Self::Failed
        } else if !members.iter().all(is_covered) {
            Self::Incomplete
        } else if !has_grave_finding && answered.iter().all(|member| member.approves) {
            Self::Approve
        } else {
            Self::NeedsAttention
        }
    }
}

impl Member {
    fn name(&self) -> String {
        self.shard.map_or_else(|| self.model.clone(), |shard| format!("{}, shard {shard}", self.model))
    }
}

impl Report {
    pub fn new(
        stance: Stance,
        subject: String,
        verdict: Verdict,
        findings: Vec<Merged>,
        members: Vec<Member>,
        withheld: Withheld,
        notes: Vec<String>,
    ) -> Self {
        let signed = |member: &Member| Some(format!("- {}: {}", member.name(), member.summary.as_ref()?));
        let summary = match &members[..] {
            [only] => only.summary.clone().unwrap_or_default(),
            several => several.iter().filter_map(signed).collect::<Vec<_>>().join("\n"),
        };
        Self {
            kind: stance.name(),
            subject,
            verdict,
            summary,
            findings,
            members,
            withheld,
            notes,
            first_file: String::new(),
            fix: None,
        }
    }

    /// Why there is no verdict on the whole.
    pub fn failure(&self) -> Option<String> {
        match self.verdict {
            Verdict::Failed => Some(format!("no model finished the {} of {}.", self.kind, self.subject)),
            Verdict::Incomplete => Some(format!("the {} of {} is incomplete.", self.kind, self.subject)),
            _ => None,
        }
    }

    pub fn fix_failure(&self) -> Option<String> {
        Some(format!("the findings were not all dealt with: {}", self.fix.as_ref()?.outcome.cause()?))
    }

    pub fn has_failed(&self) -> bool {
        self.failure().or(self.fix_failure()).is_some()
    }

    pub fn has_finding_as_grave_as(&self, severity: Severity) -> bool {
        self.findings.iter().any(|merged| merged.finding.severity <= severity)
    }

    fn headline(&self) -> String {
        let Self { kind, subject, .. } = self;
        let findings = counted(self.findings.len(), "finding");
        match (self.failure(), self.verdict) {
            (Some(cause), _) => format!("{FAILURE_PREFIX} {cause}"),
            (_, Verdict::Approve) => format!("Verdict: approve. {findings} in the {kind} of {subject}."),
            (_, Verdict::NeedsAttention) => {
                format!("Verdict: needs attention. {findings} in the {kind} of {subject}.")
            }
            _ => format!("Nothing to review in {subject}."),
        }
    }

    /// What the reader must know about what was not reviewed, or not as asked.
    pub fn caveats(&self) -> Vec<String> {
        let mut lines = self.notes.clone();
        lines.extend(self.withheld.caveats());
        for member in &self.members {
            lines.extend(member.error.iter().map(|cause| format!("{} failed: {cause}", member.name())));
            lines.extend(member.notes.iter().map(|note| format!("{}: {note}", member.name())));
        }
        lines
    }

    pub fn unread(&self) -> impl Iterator<Item = String> {
        let quoted = |member: &Member| {
            Some(format!("{} also wrote:\n{}", member.name(), fenced("", member.unread.as_ref()?)))
        };
        self.members.iter().filter_map(quoted)
    }

    fn entry(&self, number: usize, merged: &Merged) -> String {
        let Merged { finding, found_by, also_reported_as, .. } = merged;
        let mut place = finding.place();
        if let Some(problem) = &finding.location_problem {
            place += &format!(" (unverified location: {problem})");
        }
        if let Some(share) = finding.confidence {
            place += &format!(", confidence {:.0}%", share * 100.0);
        }
        let mut lines = vec![place];
        if self.members.iter().any(|member| member.model != self.members[0].model) {
            lines.push(format!("found by: {}", Vec::from_iter(found_by.clone()).join(", ")));
        }
        lines.extend(finding.details());
        let others = also_reported_as.iter().filter(|other| other.title != finding.title);
        lines.extend(others.map(|other| format!("Also reported as: {} ({})", other.title, other.place())));
        let heading = format!("{number}. [{}] {}", finding.severity.name(), one_line(&finding.title, 200));
        format!("{heading}\n{}", lines.join("\n")).replace('\n', "\n   ")
    }

    pub fn usage(&self) -> Usage {
        Usage::total(self.members.iter().map(|member| &member.usage))
    }

    fn footer(&self) -> String {
        let usage = self.usage();
        let answered = self.members.iter().filter(|member| member.error.is_none());
        let models = Vec::from_iter(answered.map(|member| member.model.as_str()).collect::<BTreeSet<_>>());
        let mut lines = vec![];
        if usage != Usage::default() {
            lines.push(usage.line());
        }
        if self.failure().is_none() && !models.is_empty() {
            lines.push(signature(&models.join(", ")));
        }
        lines.join("\n")
    }

    pub fn entries(&self) -> Vec<String> {
        self.findings.iter().zip(1..).map(|(merged, number)| self.entry(number, merged)).collect()
    }

    pub fn text(&self) -> String {
        let mut parts = vec![self.headline(), self.summary.clone()];
        parts.extend(self.entries());
        parts.extend(self.unread());
        parts.extend([self.caveats().join("\n"), self.footer()]);
        parts.extend(self.fix.iter().map(|fix| format!("## The fixes\n\n{}", fix.report())));
        parts.retain(|part| !part.is_empty());
        parts.join("\n\n")
    }

    /// A few lines, for a reader who has the rest in a file.
    pub fn brief(&self) -> String {
        let mut lines = vec![self.headline()];
        for Merged { finding, .. } in self.findings.iter().take(FINDINGS_IN_BRIEF) {
            let title = one_line(&finding.title, 80);
            lines.push(format!("- [{}] {title} ({})", finding.severity.name(), finding.place()));
        }
        for caveat in self.caveats().into_iter().chain(self.fix_failure()) {
            lines.push(format!("- {}", one_line(&caveat, 200)));
        }
        lines.join("\n")
    }
}
