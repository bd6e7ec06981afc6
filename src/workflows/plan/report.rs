//! How a plan went, and its text.

use super::journal::{Row, State};
use super::recovery::how_to_resume;
use super::start::Start;
use crate::run::outcome::{FAILURE_PREFIX, STOP_PREFIX};
use crate::run::usage::Usage;
use crate::text::{counted, fenced, one_line, table};
use crate::workflows::check::Checked;
use crate::workflows::json::usage_json;
use crate::workflows::review;
use serde::Serialize;
use std::collections::{HashMap, HashSet};

const WIDEST_TITLE: usize = 40;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Ending {
    Done,
    Failed,
    Stopped,
}

#[derive(Serialize)]
pub struct Report {
    /// Of its record. Absent if there was nothing to do.
    pub id: Option<String>,
    plan: String,
    branch: String,
    state: Ending,
    pub error: Option<String>,
    resume: Option<String>,
    checks: Vec<String>,
    tasks: Vec<Entry>,
    fixes: Vec<Entry>,
    /// The check or the commit that the plan stopped on.
    last_failure: Option<Checked>,
    /// The latest.
    pub review: Option<review::Report>,
    #[serde(serialize_with = "usage_json")]
    usage: Usage,
    pub notes: Vec<String>,
}

#[derive(Serialize)]
struct Entry {
    title: String,
    state: State,
    model: Option<String>,
    attempts: usize,
    check: Option<String>,
    #[serde(serialize_with = "usage_json")]
    usage: Usage,
    commit: Option<String>,
    reason: Option<String>,
}

impl From<Row> for Entry {
    fn from(row: Row) -> Self {
        let Row { title, state, model, attempts, check, usage, commit, reason, .. } = row;
        Self { title, state, model, attempts, check, usage, commit, reason }
    }
}

impl Entry {
    fn is_done(&self) -> bool {
        matches!(self.state, State::Done | State::Unchanged)
    }

    fn cells(&self) -> [String; 7] {
        let state = match self.state {
            State::Pending => "pending",
            State::Unfinished => "unfinished",
            State::Done => "done",
            State::Unchanged => "no change",
        };
        let has_run = self.attempts > 0;
        let cells = [
            Some(one_line(&self.title, WIDEST_TITLE)),
            Some(state.into()),
            self.model.clone(),
            has_run.then(|| self.attempts.to_string()),
            self.check.clone(),
            has_run.then(|| self.usage.cost()),
            self.commit.as_ref().map(|commit| format!("{commit:.7}")),
        ];
        cells.map(|cell| cell.unwrap_or_else(|| "-".into()))
    }
}

impl Report {
    pub fn new(plan: String, start: &Start) -> Self {
        let Start { file, journal, marks, checks, .. } = start;
        let mut rows: HashMap<_, _> = journal.rows.iter().map(|row| (&row.title, row.clone())).collect();
        let mut tasks = vec![];
        for task in &file.plan.tasks {
            let untried = || Row { title: task.title.clone(), ..Row::default() };
            let mut entry = Entry::from(rows.remove(&task.title).unwrap_or_else(untried));
            // The user may have ticked a task by hand, or opened one again.
            match (file.is_done(task, marks), entry.is_done()) {
                (true, false) => entry.state = State::Done,
                (false, true) => entry.state = State::Pending,
                _ => {}
            }
            tasks.push(entry);
        }
        let mut seen = HashSet::new();
        Self {
            id: None,
            plan,
            branch: journal.branch.clone(),
            state: Ending::Done,
            error: None,
            resume: None,
            checks: checks.clone(),
            tasks,
            fixes: journal.rows.iter().filter(|row| row.is_fix).cloned().map(Entry::from).collect(),
            last_failure: None,
            review: None,
            usage: Usage::total(journal.rows.iter().map(|row| &row.usage).chain([&journal.review_usage])),
            notes: journal.notes.iter().filter(|note| seen.insert(*note)).cloned().collect(),
        }
    }

    pub fn fail(
        &mut self,
        error: &anyhow::Error,
        is_stop: bool,
        last_failure: Option<Checked>,
        resume: String,
    ) {
        self.state = if is_stop { Ending::Stopped } else { Ending::Failed };
        self.error = Some(format!("{error:#}"));
        self.last_failure = last_failure;
        self.resume = Some(resume);
    }

    fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.tasks.iter().chain(&self.fixes)
    }

    fn headline(&self) -> String {
        let Self { plan, branch, .. } = self;
        let done = self.tasks.iter().filter(|task| task.is_done()).count();
        let tally = format!(
            "{done} of {} done in {plan}, on the branch {branch}.",
            counted(self.tasks.len(), "task")
        );
        let cause = self.error.as_deref().unwrap_or_default();
        match self.state {
            Ending::Failed => format!("{FAILURE_PREFIX} {cause}\n\n{tally}"),
            Ending::Stopped => format!("{STOP_PREFIX} {cause}\n\n{tally}"),
            Ending::Done
                if self
                    .review
                    .as_ref()
                    .is_some_and(|review| review.verdict == review::Verdict::NeedsAttention) =>
            {
                format!("{tally} The review's last findings stand.")
            }
            Ending::Done => tally,
        }
    }

    /// All but the review.
    pub fn brief(&self) -> String {
        if self.id.is_none() {
            return format!("Every task of {} is done already. Nothing was changed.", self.plan);
        }
        let headings = ["TASK", "STATE", "MODEL", "ATTEMPTS", "CHECK", "COST", "COMMIT"];
        let mut parts = vec![self.headline(), fenced("", &table(headings, self.entries().map(Entry::cells)))];
        if self.checks.is_empty() {
            parts.push(
                "Nothing was checked: the plan has no \"## Validation Commands\", and no --check was given."
                    .into(),
            );
        } else {
            parts.push(format!("The check: {}", one_line(&self.checks.join("; "), 400)));
        }
        for entry in self.entries().filter(|entry| entry.state == State::Unchanged) {
            let reason = entry.reason.as_deref().unwrap_or("nothing");
            parts.push(format!("\"{}\" changed no file. As its reason pi gave: {reason}", entry.title));
        }
        if let Some(failure) = &self.last_failure {
            let end = fenced("", &failure.last_lines);
            parts.push(format!(
                "The last failure ended with:\n{end}\nAll of it is in {}",
                failure.log.display()
            ));
        }
        parts.extend(self.notes.clone());
        parts.push(self.usage.line());
        parts.extend(self.resume.as_deref().map(how_to_resume));
        parts.join("\n\n")
    }

    pub fn text(&self) -> String {
        match &self.review {
            Some(review) => format!("{}\n\n## The review\n\n{}", self.brief(), review.text()),
            None => self.brief(),
        }
    }
}
