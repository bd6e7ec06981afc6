//! `apply`: a race's patch, into the user's files.

use super::{Format, Output};
use crate::workflows::executor::Executor;
use crate::workflows::race::apply;
use anyhow::Result;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    choice: apply::Args,
    #[command(flatten)]
    format: Format,
}

impl Args {
    pub async fn run(self, executor: &impl Executor) -> Result<Output> {
        let applied = self.choice.run(executor).await?;
        self.format.choose(&applied, || applied.text.clone())
    }
}
