//! `--out-file`: the whole report goes to a file, and the caller gets a summary.

use super::Output;
use crate::run::context::Context;
use anyhow::{Context as _, Result, ensure};
use std::path::PathBuf;

#[derive(Clone, Default, clap::Args)]
pub struct OutFile {
    /// Write the whole report to this file and print only a summary
    #[arg(long, value_name = "PATH")]
    out_file: Option<String>,
}

impl OutFile {
    fn path(&self, context: &Context) -> Option<PathBuf> {
        self.out_file.as_ref().map(|path| context.cwd.join(context.environment.expand(path.trim())))
    }

    /// Refuses a path that cannot work, before any model has been paid.
    pub fn prepare(&self, context: &Context) -> Result<()> {
        let Some(path) = self.path(context) else { return Ok(()) };
        ensure!(!path.is_dir(), "--out-file needs a file, and {} is a folder", path.display());
        let created = path.parent().map_or(Ok(()), std::fs::create_dir_all);
        created.with_context(|| format!("cannot write {}", path.display()))
    }

    pub async fn deliver(&self, whole: Output, summary: &str, context: &Context) -> Result<Output> {
        let Some(path) = self.path(context) else { return Ok(whole) };
        let (shown, content) = (path.display().to_string(), format!("{}\n", whole.text));
        Ok(match tokio::task::spawn_blocking(move || std::fs::write(path, content)).await? {
            Ok(()) => Output { text: format!("{summary}\n\nThe whole report is in {shown}"), ..whole },
            Err(error) => Output::text(format!("{}\n\nCannot write {shown}: {error}", whole.text)).exiting(1),
        })
    }
}
