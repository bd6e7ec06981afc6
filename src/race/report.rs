//! The result of a race or of parallel tasks, and its text.

use super::check::Checked;
use super::field::Kind;
use super::worktrees::Diffstat;
use crate::commands::Output;
use crate::commands::runs::RunJson;
use crate::crew::Context;
use crate::records::summary::Summary;
use crate::run::outcome::FAILURE_PREFIX;
use crate::run::usage::Usage;
use crate::runner::Finished;
use crate::text::{counted, duration, fenced, printable};
use serde::{Serialize, Serializer};
use std::path::PathBuf;
use std::time::Duration;

/// Answers stand in columns when they fit this width without a line being broken.
const WIDEST_COLUMNS: usize = 120;

#[derive(Serialize)]
pub struct Candidate {
    name: String,
    #[serde(flatten, serialize_with = "run_json")]
    finished: Finished,
    pub diffstat: Option<Diffstat>,
    pub patch: Option<PathBuf>,
    /// Why there is no patch, and where the work is.
    pub unsaved: Option<String>,
    pub check: Option<Checked>,
}

#[derive(Serialize)]
pub struct Report {
    #[serde(skip)]
    kind: Kind,
    check: Option<String>,
    /// In a race with a check, the best comes first.
    candidates: Vec<Candidate>,
    notes: Vec<String>,
}

fn run_json<S: Serializer>(finished: &Finished, serializer: S) -> Result<S::Ok, S::Error> {
    RunJson::of_finished(finished).serialize(serializer)
}

fn columns(rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = comfy_table::Table::new();
    table.load_style(comfy_table::presets::NOTHING);
    table.add_rows(rows.into_iter().map(|row| Vec::from_iter(row.iter().map(|cell| printable(cell)))));
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    table.trim_fmt()
}

impl Candidate {
    pub fn new(name: &str, finished: Finished) -> Self {
        Self { name: name.into(), finished, diffstat: None, patch: None, unsaved: None, check: None }
    }

    pub fn has_answered(&self) -> bool {
        self.finished.outcome.cause().is_none()
    }

    fn is_good(&self) -> bool {
        self.has_answered() && self.unsaved.is_none() && self.check.as_ref().is_none_or(|check| check.passed)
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
        let patch = self.patch.iter().map(|patch| patch.to_string_lossy());
        let apply = patch.map(|patch| format!("git apply {}", shlex::try_quote(&patch).unwrap_or_default()));
        let failed = self.check.iter().filter(|check| !check.passed);
        apply
            .chain(self.unsaved.clone())
            .chain(failed.map(|check| format!("The check's output: {}", check.log.display())))
            .collect()
    }
}

impl Report {
    pub fn new(
        kind: Kind,
        mut candidates: Vec<Candidate>,
        check: Option<String>,
        notes: Vec<String>,
    ) -> Self {
        if kind == Kind::Race && check.is_some() {
            candidates.sort_by_key(Candidate::rank);
        }
        Self { kind, check, candidates, notes }
    }

    fn failure(&self) -> Option<String> {
        let (all, good) = (self.candidates.len(), self.candidates.iter().filter(|one| one.is_good()).count());
        match self.kind {
            Kind::Race if good > 0 => None,
            Kind::Race if self.check.is_some() => Some("no model both finished and passed the check.".into()),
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

    /// The table and the patches, without the answers.
    pub fn brief(&self) -> String {
        let headline = match (self.failure(), self.kind, self.candidates.len()) {
            (Some(cause), ..) => format!("{FAILURE_PREFIX} {cause}"),
            (_, Kind::Race, count) if self.check.is_some() => {
                format!("A race of {count} models, best first.")
            }
            (_, Kind::Race, count) => format!("A race of {count} models."),
            (_, Kind::Parallel, count) => format!("{} done.", counted(count, "task")),
        };
        let mut files = vec![];
        for (candidate, number) in self.candidates.iter().zip(1..) {
            files.extend(candidate.files().iter().map(|line| format!("#{number}  {line}")));
        }
        let mut parts = vec![headline, self.table()];
        if self.candidates.iter().any(|candidate| candidate.patch.is_some()) {
            parts.push(
                "Your files are unchanged. To take a patch, run its command in the repository's root.".into(),
            );
        }
        parts.extend((!files.is_empty()).then(|| fenced("", &files.join("\n"))));
        [parts, self.notes.clone()].concat().join("\n\n")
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

    pub fn output(&self) -> Output {
        Output::text(format!("{}\n\n{}", self.brief(), self.answers()))
            .exiting(self.failure().is_some().into())
    }

    /// Stores the text for `result`.
    pub async fn keep(&mut self, task: &str, context: &Context) {
        let title = if self.kind == Kind::Race {
            format!("Report: race: {task}")
        } else {
            "Report: parallel tasks".into()
        };
        let kept = Summary { title, report: self.output().text, failure: self.failure() }.keep(context).await;
        self.notes.extend(kept.err().map(|error| format!("This report was not recorded: {error:#}")));
    }
}
