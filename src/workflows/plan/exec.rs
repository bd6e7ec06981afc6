//! `exec`: a plan from its first open task to the end of its review.

use super::file::spelled;
use super::journal::{Running, Stage, State, names};
use super::prompt;
use super::report::Report;
use super::repository::TRIAL_COMMIT;
use super::start::{Order, Start};
use super::step::{Progress, Step};
use crate::os::identity::Identity;
use crate::os::shell::quoted;
use crate::run::usage::Usage;
use crate::text::{fenced, listed};
use crate::workflows::executor::{Executor, Guards};
use crate::workflows::group::Group;
use crate::workflows::review::{self, Review, Stance, Target, Verdict};
use anyhow::{Context, Result, bail, ensure};

const MOST_ROUNDS_OF_FIXES: usize = 3;

/// `resume` gives the command that resumes the plan at a path.
pub async fn carry_out(
    order: &Order,
    resume: impl FnOnce(&str) -> String,
    executor: &impl Executor,
) -> Result<Report> {
    let context = executor.context();
    let start = Start::open(order, context).await?;
    let name = spelled(&start.file.path, context);
    if start.file.is_finished(&start.marks) && !start.is_resumed {
        return Ok(Report::new(name, &start));
    }
    start.ensure_allowed(order, executor).await?;
    let resume = resume(&name);
    let mut group = Group::begin(&format!("plan: {name}"), context);
    if let Some(limit) = context.settings.run.max_time() {
        group.limit_time(limit);
    }
    let mut progress =
        Progress { start, order, group: &group, executor, spent: Usage::default(), last_failure: None };
    if let Err(error) = progress.begin(&resume).await {
        return Err(group.fail(error, executor).await);
    }

    executor
        .say_if_cut_short(Some(&format!(
            "A plan that is cut short keeps its work, and goes on with: {resume}"
        )))
        .await;
    let mut review = None;
    let ended = progress.work(&mut review).await;
    let closed = progress.close(ended.is_ok()).await;
    let mut report = Report::new(name, &progress.start);
    report.id = Some(group.id.clone());
    report.review = review;
    report.notes.extend(closed.err().map(|error| format!("{error:#}")));
    if let Err(error) = ended {
        let is_stop = group.is_stopped(executor) && !group.is_out_of_time();
        report.fail(&error, is_stop, progress.last_failure, resume);
    }
    let note = group.end(&report.text(), report.error.clone(), executor).await;
    report.notes.extend(note);
    executor.show_stage(None).await;
    executor.say_if_cut_short(None).await;
    Ok(report)
}

impl<E: Executor> Progress<'_, E> {
    /// What could be refused is tried before any model is paid.
    async fn begin(&mut self, resume: &str) -> Result<()> {
        // Makes the folder for the logs.
        self.start.journal.save().await?;
        self.ensure_may_commit().await?;
        if !self.order.no_preflight && !self.start.is_resumed {
            self.try_checks().await?;
        }
        if self.start.needs_branch {
            self.make_branch().await?;
        }
        // A plan from outside the repository gets its copy.
        self.restore_plan().await?;
        self.start.journal.stage = Stage::Running(Running {
            owner: Identity::own(),
            group: self.group.id.clone(),
            project: self.executor.context().project.clone(),
            resume: resume.into(),
            head: self.start.repository.head().await?,
            text: self.start.file.plan.text.clone(),
        });
        self.start.journal.save().await
    }

    async fn ensure_may_commit(&self) -> Result<()> {
        let trial = self.script(TRIAL_COMMIT, "making sure that the plan may commit");
        let Some(refusal) = self.executor.foresee_refusal(&trial).await? else { return Ok(()) };
        bail!(
            "the plan may not commit, so no model was asked. Allow `git add` and `git commit` by Bash rules.\n{}",
            fenced("", &refusal)
        )
    }

    async fn try_checks(&mut self) -> Result<()> {
        let Some((_, checked)) = self.run_checks("before the first task").await else {
            return Ok(());
        };
        self.ensure_going()?;
        checked.ensure_allowed()?;
        ensure!(
            checked.has_started,
            "the check cannot start, so no model was asked. If the plan will create it, add --no-preflight.\n{}",
            fenced("", &checked.last_lines)
        );
        let Start { journal, repository, file, .. } = &mut self.start;
        if !checked.passed {
            journal.notes.push(format!("The check before the first task: {}.", checked.result));
        }
        journal.by_products =
            names(repository.changes().await?.new.iter().filter(|path| **path != file.name));
        Ok(())
    }

    async fn make_branch(&mut self) -> Result<()> {
        let branch = self.start.repository.free_branch(&format!("plan-{}", self.start.file.slug())).await?;
        let command = format!("git switch --create {}", quoted(&branch));
        let made = self.run_git(&command, &format!("making the branch {branch}")).await;
        ensure!(
            self.start.repository.branch().await? == branch,
            "the branch {branch} was not made, so no model was asked. Allow `git switch`, or make a branch yourself.\n{}",
            fenced("", &made.last_lines)
        );
        self.start.journal.branch = branch;
        Ok(())
    }

    /// Leaves the latest review in `review`, however the work ends.
    async fn work(&mut self, review: &mut Option<review::Report>) -> Result<()> {
        for index in 0..self.start.file.plan.tasks.len() {
            if let Some(step) = self.step_of_task(index).await? {
                self.take(&step).await?;
            }
        }
        let Some(models) = &self.order.review_models else { return Ok(()) };
        if self.start.is_resumed && self.has_changes().await? {
            self.take(&self.step_of_fixes(prompt::FINISH_FIXES.into())).await?;
        }
        loop {
            let report = review.insert(self.review(models).await?);
            if let Some(cause) = report.failure() {
                self.ensure_within_caps()?;
                bail!("the tasks are done, but {cause}");
            }
            let wants_fixes = report.verdict == Verdict::NeedsAttention && !report.findings.is_empty();
            if !wants_fixes || self.rounds_of_fixes() >= MOST_ROUNDS_OF_FIXES {
                return Ok(());
            }
            let step = self.step_of_fixes(review::fix::prompt(report, &self.start.repository.git.root));
            self.take(&step).await?;
            // The same change would get the same findings.
            if self.start.journal.row(&step.title).state == State::Unchanged {
                return Ok(());
            }
        }
    }

    /// `None` for a task that is done.
    async fn step_of_task(&self, index: usize) -> Result<Option<Step>> {
        let Start { file, marks, .. } = &self.start;
        let task = &file.plan.tasks[index];
        if file.is_done(task, marks) {
            return Ok(None);
        }
        self.ensure_going()?;
        let excerpt = prompt::excerpt(&file.plan, index, |task| file.is_done(task, marks));
        let vetted = self.executor.guards()?.vet(vec![(file.path.clone(), excerpt)]).await?.pop().flatten();
        let excerpt = vetted.context("a rule or a hook keeps the plan from pi.")?;
        Ok(Some(Step {
            title: task.title.clone(),
            label: format!("task {} of {}", index + 1, file.plan.tasks.len()),
            work: prompt::for_task(&excerpt, &file.path),
            task: Some(task.clone()),
        }))
    }

    fn rounds_of_fixes(&self) -> usize {
        self.start.journal.rows.iter().filter(|row| row.is_fix && row.state != State::Unfinished).count()
    }

    fn step_of_fixes(&self, work: String) -> Step {
        let round = self.rounds_of_fixes() + 1;
        Step {
            title: format!("Fix the findings of review {round}"),
            label: format!("fixes {round}"),
            work,
            task: None,
        }
    }

    async fn review(&mut self, models: &[String]) -> Result<review::Report> {
        self.ensure_within_caps()?;
        self.executor.show_stage(Some("reviewing the whole change")).await;
        let review = Review {
            target: Target::Branch(Some(format!("{:.12}", self.start.journal.base))),
            stance: Stance::Plain,
            focus: format!(
                "The change should carry out all of the plan in {}.",
                self.start.file.name.display()
            ),
            models: models.to_vec(),
            thinking: None,
            shards: 1,
            fixes: false,
        };
        let report = review.run_within(self.group, self.executor).await?;
        self.spent += report.usage();
        self.start.journal.review_usage += report.usage();
        Ok(report)
    }

    async fn close(&mut self, is_finished: bool) -> Result<()> {
        let Start { journal, repository, .. } = &mut self.start;
        if !is_finished {
            return journal.stop(repository).await;
        }
        journal.stage = Stage::Finished;
        journal.save().await?;
        let changes = journal.changes(repository).await?;
        let left: Vec<_> = changes.paths.into_iter().chain(changes.left_out).collect();
        if !left.is_empty() {
            journal.notes.push(format!("In no commit: {}", listed(&left)));
        }
        Ok(())
    }
}
