//! `grep`, `find` and `ls` as Grep and Glob or, for an agent that has Bash and so gets neither, as
//! commands that only read.
//!
//! None of those can search as pi does and leave out denied files before it cuts. So once the call
//! has been allowed and has run, our search becomes its result, and goes the rest of the way through
//! the user's hooks.

use super::Toolbox;
use crate::claude::calls::Call;
use crate::claude::host::Host;
use crate::claude::protocol::Replaced;
use crate::os::shell::quoted;
use crate::pi::operation::{Ruling, Search};
use crate::pi::search::{Query, Screen, Tool};
use anyhow::Result;
use regex_lite::{Captures, Regex};
use serde_json::{Value, json};
use std::path::PathBuf;
use std::sync::LazyLock;

/// Claude Code asks about a command with any of these in it, however they are quoted.
static UNSETTLING: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"\{\d*,\d*\}|\\?[$`'";,\n]|\\."#).expect("the pattern is valid"));

/// A search whose native call is out.
#[derive(Clone)]
pub struct Pending {
    query: Query,
    native: &'static str,
    input: Value,
}

impl Toolbox {
    pub(super) async fn search(&self, tool: Tool, arguments: Search) -> Result<Ruling> {
        let root = self.resolve(arguments.path.as_deref().unwrap_or("."));
        let query = Query { tool, root, arguments };
        let name = match tool {
            Tool::Grep => "grep",
            Tool::Find => "find",
            Tool::Ls => "ls",
        };
        let (native, input) = match self.native_searches.iter().any(|native| native == name) {
            true => as_tool(&query),
            false => {
                let description = format!("pi's {name}: {}", described(&query.arguments));
                ("Bash", json!({ "command": as_command(&query), "description": description }))
            }
        };
        let (mut call, result) = Call::new(native, input.clone(), &self.serves);
        call.is_followed = true;
        let id = call.id.clone();
        self.outstanding.searches.lock().insert(id.clone(), Pending { query, native, input });
        let output = self.send(call, result).await;
        self.outstanding.searches.lock().remove(&id);
        Ok(Ruling::text(output?.text))
    }
}

/// The command leaves out some of the arguments, and two searches must not look alike.
fn described(arguments: &Search) -> Value {
    let mut given = json!(arguments);
    if let Some(fields) = given.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    given
}

fn regex_of(arguments: &Search) -> String {
    let pattern = arguments.pattern.as_deref().unwrap_or_default();
    if arguments.literal == Some(true) { regex_lite::escape(pattern) } else { pattern.into() }
}

fn as_tool(query: &Query) -> (&'static str, Value) {
    let Query { tool, root, arguments } = query;
    if *tool != Tool::Grep {
        let pattern = arguments.pattern.as_deref().filter(|pattern| !pattern.is_empty());
        return ("Glob", json!({ "pattern": pattern.unwrap_or("./*"), "path": root }));
    }
    let mut input = json!({ "pattern": regex_of(arguments), "path": root, "output_mode": "content" });
    if arguments.ignore_case == Some(true) {
        input["-i"] = json!(true);
    }
    if let Some(glob) = arguments.glob.as_ref().filter(|glob| !glob.is_empty()) {
        input["glob"] = json!(glob);
    }
    input["-C"] = json!(arguments.context.unwrap_or_default() as usize);
    input["head_limit"] = json!(query.limit());
    ("Grep", input)
}

/// A regular expression that raises no question, and matches all that `pattern` does.
fn unasked(pattern: &str) -> String {
    let respell = |found: &Captures| match &found[0] {
        "$" => String::new(),
        repeats if repeats.starts_with('{') => "*".into(),
        other => match other.chars().next_back().filter(|last| "$`'\";,\n".contains(*last)) {
            Some(last) => format!("\\x{:02x}", u32::from(last)),
            None => other.into(),
        },
    };
    UNSETTLING.replace_all(pattern, respell).into()
}

fn as_command(Query { tool, root, arguments }: &Query) -> String {
    let root = quoted(&root.to_string_lossy());
    match tool {
        Tool::Grep => {
            let any_case = if arguments.ignore_case == Some(true) { " -i" } else { "" };
            format!("rg -n{any_case} -e {} -- {root}", quoted(&unasked(&regex_of(arguments))))
        }
        Tool::Find => {
            let name =
                arguments.pattern.as_deref().and_then(|glob| glob.rsplit('/').next()).unwrap_or_default();
            let is_plain = name.chars().all(|c| c.is_alphanumeric() || "*?._-".contains(c));
            format!("find {root} -name {}", quoted(if is_plain && !name.is_empty() { name } else { "*" }))
        }
        Tool::Ls => format!("ls -A {root}"),
    }
}

impl Pending {
    /// A call that a guard has rewritten is no longer this search, and keeps its own result.
    pub fn is(&self, tool: &str, allowed: &Value) -> bool {
        tool == self.native && *allowed == self.input
    }

    pub async fn result(&self, host: &Host) -> Replaced {
        let text = match self.query.run(&Guards { host, is_command: self.native == "Bash" }).await {
            Ok(text) => text,
            Err(error) => return Replaced::Error { message: format!("{error:#}") },
        };
        let lines: Vec<_> = text.split('\n').collect();
        let result = match self.native {
            "Grep" => {
                json!({ "mode": "content", "content": text, "numLines": lines.len(), "numFiles": 0, "filenames": [] })
            }
            "Glob" => {
                json!({ "filenames": lines, "numFiles": lines.len(), "truncated": false, "durationMs": 0 })
            }
            _ => json!({ "stdout": text, "stderr": "", "interrupted": false }),
        };
        Replaced::Result { result }
    }
}

struct Guards<'a> {
    host: &'a Host,
    /// A command sees only what the sandbox shows it.
    is_command: bool,
}

impl Screen for Guards<'_> {
    async fn hidden(&self, tool: Tool, paths: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
        let mut hidden = match self.is_command {
            true => self.host.hidden_by_sandbox(&paths).await?,
            false => vec![],
        };
        if tool != Tool::Grep {
            hidden.extend(self.host.unreadable(paths).await?);
            return Ok(hidden);
        }
        let vetted = self.host.vet(paths.iter().map(|path| (path.clone(), String::new())).collect()).await?;
        hidden.extend(paths.into_iter().zip(vetted).filter(|(_, text)| text.is_none()).map(|(path, _)| path));
        Ok(hidden)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(proptest::test_runner::Config { cases: 2000, ..crate::testing::seeded() })]

        #[test]
        fn a_respelled_pattern_still_matches(
            pattern in r#"\^?((a|b|,|'|"|\\\$|\\\\|\.|\[a,;\]|\(a\|b,\))(\{[0-2],[2-3]?\}|\*|\?)?){1,4}\$?"#,
            line in r#"[ab,'"$\\]{0,6}"#,
        ) {
            let respelled = unasked(&pattern);
            prop_assert!(!respelled.contains(['$', ',', '\'', '"', ';']), "{}", respelled);
            let matches = |pattern: &str| Regex::new(pattern).unwrap().is_match(&line);
            prop_assert!(!matches(&pattern) || matches(&respelled), "{}", respelled);
        }
    }
}
