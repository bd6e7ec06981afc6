//! The reviewer's `git_history` tool. It takes no options of git's, and withholds what a diff would.

use super::withheld::withhold;
use super::{coverage, diff};
use crate::os::environment::Environment;
use crate::os::git::Git;
use crate::os::secrets::is_secret;
use crate::workflows::executor::Guards;
use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Value;
use std::path::{Path, PathBuf};

/// As much as pi's own tools show.
const MOST_BYTES: usize = 50 << 10;

#[derive(Deserialize)]
pub struct Question {
    command: Command,
    revision: Option<String>,
    path: Option<String>,
    line_start: Option<u32>,
    line_end: Option<u32>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Command {
    Log,
    Blame,
    Show,
}

impl Question {
    pub fn read(input: Value) -> Result<Self> {
        serde_json::from_value(input).context("The arguments are not valid")
    }

    /// The shell command that a rule about this would name.
    pub fn as_command(&self) -> &'static str {
        match self.command {
            Command::Log => "git log",
            Command::Blame => "git blame",
            Command::Show => "git show",
        }
    }

    pub async fn answer(
        &self,
        cwd: &Path,
        environment: &Environment,
        guards: &impl Guards,
    ) -> Result<String> {
        let git = Git::open(cwd, environment).await?.with_variable("GIT_LITERAL_PATHSPECS", "1");
        let revision = self.revision.as_deref().and_then(crate::run::settings::non_blank);
        let name = revision.as_deref().unwrap_or("HEAD");
        let commit = git.commit(name).await.with_context(|| format!("No commit is named \"{name}\"."))?;
        let full = crate::pi::paths::resolve(self.path.as_deref().unwrap_or("."), &git.root, environment);
        let path = full.strip_prefix(&git.root).ok().context("That path is outside the repository.")?;
        let text = match self.command {
            Command::Log => log(&git, &["-50", "--format=%h %as %an: %s", &commit], path, guards).await?,
            Command::Blame => self.blame(&git, revision.is_some().then_some(&commit), path, guards).await?,
            Command::Show => show(&git, &commit, path, guards).await?,
        };
        if text.len() <= MOST_BYTES {
            return Ok(text);
        }
        let start = &text[..text.floor_char_boundary(MOST_BYTES)];
        Ok(format!("{start}\n[Cut. Ask for one path, or for fewer lines.]"))
    }

    async fn blame(
        &self,
        git: &Git,
        commit: Option<&str>,
        path: &Path,
        guards: &impl Guards,
    ) -> Result<String> {
        ensure!(path != Path::new(""), "blame needs a path.");
        ensure!(!is_secret(path), "{} may not be read: by its name it holds secrets.", path.display());
        let end = self.line_end.map(|line| line.to_string()).unwrap_or_default();
        let lines = format!("-L{},{end}", self.line_start.unwrap_or(1).max(1));
        let name = path.to_string_lossy();
        let args =
            [&["blame", "--no-textconv", "--date=short", &lines], commit.as_slice(), &["--", &name]].concat();
        vetted(git.root.join(path), git.line(&args).await?, guards).await
    }
}

async fn vetted(file: PathBuf, text: String, guards: &impl Guards) -> Result<String> {
    let refusal = format!("A rule or a hook keeps {} from being read.", file.display());
    guards.vet(vec![(file, text)]).await?.pop().flatten().context(refusal)
}

async fn log(git: &Git, args: &[&str], path: &Path, guards: &impl Guards) -> Result<String> {
    let name = path.to_string_lossy();
    let only = Some(name.as_ref()).filter(|name| !name.is_empty());
    let plain = ["log", "--no-show-signature", "--no-color"];
    let text = git.line(&[&plain[..], args, &["--"], only.as_slice()].concat()).await?;
    // The user's hooks see messages as the content of git's own log.
    vetted(git.root.join(".git/logs/HEAD"), text, guards).await
}

async fn show(git: &Git, commit: &str, path: &Path, guards: &impl Guards) -> Result<String> {
    let message = log(git, &["-1", "--format=medium", commit], Path::new(""), guards).await?;
    let parent = git.parent_of(commit).await?;
    let mut files = diff::between(git, &[&parent, commit]).await?;
    files.retain(|file| file.path.starts_with(path) && !is_secret(&file.path) && !is_secret(&file.old_path));
    coverage::shorten(&mut files);
    let caveats = withhold(&mut files, git, guards).await?.caveats().join("\n");
    let diff: String = files.into_iter().map(|file| file.text).collect();
    Ok(format!("{message}\n\n{diff}{caveats}"))
}
