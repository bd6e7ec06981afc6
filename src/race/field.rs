//! Running several tasks at once, each writer in a worktree of its own.

use super::check;
use super::report::{Candidate, Report};
use super::worktrees::{Lane, Worktrees, starting_point};
use crate::crew::{Assignment, Crew};
use crate::git::Git;
use crate::roles::Role;
use crate::run::options::Task;
use crate::text::{comma_list, one_line};
use anyhow::{Result, ensure};
use futures_util::future::join_all;
use std::path::{Path, PathBuf};
use tokio::sync::Mutex;

pub struct Field {
    kind: Kind,
    /// Each task with its name.
    entrants: Vec<(String, Task)>,
    check: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// One task on several models: one good result is enough.
    Race,
    /// Several tasks, all of them wanted.
    Parallel,
}

/// Where the writers work.
struct Ground {
    worktrees: Worktrees,
    /// From the repository's root to the user's directory.
    subfolder: PathBuf,
    /// Checks take turns: two test suites may want the same port.
    checking: Mutex<()>,
}

impl Field {
    pub fn race(task: &Task, models: &str, check: Option<String>) -> Result<Self> {
        let models = comma_list(models);
        ensure!(models.len() >= 2, "a race needs two models or more, with commas between them");
        ensure!(task.options.model.is_none(), "a race names its own models. Take the pi-model line out");
        let entrant = |model: String| {
            let mut task = task.clone();
            task.options.model = Some(model.clone());
            (model, task)
        };
        Self::new(Kind::Race, models.into_iter().map(entrant).collect(), check)
    }

    pub fn parallel(tasks: Vec<Task>, check: Option<String>) -> Result<Self> {
        Self::new(
            Kind::Parallel,
            tasks.into_iter().map(|task| (one_line(&task.text, 32), task)).collect(),
            check,
        )
    }

    fn new(kind: Kind, entrants: Vec<(String, Task)>, check: Option<String>) -> Result<Self> {
        let writes = entrants.iter().any(|(_, task)| !task.options.read_only);
        ensure!(check.is_none() || writes, "--check tests changes, and a read-only task makes none");
        ensure!(check.as_ref().is_none_or(|script| !script.trim().is_empty()), "--check names no command");
        Ok(Self { kind, entrants, check })
    }

    pub async fn run(self, crew: &impl Crew) -> Result<Report> {
        let mut notes = vec![];
        let mut ground = self.lay_ground(&mut notes, crew).await?;
        let (mut runs, mut writers) = (vec![], 0);
        for (name, task) in &self.entrants {
            let place = ground.as_ref().filter(|_| !task.options.read_only);
            runs.push(self.enter(
                name,
                task.clone(),
                place.map(|ground| (ground, &ground.worktrees.lanes[writers])),
                crew,
            ));
            writers += usize::from(place.is_some());
        }
        let candidates = join_all(runs).await;
        if let Some(ground) = &mut ground {
            notes.extend(
                ground
                    .worktrees
                    .remove(&crew.context().environment)
                    .await
                    .err()
                    .map(|error| format!("{error:#}")),
            );
        }
        let mut report = Report::new(self.kind, candidates, self.check, notes);
        report.keep(&self.entrants[0].1.text, crew.context()).await;
        Ok(report)
    }

    async fn lay_ground(&self, notes: &mut Vec<String>, crew: &impl Crew) -> Result<Option<Ground>> {
        let writers = self.entrants.iter().filter(|(_, task)| !task.options.read_only);
        let (names, context) = (writers.map(|(name, _)| name.clone()).collect::<Vec<_>>(), crew.context());
        if names.is_empty() {
            return Ok(None);
        }
        let git = Git::open(&context.cwd, &context.environment).await?;
        let subfolder = context.cwd.canonicalize()?.strip_prefix(&git.root)?.to_owned();
        let (start, withheld) = starting_point(&git, crew).await?;
        if !withheld.is_empty() {
            let names = withheld.iter().map(|path| path.to_string_lossy()).collect::<Vec<_>>().join(", ");
            notes.push(format!(
                "Left out of the worktrees under a Read permission rule, or as likely to hold secrets: {}",
                one_line(&names, 500)
            ));
        }
        let mut worktrees = Worktrees::plan(&git, start, &names, context)?;
        if let Err(error) = worktrees.create(&git).await {
            let _ = worktrees.remove(&context.environment).await;
            return Err(error.context("cannot create the worktrees"));
        }
        Ok(Some(Ground { worktrees, subfolder, checking: Mutex::new(()) }))
    }

    async fn enter(
        &self,
        name: &str,
        mut task: Task,
        place: Option<(&Ground, &Lane)>,
        crew: &impl Crew,
    ) -> Candidate {
        let assign = |task, cwd: &Path| Assignment {
            label: name.into(),
            role: Role::Worker,
            task,
            cwd: cwd.into(),
            check: None,
            continues: None,
        };
        let Some((ground, lane)) = place else {
            return Candidate::new(name, crew.run(assign(task, &crew.context().cwd)).await);
        };
        let cwd: PathBuf = lane.worktree.join(&ground.subfolder).components().collect();
        // git copies no empty folder. If this fails, so does the run, with the reason.
        let _ = std::fs::create_dir_all(&cwd);
        task.text += &format!(
            "\n\n[You work in a copy of the repository, {}. Change no file outside it.]",
            lane.worktree.display()
        );
        let mut candidate = Candidate::new(name, crew.run(assign(task, &cwd)).await);
        match ground.worktrees.save_patch(lane, &crew.context().environment).await {
            Ok(diffstat) => {
                candidate.patch = (diffstat.files > 0).then(|| lane.patch.clone());
                candidate.diffstat = Some(diffstat);
            }
            Err(error) => {
                let kept = lane.worktree.display();
                candidate.unsaved =
                    Some(format!("Its patch could not be saved ({error:#}). The work stays in {kept}"));
            }
        }
        if let Some(script) =
            self.check.as_ref().filter(|_| candidate.has_answered() || candidate.patch.is_some())
        {
            let _turn = ground.checking.lock().await;
            candidate.check = Some(check::run(script, &cwd, lane.patch.with_extension("log"), crew).await);
        }
        candidate
    }
}
