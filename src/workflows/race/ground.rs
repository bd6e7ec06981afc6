//! Where the writers work: making their copies, trying the check, and judging what they leave.

use super::copies::{self, Copies, Lane, Stage};
use super::patch;
use super::report::Candidate;
use super::scripts::Scripts;
use super::start::Start;
use crate::engine::confinement::Confinement;
use crate::os::git::Git;
use crate::text::{fenced, listed};
use crate::workflows::check::{self, Checked};
use crate::workflows::executor::{EditRule, Executor, Guards, Script};
use crate::workflows::group::Group;
use anyhow::{Context, Result, ensure};
use futures_util::future::join_all;
use std::fs::File;
use std::path::PathBuf;
use tokio::sync::Mutex;

const UNTOUCHED: &str = "an untouched copy";

pub struct Ground<'a, C> {
    pub copies: Copies,
    /// One for each lane.
    names: Vec<String>,
    git: Git,
    /// From the repository's root to the user's directory.
    subfolder: PathBuf,
    scripts: &'a Scripts,
    group: &'a Group,
    executor: &'a C,
    /// Checks take turns: two test suites may want the same port.
    checking: Mutex<()>,
    _claim: Option<File>,
}

impl<'a, C: Executor> Ground<'a, C> {
    pub async fn open(
        names: Vec<String>,
        scripts: &'a Scripts,
        group: &'a Group,
        executor: &'a C,
    ) -> Result<Self> {
        let context = executor.context();
        let git = Git::open(&context.cwd, &context.environment).await?;
        let subfolder = context.cwd.canonicalize()?.strip_prefix(&git.root)?.to_owned();
        let copies = Copies::plan(&group.id, &git, &names, context)?;
        let _claim = copies.begin()?;
        Ok(Self { copies, names, git, subfolder, scripts, group, executor, checking: Mutex::new(()), _claim })
    }

    pub fn cwd(&self, lane: &Lane) -> PathBuf {
        lane.copy.join(&self.subfolder).components().collect()
    }

    pub fn confinement(&self, lane: &Lane) -> Confinement {
        Confinement::new(&self.git.root, &lane.copy, &self.executor.context().environment)
    }

    /// Returns the start, and how the check fares on it.
    pub async fn prepare(&mut self) -> Result<(Start, Option<Checked>)> {
        self.executor.show_stage(Some("copying the project")).await;
        let start = Start::take(&self.git, self.copies.objects(), &self.executor.guards()?).await?;
        self.copies.start.clone_from(&start.commit);
        let before = match &self.scripts.check {
            Some(check) if !self.scripts.no_preflight => Some(self.preflight(check, &start).await?),
            _ => None,
        };
        // Each must have ended before any is removed.
        let copied = join_all(self.copies.lanes.iter().map(|lane| self.copy(&start, lane))).await;
        copied.into_iter().collect::<Result<()>>()?;
        for (lane, name) in self.copies.lanes.iter().zip(&self.names) {
            self.set_up(lane, &format!("the copy for {name}")).await?;
        }
        let environment = &self.executor.context().environment;
        let trees =
            join_all(self.copies.lanes.iter().map(|lane| self.copies.restart(lane, environment))).await;
        for (lane, tree) in self.copies.lanes.iter_mut().zip(trees) {
            lane.start = Some(tree?);
        }
        self.copies.enter(Stage::Working)?;
        Ok((start, before))
    }

    async fn copy(&self, start: &Start, lane: &Lane) -> Result<()> {
        ensure!(!self.group.is_stopped(self.executor), "the command was stopped");
        start.copy_to(lane).await.context("cannot copy the project")?;
        // git knows no empty folder.
        Ok(std::fs::create_dir_all(self.cwd(lane))?)
    }

    async fn set_up(&self, lane: &Lane, place: &str) -> Result<()> {
        let Some(setup) = &self.scripts.setup else { return Ok(()) };
        let ran = self.run(setup, lane, &format!("--setup in {place}"), "setup.log").await;
        ensure!(
            ran.passed,
            "--setup did not succeed, so no model was asked: {}\n{}",
            ran.result,
            fenced("", &ran.last_lines)
        );
        Ok(())
    }

    /// In a copy of its own, since a check leaves files behind.
    async fn preflight(&self, check: &str, start: &Start) -> Result<Checked> {
        let lane = self.copies.lane("untouched", 0);
        self.copy(start, &lane).await?;
        self.set_up(&lane, UNTOUCHED).await?;
        let checked = self.run(check, &lane, &format!("--check in {UNTOUCHED}"), "log").await;
        checked.ensure_allowed()?;
        ensure!(
            checked.has_started,
            "the check cannot start in {UNTOUCHED} of the project, so no model was asked.\n{}\n\
             If it needs ignored files, name them in .worktreeinclude or make them with --setup. \
             If the task will create it, add --no-preflight.\n{}",
            fenced("", if checked.last_lines.is_empty() { &checked.result } else { &checked.last_lines }),
            start.note().unwrap_or_default()
        );
        copies::remove(&lane.copy).await?;
        Ok(checked)
    }

    async fn run(&self, text: &str, lane: &Lane, purpose: &str, log_ending: &str) -> Checked {
        let confinement = self.confinement(lane);
        let script = Script {
            text: confinement.relocate(text.trim()),
            cwd: self.cwd(lane),
            variables: confinement.variables,
            purpose: purpose.into(),
            time_limit: check::time_limit(&self.executor.context().settings.run),
        };
        check::run(&script, lane.patch.with_extension(log_ending), self.group, self.executor).await
    }

    /// Saves the candidate's patch, then checks it.
    pub async fn judge(&self, candidate: &mut Candidate, lane: &Lane) {
        match self.copies.save_patch(lane, &self.executor.context().environment).await {
            Ok(diffstat) => {
                candidate.patch = (diffstat.files > 0).then(|| lane.patch.clone());
                candidate.diffstat = Some(diffstat);
            }
            Err(error) => {
                let kept = lane.copy.display();
                candidate.unsaved =
                    Some(format!("Its patch could not be saved ({error:#}). The work stays in {kept}"));
                return;
            }
        }
        if candidate.patch.is_some() {
            candidate.objection = self.obeys_rules(lane).await.err().map(|error| format!("{error:#}"));
        }
        let has_work = candidate.has_answered() || candidate.patch.is_some();
        if let Some(check) = &self.scripts.check
            && has_work
            && candidate.objection.is_none()
        {
            let _turn = self.checking.lock().await;
            let purpose = format!("--check in the copy for {}", candidate.name);
            candidate.check = Some(self.run(check, lane, &purpose, "log").await);
        }
    }

    /// A command can change a file in the copy that a rule protects in the project.
    async fn obeys_rules(&self, lane: &Lane) -> Result<()> {
        let paths = patch::touched(&self.git, &lane.patch).await?;
        let rules = self
            .executor
            .guards()?
            .edit_rules(&paths)
            .await
            .context("Your Edit rules could not be tried on it")?;
        let denied = paths.iter().zip(rules).filter(|(_, rule)| *rule == EditRule::Deny);
        let denied: Vec<_> = denied.filter_map(|(path, _)| path.strip_prefix(&self.git.root).ok()).collect();
        ensure!(
            denied.is_empty(),
            "It changed what your Edit rules protect, so none of it was run: {}",
            listed(&denied)
        );
        Ok(())
    }
}
