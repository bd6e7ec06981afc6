//! Running several tasks at once, each writer in a copy of its own.

use super::copies::{Lane, Results};
use super::ground::Ground;
use super::report::{Candidate, Kind, Report};
use super::scripts::Scripts;
use crate::run::options::Task;
use crate::run::roles::Role;
use crate::text::{comma_list, one_line};
use crate::workflows::executor::{Assignment, Executor};
use crate::workflows::group::Group;
use anyhow::{Result, ensure};
use futures_util::future::join_all;
use std::sync::Arc;

pub struct Race {
    kind: Kind,
    /// Each task with its name.
    entrants: Vec<(String, Task)>,
    scripts: Scripts,
}

impl Race {
    pub fn of_models(task: &Task, models: &str, scripts: Scripts) -> Result<Self> {
        let models = comma_list(models);
        ensure!(models.len() >= 2, "a race needs two models or more, with commas between them");
        ensure!(task.options.model.is_none(), "a race names its own models. Take the pi-model line out");
        let entrant = |model: String| {
            let mut task = task.clone();
            task.options.model = Some(model.clone());
            (model, task)
        };
        Self::new(Kind::Race, models.into_iter().map(entrant).collect(), scripts)
    }

    pub fn of_tasks(tasks: Vec<Task>, scripts: Scripts) -> Result<Self> {
        let entrants = tasks.into_iter().map(|task| (one_line(&task.text, 32), task));
        Self::new(Kind::Parallel, entrants.collect(), scripts)
    }

    fn new(kind: Kind, entrants: Vec<(String, Task)>, scripts: Scripts) -> Result<Self> {
        scripts.validate(entrants.iter().any(|(_, task)| !task.options.read_only))?;
        Ok(Self { kind, entrants, scripts })
    }

    pub async fn run(self, executor: &impl Executor) -> Result<Report> {
        let title = match self.kind {
            Kind::Race => format!("race: {}", self.entrants[0].1.text),
            Kind::Parallel => "parallel tasks".into(),
        };
        let group = Group::begin(&title, executor.context());
        match self.run_in(&group, executor).await {
            Ok(mut report) => {
                let note = group.end(&report.text(), report.failure(), executor).await;
                report.notes.extend(note);
                Ok(report)
            }
            Err(error) => Err(group.fail(error, executor).await),
        }
    }

    async fn run_in(&self, group: &Group, executor: &impl Executor) -> Result<Report> {
        let writers = self.entrants.iter().filter(|(_, task)| !task.options.read_only);
        let names: Vec<_> = writers.map(|(name, _)| name.clone()).collect();
        if names.is_empty() {
            return Ok(self.run_all(None, group, executor).await);
        }
        let mut ground = Ground::open(names, &self.scripts, group, executor).await?;
        let mut report = self.run_on(&mut ground, group, executor).await;
        ground.copies.results = Some(report.as_ref().map_or_else(|_| Results::default(), Report::results));
        let saved = ground.copies.save();
        // In a large repository this takes seconds.
        executor.show_stage(Some("removing the copies")).await;
        let removed = ground.copies.remove(&executor.context().environment).await;
        executor.show_stage(None).await;
        if let (Ok(report), Err(error)) = (&mut report, saved.and(removed)) {
            report.notes.push(format!("{error:#}"));
        }
        report
    }

    async fn run_on<C: Executor>(
        &self,
        ground: &mut Ground<'_, C>,
        group: &Group,
        executor: &C,
    ) -> Result<Report> {
        let prepared = ground.prepare().await;
        executor.show_stage(None).await;
        let (start, before) = prepared?;
        let mut report = self.run_all(Some(ground), group, executor).await;
        report.before = before;
        report.changed_meanwhile = start.changed_since().await.ok();
        report.notes.extend(start.note());
        Ok(report)
    }

    async fn run_all<C: Executor>(
        &self,
        ground: Option<&Ground<'_, C>>,
        group: &Group,
        executor: &C,
    ) -> Report {
        let mut lanes = ground.map(|ground| ground.copies.lanes.iter()).unwrap_or_default();
        let mut runs = vec![];
        for (name, task) in &self.entrants {
            let assignment =
                Assignment::new(name, Role::Worker, task.clone(), &executor.context().cwd).within(group);
            let place = if task.options.read_only { None } else { ground.zip(lanes.next()) };
            runs.push(enter(assignment, place, executor));
        }
        Report::new(group.id.clone(), self.kind, join_all(runs).await, self.scripts.check.clone())
    }
}

async fn enter<C: Executor>(
    mut assignment: Assignment,
    place: Option<(&Ground<'_, C>, &Lane)>,
    executor: &C,
) -> Candidate {
    let name = assignment.label.clone();
    let Some((ground, lane)) = place else { return Candidate::new(&name, executor.run(assignment).await) };
    assignment.cwd = ground.cwd(lane);
    assignment.membership.confinement = Some(Arc::new(ground.confinement(lane)));
    assignment.task.text += &format!(
        "\n\n[You work in a copy of the repository, {}. Change no file outside it.]",
        lane.copy.display()
    );
    let mut candidate = Candidate::new(&name, executor.run(assignment).await);
    ground.judge(&mut candidate, lane).await;
    candidate
}
