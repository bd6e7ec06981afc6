//! One task or one round of fixes: the attempts, the check and the commit.

use super::answer::Answer;
use super::document::Task as PlanTask;
use super::journal::{Row, Stage, State};
use super::prompt::{self, Setback};
use super::repository::MARK_TRAILER;
use super::start::{Order, Start};
use crate::engine::Finished;
use crate::os::storage::random_id;
use crate::pi::paths::real;
use crate::run::options::Task;
use crate::run::outcome::Ending;
use crate::run::roles::Role;
use crate::run::usage::Usage;
use crate::text::{counted, dollars, duration, fenced, one_line, pattern};
use crate::workflows::check::{self, Checked};
use crate::workflows::executor::{Assignment, Executor, Script};
use crate::workflows::group::Group;
use anyhow::{Result, bail, ensure};
use std::path::PathBuf;

const MOST_ATTEMPTS: usize = 3;

pub struct Step {
    pub title: String,
    /// Names its runs while they go on.
    pub label: String,
    pub work: String,
    /// `None` for a round of fixes.
    pub task: Option<PlanTask>,
}

/// A plan that is being carried out.
pub struct Progress<'a, E> {
    pub start: Start,
    pub order: &'a Order,
    pub group: &'a Group,
    pub executor: &'a E,
    /// By this command, without the earlier runs of the plan.
    pub spent: Usage,
    /// The check or the commit that the plan stopped on.
    pub last_failure: Option<Checked>,
}

impl<E: Executor> Progress<'_, E> {
    /// Ends with the step done, or with the error that stops the plan.
    pub async fn take(&mut self, step: &Step) -> Result<()> {
        let head = self.start.repository.head().await?;
        if let Stage::Running(running) = &mut self.start.journal.stage {
            running.head.clone_from(&head);
            running.text.clone_from(&self.start.file.plan.text);
        }
        let mut setback = None;
        let mut conversation = None;
        let mut subject = None;
        for attempt in 1..=MOST_ATTEMPTS {
            self.ensure_within_caps()?;
            let assignment = self.assign(step, attempt, setback.as_ref(), conversation).await?;
            let finished = self.attempt(step, assignment).await?;
            if let Some(cause) = finished.outcome.cause() {
                // A conversation that failed may do so again, as one that has outgrown its model does.
                conversation = None;
                // The plan makes its own follow-ups, so the run's advice on them would mislead.
                let cause = pattern!(r"\s*[^.\n]*follow-up[^.\n]*\.").replace_all(cause, "");
                setback = Some(Setback { cause: cause.into(), output: None, advice: "Finish the work." });
                continue;
            }
            conversation = finished.record.map(|record| record.conversation);
            let mut answer = Answer::read(&finished.outcome.text);
            answer.subject = answer.subject.or(subject);
            subject = answer.subject.clone();
            setback = self.accept(step, answer, &head).await?;
            if setback.is_none() {
                return self.start.journal.save().await;
            }
        }
        self.ensure_within_caps()?;
        let cause = setback.map(|setback| setback.cause).unwrap_or_default();
        bail!("\"{}\" is not done after {}: {cause}", step.title, counted(MOST_ATTEMPTS, "attempt"))
    }

    pub fn ensure_going(&self) -> Result<()> {
        if self.group.is_out_of_time() {
            let cap = self.executor.context().settings.run.max_time().unwrap_or_default();
            bail!("the plan reached its cap of {} (max_minutes).", duration(cap));
        }
        ensure!(!self.group.is_stopped(self.executor), "the command was stopped.");
        Ok(())
    }

    /// Before a model is asked. Work that is paid for is still checked and committed.
    pub fn ensure_within_caps(&self) -> Result<()> {
        self.ensure_going()?;
        match self.executor.context().settings.run.max_dollars() {
            Some(cap) if self.spent.dollars >= cap => {
                bail!("the plan reached its cap of {} (max_dollars).", dollars(cap))
            }
            _ => Ok(()),
        }
    }

    pub async fn has_changes(&self) -> Result<bool> {
        let changes = self.start.journal.changes(&self.start.repository).await?;
        Ok(changes.besides(&self.start.file.name).next().is_some())
    }

    fn row(&mut self, step: &Step) -> &mut Row {
        self.start.journal.row(&step.title)
    }

    async fn assign(
        &mut self,
        step: &Step,
        attempt: usize,
        setback: Option<&Setback>,
        mut continues: Option<String>,
    ) -> Result<Assignment> {
        let mut options = self.order.options.clone();
        if attempt == MOST_ATTEMPTS && self.order.escalate.is_some() {
            // The stronger model starts from the files, and not from the reasoning that failed.
            options.model.clone_from(&self.order.escalate);
            continues = None;
        }
        let mut parts = vec![];
        if continues.is_none() {
            let has_earlier_work = self.row(step).attempts > 0 && self.has_changes().await?;
            parts.push(prompt::whole(&step.work, &self.start.checks, has_earlier_work));
        }
        parts.extend(setback.map(Setback::message));
        let label =
            if attempt == 1 { step.label.clone() } else { format!("{}, attempt {attempt}", step.label) };
        let task = Task::new(parts.join("\n\n"), options);
        let assignment = Assignment::new(&label, Role::Worker, task, &self.executor.context().cwd);
        Ok(Assignment { continues, ..assignment.within(self.group) })
    }

    async fn attempt(&mut self, step: &Step, assignment: Assignment) -> Result<Finished> {
        self.last_failure = None;
        let row = self.row(step);
        row.is_fix = step.task.is_none();
        row.state = State::Unfinished;
        row.attempts += 1;
        row.check = None;
        self.start.journal.save().await?;

        self.executor.show_stage(Some(&step.title)).await;
        let finished = self.executor.run(assignment).await;
        let usage = Usage::total(finished.outcome.usage.values());
        self.spent += usage;
        let row = self.row(step);
        row.usage += usage;
        row.model = finished.outcome.model.clone().or(row.model.take());
        for note in &finished.outcome.notes {
            self.start.journal.notes.push(format!("{}: {note}", step.label));
        }
        self.ensure_own_branch().await?;
        self.restore_plan().await?;
        self.ensure_going()?;
        if let Ending::Cancelled { cause } = &finished.outcome.ending {
            bail!("\"{}\" was stopped: {cause}", step.title);
        }
        Ok(finished)
    }

    pub async fn restore_plan(&mut self) -> Result<()> {
        self.start.journal.restore_plan(self.start.file.plan.text.clone()).await
    }

    async fn ensure_own_branch(&self) -> Result<()> {
        let own = &self.start.journal.branch;
        ensure!(
            self.start.repository.branch().await? == *own,
            "the branch is no longer {own}. Switch back to it."
        );
        Ok(())
    }

    /// Checks and commits an attempt, or says why not. `head` is the commit that the step began on.
    async fn accept(&mut self, step: &Step, answer: Answer, head: &str) -> Result<Option<Setback>> {
        if let Some(reason) = answer.blocked {
            bail!("pi could not finish \"{}\": {reason}", step.title);
        }
        let has_committed = self.start.repository.head().await? != head;
        ensure!(
            !has_committed || self.start.repository.descends_from(head).await,
            "the branch has lost its commit {head:.7} during \"{}\". See to that before you go on.",
            step.title
        );
        let has_changed = has_committed || self.has_changes().await?;
        if !has_changed && step.task.is_none() {
            let row = self.row(step);
            row.state = State::Unchanged;
            row.reason = answer.no_change;
            return Ok(None);
        }
        if !has_changed && answer.no_change.is_none() {
            let advice = "Do the task. If it truly needs no change, say why on a NO CHANGE line.";
            return Ok(Some(Setback { cause: "no file was changed.".into(), output: None, advice }));
        }
        if let Some(setback) = self.check(step).await? {
            return Ok(Some(setback));
        }
        if let Some(setback) = self.commit(step, answer.subject).await? {
            return Ok(Some(setback));
        }
        if has_committed {
            self.start
                .journal
                .notes
                .push(format!("Commits other than the bridge's were made during {}.", step.label));
        }
        if !has_changed {
            let row = self.row(step);
            row.state = State::Unchanged;
            row.reason = answer.no_change;
        }
        Ok(None)
    }

    async fn check(&mut self, step: &Step) -> Result<Option<Setback>> {
        let checked = self.run_checks(&format!("after {}", step.label)).await;
        let Some((command, checked)) = checked else { return Ok(None) };
        self.row(step).check = Some(checked.result.clone());
        if checked.passed {
            return Ok(None);
        }
        let cause = format!("the check `{}`: {}.", one_line(&command, 200), checked.result);
        self.setback(checked, cause, "Fix the cause. Do not weaken a test or the check to make it pass.")
            .map(Some)
    }

    /// The first of the checks that does not pass, or else the last. `None` if there is none.
    pub async fn run_checks(&self, occasion: &str) -> Option<(String, Checked)> {
        let mut last = None;
        for command in &self.start.checks {
            let purpose = format!("{} {occasion}", one_line(command, 40));
            let script = self.script(command, &purpose);
            let checked = check::run(&script, self.new_log(), self.group, self.executor).await;
            let has_passed = checked.passed;
            last = Some((command.clone(), checked));
            if !has_passed {
                break;
            }
        }
        last
    }

    async fn commit(&mut self, step: &Step, subject: Option<String>) -> Result<Option<Setback>> {
        // The check may have taken long.
        self.ensure_own_branch().await?;
        self.restore_plan().await?;
        let before = self.start.repository.head().await?;
        let plan = &self.start.file.plan;
        let ticked = step.task.as_ref().map_or_else(|| plan.text.clone(), |task| plan.ticked(task));
        let tried = self.write_and_commit(step, ticked.clone(), subject).await;
        // Only git knows: a command that was stopped, or whose last hook failed, may have made the commit.
        let head = self.start.repository.head().await?;
        if head == before {
            self.restore_plan().await?;
            let checked = tried?;
            let cause = format!("the commit: {}.", checked.result);
            let advice = "Fix what git or its hooks object to. For the message, give a new COMMIT line.";
            return self.setback(checked, cause, advice).map(Some);
        }
        let row = self.row(step);
        row.state = State::Done;
        row.commit = Some(head.clone());
        self.start.marks.extend(step.task.as_ref().map(|task| self.start.file.mark(task)));
        self.start.file.reread(ticked).await?;
        self.executor.show_stage(Some(&format!("{}: committed as {head:.7}", step.label))).await;
        Ok(None)
    }

    async fn write_and_commit(&self, step: &Step, plan: String, subject: Option<String>) -> Result<Checked> {
        let Start { file, journal, repository, .. } = &self.start;
        let mut message = format!("{}\n\n", subject.as_ref().unwrap_or(&step.title));
        if subject.is_some() {
            message += &format!("{}\n\n", step.title);
        }
        message += &format!("Plan: {}\n", file.name.display());
        if let Some(task) = &step.task
            && file.plan.is_ticked(task).is_none()
        {
            message += &format!("{MARK_TRAILER}{}\n", file.mark(task));
        }
        file.write(plan).await?;
        let cwd = &self.executor.context().cwd;
        let commit =
            repository.prepare_commit(&journal.changes(repository).await?, message, &real(cwd)).await?;
        Ok(self.run_git(&commit.command, &format!("committing {}", step.label)).await)
    }

    /// A failed command goes back to pi, unless no change to the files could help.
    fn setback(&mut self, checked: Checked, cause: String, advice: &'static str) -> Result<Setback> {
        self.ensure_going()?;
        ensure!(!checked.was_refused, "{cause}\n{}", fenced("", &checked.last_lines));
        let output = Some(checked.end.clone());
        self.last_failure = Some(checked);
        Ok(Setback { cause, output, advice })
    }

    pub async fn run_git(&self, command: &str, purpose: &str) -> Checked {
        self.executor.show_stage(Some(purpose)).await;
        let script = self.script(command, purpose);
        check::run_quietly(&script, self.new_log(), self.group, self.executor).await
    }

    pub fn script(&self, command: &str, purpose: &str) -> Script {
        Script {
            text: command.into(),
            cwd: self.executor.context().cwd.clone(),
            variables: vec![],
            purpose: purpose.into(),
            time_limit: check::time_limit(&self.executor.context().settings.run),
        }
    }

    fn new_log(&self) -> PathBuf {
        self.start.journal.folder.join(format!("{}.log", random_id()))
    }
}
