//! `apply`: taking a candidate's patch into the user's files.

use super::copies::{Copies, Results, stores};
use super::patch::{git_apply, touched};
use crate::os::git::Git;
use crate::records::store::{RunDir, Store};
use crate::run::context::Context;
use crate::text::{counted, fenced};
use crate::workflows::executor::{Executor, obey_edit_rules};
use anyhow::{Context as _, Result, bail, ensure};
use serde::Serialize;
use std::path::{Path, PathBuf};

const MOST_LINES: usize = 400;

/// What `apply` did.
#[derive(Serialize)]
pub struct Applied {
    race: String,
    candidate: usize,
    patch: PathBuf,
    /// Empty if the user's files had the patch already.
    changed: Vec<String>,
    #[serde(skip)]
    pub text: String,
}

#[derive(clap::Args)]
#[group(id = "apply")]
pub struct Args {
    /// The candidate's number in the report [default: the winner]
    #[arg(value_name = "N", value_parser = number)]
    candidate: Option<usize>,
    /// The race's id or its first characters, as `status` lists it [default: this project's latest race]
    #[arg(long, value_name = "ID")]
    run: Option<String>,
}

fn number(text: &str) -> Result<usize, String> {
    let number = text.trim().trim_start_matches('#').parse().ok();
    number.filter(|number| *number > 0).ok_or_else(|| "expected a candidate's number, such as 1".into())
}

impl Args {
    pub async fn run(self, executor: &impl Executor) -> Result<Applied> {
        let (id, race) = self.find(executor.context())?;
        let results = race.results.with_context(|| {
            format!("race {id} has no results yet. `status {id} --wait` waits for it, and `result {id}` shows them")
        })?;
        let (number, patch) = self.choose(&results, &id)?;
        let name = format!("#{number} of race {id}");
        let git = Git::open(&executor.context().cwd, &executor.context().environment).await?;
        ensure!(git.root == race.repository, "race {id} is of {}. Apply it there", race.repository.display());
        let content = std::fs::read(patch).with_context(|| format!("cannot read {}", patch.display()))?;
        let diff = shown(&String::from_utf8_lossy(&content), patch);
        let applied = |changed, text| Applied {
            race: id.clone(),
            candidate: number,
            patch: patch.into(),
            changed,
            text,
        };
        if let Err(conflict) = git_apply(&git, patch, &["--check"]).await {
            if git_apply(&git, patch, &["--check", "--reverse"]).await.is_ok() {
                return Ok(applied(vec![], format!("Your files already have {name}. Nothing was changed.")));
            }
            let causes = conflict.to_string().trim_start_matches("git: ").replace("error: ", "");
            bail!(
                "{name} conflicts with your files as they are now. Nothing was changed.\n{}\n{diff}",
                fenced("", &causes)
            );
        }
        let paths = touched(&git, patch).await?;
        obey_edit_rules(&paths, &git.root, &name, &executor.guards()?).await?;
        git_apply(&git, patch, &[]).await?;
        let text =
            format!("{diff}\n\nApplied {name} to {}. Nothing is staged.", counted(paths.len(), "file"));
        Ok(applied(paths.iter().map(|path| path.to_string_lossy().into()).collect(), text))
    }

    fn find(&self, context: &Context) -> Result<(String, Copies)> {
        let store = Store::open()?;
        let stores = stores()?;
        // One that was refused before any model began has nothing to offer.
        let has_patches = |dir: &RunDir| match Copies::load(&stores.join(dir.id())) {
            Ok(race) => race.is_some_and(|race| !race.was_refused()),
            Err(_) => true,
        };
        let dir = match &self.run {
            Some(id) => store.whole_of(store.find(Some(id), &context.project)?),
            None => {
                let latest = store.list(Some(&context.project)).into_iter().find(has_patches);
                latest.context("this project has no race with patches")?
            }
        };
        let id = dir.id();
        let record = dir.record()?;
        // 0.1.0 stored no results.
        let may_have_results = |race: &Copies| race.results.is_some() || record.ending.is_none();
        let Some(race) = Copies::load(&stores.join(id))?.filter(may_have_results) else {
            ensure!(record.is_summary(), "run {id} is no race");
            bail!("run {id} has no patches that `apply` knows of. `result {id}` shows its report");
        };
        Ok((id.into(), race))
    }

    fn choose<'a>(&self, results: &'a Results, id: &str) -> Result<(usize, &'a Path)> {
        ensure!(results.patches.iter().any(Option::is_some), "nobody in race {id} changed a file");
        let number = self.candidate.or(results.winner).with_context(|| {
            format!("race {id} has no winner. Name a candidate by its number, which `result {id}` shows")
        })?;
        let count = counted(results.patches.len(), "candidate");
        let patch = results.patches.get(number - 1).with_context(|| format!("race {id} has only {count}"))?;
        Ok((number, patch.as_deref().with_context(|| format!("#{number} of race {id} has no patch"))?))
    }
}

/// The patch without the content of binary files.
fn shown(patch: &str, file: &Path) -> String {
    let mut is_binary = false;
    let is_readable = |line: &&str| {
        let was_binary = is_binary && !line.starts_with("diff --git ");
        is_binary = was_binary || *line == "GIT binary patch";
        !was_binary && !line.starts_with("index ")
    };
    let lines: Vec<_> = patch.lines().filter(is_readable).collect();
    let (first, rest) = lines.split_at(lines.len().min(MOST_LINES));
    let diff = fenced("diff", &first.join("\n"));
    match rest.len() {
        0 => diff,
        count => format!("{diff}\n{} in {}", counted(count, "more line"), file.display()),
    }
}
