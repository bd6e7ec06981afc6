//! The result of a race or of parallel tasks, and its text.

use super::copies::Results;
use super::patch::Diffstat;
use crate::engine::Finished;
use crate::os::shell;
use crate::run::outcome::FAILURE_PREFIX;
use crate::run::usage::Usage;
use crate::text::{columns, counted, duration, fenced, listed};
use crate::workflows::check::Checked;
use crate::workflows::json::RunJson;
use serde::{Serialize, Serializer};
use std::path::PathBuf;
use std::time::Duration;

/// Answers stand in columns when they fit this width without a line being broken.
const WIDEST_COLUMNS: usize = 120;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// One task on several models: one good result is enough.
    Race,
    /// Several tasks, all of them wanted.
    Parallel,
}

#[derive(Serialize)]
pub struct Candidate {
    pub name: String,
    #[serde(flatten, serialize_with = "run_json")]
    finished: Finished,
    pub diffstat: Option<Diffstat>,
    pub patch: Option<PathBuf>,
    /// Why there is no patch, and where the work is.
    pub unsaved: Option<String>,
    /// Why the patch was not checked, and cannot win.
    pub objection: Option<String>,
    pub check: Option<Checked>,
}

#[derive(Serialize)]
pub struct Report {
    id: String,
    #[serde(skip)]
    kind: Kind,
    check: Option<String>,
    /// The check in an untouched copy.
    pub before: Option<Checked>,
    /// The number of the candidate that `apply` takes unasked.
    winner: Option<usize>,
    /// In a race with a check, the best comes first.
    candidates: Vec<Candidate>,
    /// Those of the user's own files that changed during the race, if that is known.
    pub changed_meanwhile: Option<Vec<PathBuf>>,
    pub notes: Vec<String>,
}

fn run_json<S: Serializer>(finished: &Finished, serializer: S) -> Result<S::Ok, S::Error> {
    RunJson::of_finished(finished).serialize(serializer)
}

impl Candidate {
    pub fn new(name: &str, finished: Finished) -> Self {
        Self {
            name: name.into(),
            finished,
            diffstat: None,
            patch: None,
            unsaved: None,
            objection: None,
            check: None,
        }
    }

    pub fn has_answered(&self) -> bool {
        self.finished.outcome.cause().is_none()
    }

    fn is_good(&self) -> bool {
        self.has_answered()
            && self.unsaved.is_none()
            && self.objection.is_none()
            && self.check.as_ref().is_none_or(|check| check.passed)
    }

    fn time(&self) -> Duration {
        self.finished.record.as_ref().map(|record| record.elapsed()).unwrap_or_default()
    }

    /// Lower is better.
    fn rank(&self) -> impl Ord + use<> {
        let has_passed = self.check.as_ref().is_some_and(|check| check.passed);
        let lines = self.diffstat.map(|diffstat| diffstat.added + diffstat.removed);
        (!has_passed, !self.has_answered(), self.patch.is_none(), lines, self.time())
    }

    fn model(&self, kind: Kind) -> String {
        let asked = if kind == Kind::Race { &self.name } else { "-" };
        self.finished.outcome.model.clone().unwrap_or_else(|| asked.into())
    }

    fn cells(&self, number: usize, kind: Kind) -> [(&'static str, Option<String>); 8] {
        let changes = self.diffstat.map(|Diffstat { files, added, removed }| match files {
            0 => "none".into(),
            _ => format!("{} +{added} -{removed}", counted(files, "file")),
        });
        [
            ("#", Some(number.to_string())),
            ("TASK", (kind == Kind::Parallel).then(|| self.name.clone())),
            ("MODEL", Some(self.model(kind))),
            ("STATE", Some(self.finished.record.as_ref().map_or("failed", |record| record.state()).into())),
            ("TIME", Some(duration(self.time()))),
            ("COST", Some(Usage::total(self.finished.outcome.usage.values()).cost())),
            ("CHANGES", changes),
            ("CHECK", self.check.as_ref().map(|check| check.result.clone())),
        ]
    }

    fn files(&self) -> Vec<String> {
        let mut lines = vec![];
        if let Some(patch) = &self.patch {
            lines.push(format!("git apply {}", shell::quoted(&patch.to_string_lossy())));
        }
        lines.extend(self.unsaved.clone());
        lines.extend(self.objection.clone());
        if let Some(check) = &self.check
            && !check.passed
        {
            lines.push(format!("The check's output: {}", check.log.display()));
        }
        lines
    }
}

impl Report {
    pub fn new(id: String, kind: Kind, mut candidates: Vec<Candidate>, check: Option<String>) -> Self {
        let is_ranked = kind == Kind::Race && check.is_some();
        if is_ranked {
            candidates.sort_by_key(Candidate::rank);
        }
        let mut fit = candidates.iter().zip(1..).filter(|(one, _)| one.is_good() && one.patch.is_some());
        // With no ranking, only a patch that has no rival wins.
        let winner = fit.next().filter(|_| is_ranked || fit.next().is_none()).map(|(_, number)| number);
        Self { id, kind, check, before: None, winner, candidates, changed_meanwhile: None, notes: vec![] }
    }

    pub fn failure(&self) -> Option<String> {
        let all = self.candidates.len();
        let good = self.candidates.iter().filter(|one| one.is_good()).count();
        match self.kind {
            Kind::Race if good > 0 => None,
            Kind::Race if self.check.is_some() => {
                Some("no model both finished and passed the check, so there is no winner.".into())
            }
            Kind::Race => Some("no model finished the task.".into()),
            Kind::Parallel => (good < all).then(|| format!("{} of {all} tasks did not succeed.", all - good)),
        }
    }

    /// A column that no candidate fills is left out.
    fn table(&self) -> String {
        let rows: Vec<_> =
            self.candidates.iter().zip(1..).map(|(one, number)| one.cells(number, self.kind)).collect();
        let filled: Vec<_> =
            (0..rows[0].len()).filter(|at| rows.iter().any(|row| row[*at].1.is_some())).collect();
        let headings = filled.iter().map(|at| rows[0][*at].0.into()).collect();
        let cells =
            rows.iter().map(|row| filled.iter().map(|at| row[*at].1.clone().unwrap_or("-".into())).collect());
        fenced("", &columns([headings].into_iter().chain(cells)))
    }

    /// The last lines of each check that did not pass.
    fn failures(&self) -> impl Iterator<Item = String> {
        self.candidates.iter().zip(1..).filter_map(|(candidate, number)| {
            let check =
                candidate.check.as_ref().filter(|check| !check.passed && !check.last_lines.is_empty())?;
            Some(format!("#{number}'s check ended with:\n{}", fenced("", &check.last_lines)))
        })
    }

    fn next_step(&self) -> Option<String> {
        let state = match self.changed_meanwhile.as_deref() {
            Some([]) => "Your files are unchanged. ".into(),
            Some(changed) => format!("These of your own files changed during the run: {}. ", listed(changed)),
            None => String::new(),
        };
        let offer = match self.winner {
            Some(number) => format!("To take #{number}, run `/pi:apply` or `pi-bridge apply`."),
            None if self.candidates.iter().any(|candidate| candidate.patch.is_some()) => {
                "To take a patch, run `/pi:apply <n>` or `pi-bridge apply <n>`.".into()
            }
            None => String::new(),
        };
        crate::run::settings::non_blank(&(state + &offer))
    }

    pub fn results(&self) -> Results {
        Results {
            patches: self.candidates.iter().map(|one| one.patch.clone()).collect(),
            winner: self.winner,
        }
    }

    fn headline(&self) -> String {
        if let Some(cause) = self.failure() {
            return format!("{FAILURE_PREFIX} {cause}");
        }
        let count = self.candidates.len();
        match self.kind {
            Kind::Race if self.check.is_some() => format!("A race of {count} models, best first."),
            Kind::Race => format!("A race of {count} models."),
            Kind::Parallel => format!("{} done.", counted(count, "task")),
        }
    }

    /// The table and the patches, without the answers.
    pub fn brief(&self) -> String {
        let mut files = vec![];
        for (candidate, number) in self.candidates.iter().zip(1..) {
            files.extend(candidate.files().iter().map(|line| format!("#{number}  {line}")));
        }
        let mut parts = vec![self.headline(), self.table()];
        match &self.before {
            Some(before) if before.passed => {
                parts.push("The check passed before the change too, so passing it shows no fix.".into());
            }
            Some(before) => parts.push(format!("The check before the change: {}.", before.result)),
            None => {}
        }
        parts.extend(self.failures());
        parts.extend(self.next_step());
        if !files.is_empty() {
            parts.push(fenced("", &files.join("\n")));
        }
        parts.extend(self.notes.clone());
        parts.join("\n\n")
    }

    fn answers(&self) -> String {
        let title = |(one, number): (&Candidate, usize)| match self.kind {
            Kind::Race => format!("#{number} {}", one.model(self.kind)),
            Kind::Parallel => format!("#{number} {}", one.name),
        };
        let titles: Vec<_> = self.candidates.iter().zip(1..).map(title).collect();
        let outcomes = || self.candidates.iter().map(|one| &one.finished.outcome);
        let side_by_side =
            columns([titles.clone(), outcomes().map(|outcome| outcome.text.clone()).collect()]);
        let fits = side_by_side.lines().all(|line| line.chars().count() <= WIDEST_COLUMNS);
        if self.kind == Kind::Race
            && fits
            && outcomes().all(|outcome| outcome.cause().is_none() && outcome.notes.is_empty())
        {
            return fenced("", &side_by_side);
        }
        let section =
            |(title, one): (&String, &Candidate)| format!("## {title}\n\n{}", one.finished.report());
        Vec::from_iter(titles.iter().zip(&self.candidates).map(section)).join("\n\n")
    }

    pub fn text(&self) -> String {
        format!("{}\n\n{}", self.brief(), self.answers())
    }
}
