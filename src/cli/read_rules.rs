//! The Read rules in Claude Code's settings, for the terminal, where no Claude Code applies them.

use crate::commands::doctor::ClaudeSettings;
use crate::run::context::Context;
use anyhow::{Context as _, Result};
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use std::path::{Path, PathBuf};

/// Each rule with the folder that its pattern starts from.
pub struct ReadRules(Vec<(PathBuf, Gitignore)>);

impl ReadRules {
    /// An ask rule counts as a deny: nobody is here to be asked.
    pub fn load(context: &Context) -> Result<Self> {
        let settings = ClaudeSettings::from_files(context);
        settings.ensure_readable().context("cannot tell which files Claude Code's settings deny")?;
        let mut rules = vec![];
        let lists =
            ["/permissions/deny", "/permissions/ask"].into_iter().flat_map(|list| settings.in_files(list));
        for (file, list) in lists {
            let written = list.as_array().into_iter().flatten().filter_map(|rule| rule.as_str());
            for pattern in written.filter_map(read_pattern) {
                for (start, pattern) in anchored(pattern, file, context) {
                    let mut builder = GitignoreBuilder::new("");
                    builder
                        .case_insensitive(true)?
                        .add_line(None, &pattern)
                        .with_context(|| format!("cannot read a Read rule in {}", file.display()))?;
                    rules.push((start.canonicalize().unwrap_or(start), builder.build()?));
                }
            }
        }
        Ok(Self(rules))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn deny(&self, path: &Path) -> bool {
        self.0.iter().any(|(start, rule)| {
            let inside = path.strip_prefix(start);
            inside.is_ok_and(|inside| rule.matched_path_or_any_parents(inside, path.is_dir()).is_ignore())
        })
    }
}

fn read_pattern(rule: &str) -> Option<&str> {
    match rule.trim().strip_prefix("Read")? {
        "" | "()" | "(*)" => Some("//**"),
        rest => Some(rest.strip_prefix('(')?.strip_suffix(')')?.trim()),
    }
}

/// The folders that a pattern may start from, each with the pattern in gitignore's spelling.
fn anchored(pattern: &str, file: &Path, context: &Context) -> Vec<(PathBuf, String)> {
    let from = |starts: &[&Path], pattern: &str| {
        starts.iter().map(|start| ((*start).into(), pattern.into())).collect()
    };
    if pattern.starts_with("//") {
        from(&[Path::new("/")], &pattern[1..])
    } else if pattern.starts_with("~/") {
        from(&[&context.environment.home()], &pattern[1..])
    } else if pattern.starts_with('/') {
        from(&[&context.project, file.parent().unwrap_or(file)], pattern)
    } else {
        // Claude Code may be started in either, and takes `vault/**` for a folder of that name at any depth.
        let pattern = pattern.trim_start_matches("./");
        from(&[&context.project, &context.cwd], pattern.strip_suffix("/**").unwrap_or(pattern))
    }
}
