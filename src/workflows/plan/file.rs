//! Plans on disk.

use super::document::{Plan, Task, differ_only_in_ticks};
use super::naming::{slug, variants};
use super::repository::Repository;
use crate::os::storage::{entries, random_id, stable_name};
use crate::pi::paths::real;
use crate::run::context::Context;
use crate::text::pattern;
use crate::workflows::executor::{Guards, obey_edit_rules};
use anyhow::{Context as _, Result, ensure};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use std::cmp::Reverse;
use std::collections::HashSet;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use tokio::task::spawn_blocking;

pub const FOLDER: &str = "docs/plans";
const LARGEST: u64 = 2 << 20;

#[derive(Clone)]
pub struct PlanFile {
    /// Absolute, with no link in it.
    pub path: PathBuf,
    /// From the repository's root.
    pub name: PathBuf,
    pub plan: Plan,
}

pub fn read(path: &Path) -> Result<Plan> {
    let read = || {
        let found = path.metadata()?;
        ensure!(found.is_file(), "it is not a file");
        ensure!(found.len() <= LARGEST, "it is over the limit of {} MiB", LARGEST >> 20);
        Plan::parse(String::from_utf8(std::fs::read(path)?).ok().context("it is not UTF-8 text")?)
    };
    read().with_context(|| format!("cannot read the plan {}", path.display()))
}

/// In place, so that the file keeps its mode and is never seen empty.
pub fn write(path: &Path, text: &str) -> Result<()> {
    let write = || {
        // The rules were asked about this path, and not about where a new link leads.
        ensure!(real(path) == path, "it has become a link");
        std::fs::create_dir_all(path.parent().unwrap_or(path))?;
        let mut file = File::options().write(true).create(true).truncate(false).open(path)?;
        file.write_all(text.as_bytes())?;
        Ok(file.set_len(text.len() as u64)?)
    };
    write().with_context(|| format!("cannot write the plan {}", path.display()))
}

/// Undoes whatever has happened to the plan. Returns a note, if more than ticks had to be kept in `aside`.
pub fn restore(path: &Path, text: &str, aside: &Path) -> Result<Option<String>> {
    let found = if real(path) == path { std::fs::read(path).unwrap_or_default() } else { vec![] };
    if found == text.as_bytes() {
        return Ok(None);
    }
    let mut note = None;
    if !found.is_empty() && !differ_only_in_ticks(&String::from_utf8_lossy(&found), text) {
        let kept = aside.join(format!("edited-{}.md", random_id()));
        std::fs::write(&kept, found).with_context(|| format!("cannot write {}", kept.display()))?;
        note =
            Some(format!("An edit of the plan during the run was undone. It is kept in {}", kept.display()));
    }
    write(path, text)?;
    Ok(note)
}

/// Where a new plan about `words` goes. No file is there.
pub fn new_path(root: &Path, words: &str) -> PathBuf {
    let today = TimeZone::system().to_datetime(Timestamp::now()).date();
    let stem = format!("{today}-{}", slug(words));
    let folder = real(&root.join(FOLDER));
    let mut paths = variants(&stem).map(|stem| folder.join(format!("{stem}.md")));
    paths.find(|path| path.symlink_metadata().is_err()).unwrap_or_default()
}

/// The plans in the project's folder for them, the one last changed first.
fn stored(root: &Path) -> Vec<PlanFile> {
    let is_plan = |path: &PathBuf| {
        path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("md"))
            && !path.ends_with("README.md")
    };
    let mut paths: Vec<_> = entries(&root.join(FOLDER)).filter(is_plan).collect();
    paths.sort_by_cached_key(|path| Reverse(path.metadata().and_then(|found| found.modified()).ok()));
    paths.iter().filter_map(|path| PlanFile::new(root, real(path), read(path).ok()?).ok()).collect()
}

impl PlanFile {
    fn new(root: &Path, path: PathBuf, plan: Plan) -> Result<Self> {
        let name =
            path.strip_prefix(root).ok().context("the plan's folder is outside the repository")?.into();
        Ok(Self { path, name, plan })
    }

    /// A plan from outside the repository stands for its copy inside, which may not be there yet.
    pub async fn open(root: &Path, source: &Path) -> Result<Self> {
        let root = root.to_owned();
        let source = source.to_owned();
        let open = move || {
            let plan = read(&source)?;
            if real(&source).starts_with(&root) {
                return Self::new(&root, real(&source), plan);
            }
            let is_copy = |file: &Self| differ_only_in_ticks(&file.plan.text, &plan.text);
            if let Some(copy) = stored(&root).into_iter().find(is_copy) {
                return Ok(copy);
            }
            let stem = source.file_stem().unwrap_or_default().to_string_lossy();
            Self::new(&root, new_path(&root, plan.title.as_deref().unwrap_or(&stem)), plan)
        };
        spawn_blocking(open).await?
    }

    pub async fn obey_rules(&self, root: &Path, source: &Path, guards: &impl Guards) -> Result<()> {
        let unreadable = guards.unreadable(vec![source.into(), self.path.clone()]).await?;
        ensure!(unreadable.is_empty(), "a Read rule keeps {} from pi", self.name.display());
        obey_edit_rules(std::slice::from_ref(&self.path), root, "pi-bridge", guards).await
    }

    pub async fn write(&self, text: String) -> Result<()> {
        let path = self.path.clone();
        spawn_blocking(move || write(&path, &text)).await?
    }

    /// Takes in the text that a commit left. It is `expected`, unless a hook has laid it out anew.
    pub async fn reread(&mut self, expected: String) -> Result<()> {
        let path = self.path.clone();
        if spawn_blocking(move || std::fs::read(path)).await?.is_ok_and(|found| found == expected.as_bytes())
        {
            self.plan.text = expected;
            return Ok(());
        }
        let path = self.path.clone();
        let plan = spawn_blocking(move || read(&path)).await??;
        ensure!(plan.tasks.len() == self.plan.tasks.len(), "the commit's hooks changed the plan's tasks.");
        self.plan = plan;
        Ok(())
    }

    /// The file's name without its date.
    pub fn slug(&self) -> String {
        let stem = self.name.file_stem().unwrap_or_default().to_string_lossy();
        slug(&pattern!(r"^\d{4}-?\d\d-?\d\d").replace(&stem, ""))
    }

    pub fn has_task_without_boxes(&self) -> bool {
        self.plan.tasks.iter().any(|task| self.plan.is_ticked(task).is_none())
    }

    /// What a commit's message calls a task that has no box to tick. A rewritten task is another one.
    pub fn mark(&self, task: &Task) -> String {
        let letters: String = self.plan.text_of(task).chars().filter(|c| c.is_alphanumeric()).collect();
        stable_name(format!("{}\0{letters}", self.name.display()))
    }

    /// `marks` are those of the branch's commits.
    pub fn is_done(&self, task: &Task, marks: &HashSet<String>) -> bool {
        self.plan.is_ticked(task).unwrap_or_else(|| marks.contains(&self.mark(task)))
    }

    pub fn is_finished(&self, marks: &HashSet<String>) -> bool {
        self.plan.tasks.iter().all(|task| self.is_done(task, marks))
    }
}

/// The project's plans that have a task left, the one last changed first, from the current directory.
pub async fn unfinished(context: &Context) -> Result<Vec<String>> {
    let repository = Repository::open(context).await?;
    let root = repository.git.root.clone();
    let mut files = spawn_blocking(move || stored(&root)).await?;
    let marks = repository.marks(files.iter().any(PlanFile::has_task_without_boxes)).await?;
    files.retain(|file| !file.is_finished(&marks));
    Ok(files.iter().map(|file| spelled(&file.path, context)).collect())
}

pub async fn is_finished(source: &Path, context: &Context) -> Result<bool> {
    let repository = Repository::open(context).await?;
    let file = PlanFile::open(&repository.git.root, source).await?;
    Ok(file.is_finished(&repository.marks(file.has_task_without_boxes()).await?))
}

/// `path` as the user would type it.
pub fn spelled(path: &Path, context: &Context) -> String {
    path.strip_prefix(real(&context.cwd)).unwrap_or(path).to_string_lossy().into()
}
