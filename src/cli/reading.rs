//! What a read-only run may read in the terminal, and its reading tools there.

use super::read_rules::ReadRules;
use crate::engine::RunHandle;
use crate::os::secrets::is_secret;
use crate::pi::operation::{Operation, Ruling, Search};
use crate::pi::paths::{real, resolve};
use crate::pi::search::{Query, Screen, Tool};
use crate::run::context::Context;
use crate::run::roles::HISTORY_TOOL;
use crate::workflows::executor::{EditRule, Guards};
use crate::workflows::review::history;
use anyhow::{Context as _, Result, bail};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub struct Reach {
    folders: Vec<PathBuf>,
    rules: ReadRules,
}

impl Reach {
    pub fn new(context: &Context, added: &[PathBuf]) -> Result<Self> {
        let mut folders = vec![context.project.clone()];
        for folder in added {
            let spelled = context.cwd.join(context.environment.expand(&folder.to_string_lossy()));
            let found = spelled.canonicalize().ok().filter(|found| found.is_dir());
            folders.push(found.with_context(|| format!("--add-dir {} is not a folder", folder.display()))?);
        }
        // pi's prompt tells its model to read its skills there.
        let skills =
            [crate::pi::config::agent_dir(&context.environment), context.environment.expand("~/.agents")];
        folders.extend(skills.iter().filter_map(|folder| folder.join("skills").canonicalize().ok()));
        Ok(Self { folders, rules: ReadRules::load(context)? })
    }

    pub fn is_denied(&self, path: &Path) -> bool {
        !self.rules.is_empty() && self.is_denied_as(path, &real(path))
    }

    fn is_denied_as(&self, path: &Path, real: &Path) -> bool {
        self.rules.deny(path) || real != path && self.rules.deny(real)
    }

    /// Why the content of `path`, or with `tool` other than grep its name, is not for pi.
    fn objection(&self, path: &Path, tool: Tool) -> Option<&'static str> {
        let real = real(path);
        if self.is_denied_as(path, &real) {
            Some("a Read rule in Claude Code's settings denies it")
        } else if !self.folders.iter().any(|folder| real.starts_with(folder)) {
            Some("it is outside the project, and no --add-dir names its folder")
        } else if tool == Tool::Grep && !real.is_dir() && (is_secret(path) || is_secret(&real)) {
            Some("by its name it holds secrets")
        } else {
            None
        }
    }
}

impl Screen for Reach {
    async fn hidden(&self, tool: Tool, mut paths: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
        paths.retain(|path| self.objection(path, tool).is_some());
        Ok(paths)
    }
}

impl Guards for Arc<Reach> {
    async fn unreadable(&self, mut paths: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
        paths.retain(|path| self.is_denied(path));
        Ok(paths)
    }

    async fn vet(&self, files: Vec<(PathBuf, String)>) -> Result<Vec<Option<String>>> {
        Ok(files.into_iter().map(|(path, text)| (!self.is_denied(&path)).then_some(text)).collect())
    }

    /// In the terminal, `--write` and `apply` are the user's own say on what may change.
    async fn edit_rules(&self, paths: &[PathBuf]) -> Result<Vec<EditRule>> {
        Ok(vec![EditRule::None; paths.len()])
    }

    async fn confirm(&self, _question: String) -> bool {
        false
    }
}

/// One run's reading tools.
#[derive(Clone)]
pub struct Reader {
    pub reach: Arc<Reach>,
    pub context: Arc<Context>,
    pub cwd: PathBuf,
    pub run: RunHandle,
}

impl Reader {
    pub async fn serve(&self, operation: Operation) -> Result<Ruling> {
        match operation {
            // Resolved, and there: pi would try other spellings of a path that it cannot find.
            Operation::Read(read) => {
                let path = self.permit(&read.path, Tool::Grep)?;
                Ok(Ruling::Open {
                    path: path.canonicalize().with_context(|| format!("Cannot read {}", read.path))?,
                })
            }
            Operation::Grep(arguments) => self.search(Tool::Grep, arguments).await,
            Operation::Find(arguments) => self.search(Tool::Find, arguments).await,
            Operation::Ls(arguments) => self.search(Tool::Ls, arguments).await,
            Operation::Lent { name, input } if name == HISTORY_TOOL => {
                let question = history::Question::read(input)?;
                question.answer(&self.cwd, &self.context.environment, &self.reach).await.map(Ruling::text)
            }
            // Only a run with --write gets this far with any other.
            _ => Ok(Ruling::Proceed),
        }
    }

    /// pi finds instruction files above the project too. One inside it could be a link to anything.
    pub fn permits_instructions(&self, file: &Path) -> bool {
        if file.starts_with(&self.context.project) {
            self.permit(&file.to_string_lossy(), Tool::Grep).is_ok()
        } else {
            !self.reach.is_denied(file)
        }
    }

    fn permit(&self, spelled: &str, tool: Tool) -> Result<PathBuf> {
        let path = resolve(spelled, &self.cwd, &self.context.environment);
        let Some(objection) = self.reach.objection(&path, tool) else { return Ok(path) };
        self.run.note(format!("withheld from pi: {}, since {objection}", path.display()));
        bail!("{spelled} may not be read: {objection}.")
    }

    async fn search(&self, tool: Tool, arguments: Search) -> Result<Ruling> {
        let root = self.permit(arguments.path.as_deref().unwrap_or("."), tool)?;
        Query { tool, root, arguments }.run(&*self.reach).await.map(Ruling::text)
    }
}
