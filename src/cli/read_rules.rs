//! The Read rules in Claude Code's settings, for the terminal, where no Claude Code applies them.

use crate::commands::doctor::ClaudeSettings;
use crate::pi::paths::real;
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
                for (start, pattern) in anchored(pattern, file, context).into_iter().flat_map(through_links) {
                    let mut builder = GitignoreBuilder::new("");
                    builder
                        .case_insensitive(true)?
                        .add_line(None, &pattern)
                        .with_context(|| format!("cannot read a Read rule in {}", file.display()))?;
                    rules.push((start, builder.build()?));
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
            let Ok(inside) = path.strip_prefix(start) else { return false };
            let matches = |is_dir| rule.matched_path_or_any_parents(inside, is_dir).is_ignore();
            // The disk is asked only where the answer depends on it.
            matches(true) && (matches(false) || path.is_dir())
        })
    }
}

fn read_pattern(rule: &str) -> Option<&str> {
    match rule.trim().strip_prefix("Read")? {
        "" | "()" | "(*)" => Some("//**"),
        rest => Some(rest.strip_prefix('(')?.strip_suffix(')')?.trim()),
    }
}

/// The rule as written, and from where its plain folders lead: on macOS, `/tmp` is `/private/tmp`.
fn through_links((start, pattern): (PathBuf, String)) -> Vec<(PathBuf, String)> {
    let start = real(&start);
    let mut rules = vec![(start.clone(), pattern.clone())];
    let plain = pattern.split(['*', '?', '[', '{', '\\']).next().unwrap_or_default();
    if let Some((folders, _)) = plain.strip_prefix('/').and_then(|plain| plain.rsplit_once('/')) {
        let rest = &pattern[1 + folders.len()..];
        rules.push((real(&start.join(folders)), if rest == "/" { "/**" } else { rest }.into()));
    }
    rules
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::os::environment::Environment;

    fn denying(rules: &[String], home: &Path) -> ReadRules {
        let settings = serde_json::json!({ "permissions": { "deny": rules } });
        std::fs::create_dir_all(home.join(".claude")).unwrap();
        std::fs::write(home.join(".claude/settings.json"), settings.to_string()).unwrap();
        let environment = Environment([("HOME".into(), home.to_string_lossy().into())].into());
        let context =
            Context { cwd: home.into(), project: home.into(), settings: Default::default(), environment };
        ReadRules::load(&context).unwrap()
    }

    #[test]
    fn a_rule_that_leads_through_a_link_holds_for_the_real_path() {
        let dir = tempfile::tempdir().unwrap();
        let home = real(dir.path());
        std::fs::create_dir_all(home.join("private/tmp")).unwrap();
        std::os::unix::fs::symlink("private/tmp", home.join("tmp")).unwrap();
        let rules =
            ["vault/**", "keys/", "*.pem", "token"].map(|end| format!("Read(/{}/tmp/{end})", home.display()));

        let rules = denying(&rules, &home);

        let is_denied = |name: &str| rules.deny(&home.join("private/tmp").join(name));
        assert_eq!(["vault/a/b", "keys/a", "a.pem", "token"].map(is_denied), [true; 4]);
        assert_eq!(["vaults/a", "sub/a.pem", "token.md"].map(is_denied), [false; 3]);
    }

    #[test]
    fn a_rule_for_folders_passes_over_a_file_of_that_name() {
        let dir = tempfile::tempdir().unwrap();
        let home = real(dir.path());
        std::fs::create_dir_all(home.join("one/keys")).unwrap();
        std::fs::write(home.join("keys"), "").unwrap();

        let rules = denying(&["Read(keys/)".into()], &home);

        assert_eq!(
            ["one/keys", "one/keys/a", "keys"].map(|name| rules.deny(&home.join(name))),
            [true, true, false]
        );
    }
}
