//! A review's arguments, in Claude Code and in the terminal.

use super::Effort;
use super::out_file::OutFile;
use crate::run::settings::non_blank;
use crate::text::comma_list;
use crate::workflows::executor::Executor;
use crate::workflows::review::{Report, Review, Stance, Target};
use anyhow::{Result, bail, ensure};
use std::collections::HashSet;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Scope {
    WorkingTree,
    Branch,
    Auto,
}

#[derive(clap::Args)]
#[group(id = "review")]
pub struct Args {
    /// Review the commits since the branch left REF, not the working tree
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// `branch` compares with the default branch; `auto` does so when the working tree is clean
    #[arg(long, ignore_case = true, conflicts_with = "incremental")]
    scope: Option<Scope>,
    /// Review only the commits since this branch's last complete review
    #[arg(long)]
    incremental: bool,
    /// The reviewing model [env: PI_PLUGIN_REVIEW_MODEL, PI_PLUGIN_ADVERSARIAL_REVIEW_MODEL]
    #[arg(long, short, value_name = "NAME")]
    model: Option<String>,
    /// A panel of models, whose findings are merged
    #[arg(long, value_name = "A,B", conflicts_with = "model")]
    models: Option<String>,
    #[command(flatten)]
    effort: Effort,
    /// Divide the diff among N runs
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..))]
    shards: u16,
    /// Have a pi agent check each finding against the code, and fix the true ones
    #[arg(long)]
    pub fix: bool,
    #[command(flatten)]
    pub out_file: OutFile,
}

/// The models that `flag` lists, each once. None without the flag.
pub fn panel(flag: &str, list: Option<&str>) -> Result<Vec<String>> {
    let Some(list) = list else { return Ok(vec![]) };
    let mut models = comma_list(list);
    ensure!(!models.is_empty(), "{flag} names no model");
    let mut seen = HashSet::new();
    models.retain(|model| seen.insert(model.to_lowercase()));
    Ok(models)
}

impl Args {
    fn target(&self) -> Result<Target> {
        let base = self.base.as_deref().map(|base| base.trim().to_owned());
        Ok(match (base, self.scope) {
            (base, _) if self.incremental => Target::Incremental(base),
            (Some(_), Some(Scope::WorkingTree)) => {
                bail!("--base reviews commits, so it cannot go with --scope working-tree")
            }
            (base @ Some(_), _) | (base, Some(Scope::Branch)) => Target::Branch(base),
            (None, Some(Scope::Auto)) => Target::Either,
            (None, _) => Target::WorkingTree,
        })
    }

    pub async fn report(&self, stance: Stance, focus: &str, executor: &impl Executor) -> Result<Report> {
        let mut models = panel("--models", self.models.as_deref())?;
        models.extend(self.model.as_deref().and_then(non_blank));
        let review = Review {
            target: self.target()?,
            stance,
            focus: focus.trim().into(),
            models,
            thinking: self.effort.thinking,
            shards: self.shards.into(),
            fixes: self.fix,
        };
        self.out_file.prepare(executor.context())?;
        review.run(executor).await
    }
}
