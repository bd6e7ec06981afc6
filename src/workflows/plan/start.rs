//! All that is settled before a plan's first task, so that a refusal costs nothing.

use super::file::PlanFile;
use super::journal::{Journal, Stage, claim};
use super::recovery::salvage;
use super::repository::Repository;
use super::validation;
use crate::run::context::Context;
use crate::run::options::Options;
use crate::text::listed;
use crate::workflows::executor::Executor;
use anyhow::{Result, bail, ensure};
use std::collections::HashSet;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// A guard holds the claim for a moment after a crash.
const CLAIM_TRIES: usize = 20;
const CLAIM_PAUSE: Duration = Duration::from_millis(100);

/// What the user asked for.
pub struct Order {
    pub plan: PathBuf,
    /// Of the runs that do the work.
    pub options: Options,
    pub escalate: Option<String>,
    pub check: Option<String>,
    pub no_preflight: bool,
    /// `None` for no review, and empty for the default model.
    pub review_models: Option<Vec<String>>,
}

pub struct Start {
    pub repository: Repository,
    pub file: PlanFile,
    pub journal: Journal,
    /// Of the done tasks that have no box.
    pub marks: HashSet<String>,
    /// Whether an earlier run of the plan stopped on this branch.
    pub is_resumed: bool,
    pub needs_branch: bool,
    pub checks: Vec<String>,
    _claim: File,
}

impl Start {
    pub async fn open(order: &Order, context: &Context) -> Result<Self> {
        let repository = Repository::open(context).await?;
        let root = repository.git.root.clone();
        let head = repository.head().await?;
        let branch = repository.branch().await?;
        let _claim = wait_for_claim(&root).await?;
        let mut file = PlanFile::open(&root, &order.plan).await?;
        let folder = Journal::folder_of(&file.path)?;
        let mut earlier = tokio::task::spawn_blocking(move || Journal::load(&folder)).await??;
        if let Some(journal) = &mut earlier
            && matches!(journal.stage, Stage::Running(_))
        {
            salvage(journal).await?;
            // No guard looked at the files when the run ended, as after a power cut.
            if let Stage::Stopped { leftover } = &journal.stage
                && !leftover.is_empty()
            {
                let paths = listed(&Vec::from_iter(leftover));
                journal.notes.push(format!("Taken for the work of the run that crashed: {paths}"));
            }
            file = PlanFile::open(&root, &order.plan).await?;
        }
        let earlier = earlier.filter(|journal| !matches!(journal.stage, Stage::Finished));
        let needs_branch = branch.is_empty() || repository.is_default(&branch).await;
        if let Some(Journal { branch: begun_on, .. }) = &earlier
            && needs_branch
            && repository.is_ahead(begun_on).await
        {
            bail!(
                "this plan was begun on the branch {begun_on}. Switch to it to go on, or delete it to start again"
            );
        }
        let earlier = earlier.filter(|journal| journal.branch == branch);
        let is_resumed = earlier.is_some();
        let mut journal = match earlier {
            Some(journal) => journal,
            None => Journal::new(&root, &file.path, branch, head, context)?,
        };
        journal.expires = context.settings.run.expiry();
        let marks = repository.marks(file.has_task_without_boxes()).await?;
        let checks = match &order.check {
            Some(check) => vec![check.clone()],
            None => validation::commands(&file.plan.text),
        };
        Ok(Self { repository, file, journal, marks, is_resumed, needs_branch, checks, _claim })
    }

    pub async fn ensure_allowed(&self, order: &Order, executor: &impl Executor) -> Result<()> {
        self.ensure_no_other_changes().await?;
        self.repository.ensure_can_commit().await?;
        self.file.obey_rules(&self.repository.git.root, &order.plan, &executor.guards()?).await?;
        // The last two are first needed when nobody may be watching any more.
        let reviewers = order.review_models.iter().flatten();
        let names: Vec<_> = order.options.model.iter().chain(&order.escalate).chain(reviewers).collect();
        if !names.is_empty() {
            let catalog = executor.catalog().await?;
            for name in names {
                catalog.choose(Some(name))?;
            }
        }
        Ok(())
    }

    async fn ensure_no_other_changes(&self) -> Result<()> {
        let changes = self.journal.changes(&self.repository).await?;
        let is_own = |path: &Path| match &self.journal.stage {
            Stage::Stopped { leftover } => leftover.contains(path.to_string_lossy().as_ref()),
            _ => false,
        };
        let others: Vec<_> = changes.besides(&self.file.name).filter(|path| !is_own(path)).collect();
        ensure!(
            others.is_empty(),
            "these uncommitted changes would end up in the plan's commits: {}. Commit them or put them aside first",
            listed(&others)
        );
        Ok(())
    }
}

async fn wait_for_claim(root: &Path) -> Result<File> {
    for _ in 0..CLAIM_TRIES {
        if let Some(claim) = claim(root)? {
            return Ok(claim);
        }
        tokio::time::sleep(CLAIM_PAUSE).await;
    }
    bail!(
        "a plan is already being carried out in {}. `status` lists it, and `cancel` stops it",
        root.display()
    )
}
