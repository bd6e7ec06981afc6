//! The user's skills, and the web and MCP tools that pi loads when it needs them. A request carries
//! only their names.

use super::{Errand, STOPPED, STRUCTURED_OUTPUT, Toolbox};
use crate::claude::protocol::{AgentKind, Lendable, action};
use crate::pi::decoder::parse_json;
use crate::pi::operation::Ruling;
use crate::run::brief::{Brief, LentTool, Loan};
use crate::text::one_line;
use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

pub const SKILL_TOOL: &str = "Skill";
pub const SEARCH_TOOL: &str = "ToolSearch";
const READING: [&str; 6] =
    ["WebFetch", "WebSearch", "LSP", "ListMcpResourcesTool", "ReadMcpResourceTool", STRUCTURED_OUTPUT];
/// The characters that all skills' descriptions share, and the least and the most that one gets.
const DESCRIPTIONS: usize = 1200;
const DESCRIPTION: (usize, usize) = (50, 250);
const MOST_MATCHES: usize = 5;

/// Tools that were loaded earlier stay.
pub fn lend(lendable: &Lendable, brief: &mut Brief) {
    brief.lent.retain(|loan| ![SKILL_TOOL, SEARCH_TOOL].contains(&loan.tool.name.as_str()));
    brief.lent.extend(skill_tool(lendable));
    brief.lent.extend(search_tool(lendable));
}

fn skill_tool(Lendable { tools, skills }: &Lendable) -> Option<Loan> {
    tools.iter().find(|tool| *tool == SKILL_TOOL)?;
    let width = DESCRIPTIONS.checked_div(skills.len())?.clamp(DESCRIPTION.0, DESCRIPTION.1);
    let mut description =
        "Load a skill's instructions. When one of these fits the task, load it first.".to_owned();
    for (name, purpose) in skills {
        description += &format!("\n- {name}: {}", one_line(purpose, width));
    }
    let properties = json!({ "skill": { "type": "string" }, "args": { "type": "string" } });
    let schema = json!({ "type": "object", "properties": properties, "required": ["skill"] });
    // A skill can run commands as it loads.
    Some(Loan { tool: LentTool { name: SKILL_TOOL.into(), description, schema }, is_read_only: false })
}

fn search_tool(Lendable { tools, .. }: &Lendable) -> Option<Loan> {
    let names: Vec<_> = tools.iter().map(String::as_str).filter(|name| is_lendable(name)).collect();
    names.first()?;
    let description = format!(
        "Load more tools, by keywords or as \"select:Name1,Name2\". These can be called only once \
             they are loaded: {}",
        names.join(", ")
    );
    let schema =
        json!({ "type": "object", "properties": { "query": { "type": "string" } }, "required": ["query"] });
    Some(Loan { tool: LentTool { name: SEARCH_TOOL.into(), description, schema }, is_read_only: true })
}

fn is_lendable(name: &str) -> bool {
    READING.contains(&name) || name.starts_with("mcp__") && !name.starts_with("mcp__pi__")
}

fn loan(tool: &Value) -> Option<Loan> {
    let name = tool["name"].as_str().filter(|name| is_lendable(name))?;
    let description = tool["description"].as_str().unwrap_or_default().into();
    let tool = LentTool { name: name.into(), description, schema: tool["input_schema"].clone() };
    Some(Loan { tool, is_read_only: READING.contains(&name) })
}

/// The loans that `query` names or, failing that, those that have the most of its words.
fn matching(query: &str, loans: Vec<Loan>) -> Vec<Loan> {
    let query = query.to_lowercase();
    let words: Vec<_> = query.split([' ', ',', ':', '+']).filter(|word| !word.is_empty()).collect();
    let (named, others): (Vec<_>, Vec<_>) =
        loans.into_iter().partition(|loan| words.contains(&loan.tool.name.to_lowercase().as_str()));
    if !named.is_empty() || query.starts_with("select:") {
        return named;
    }
    let score = |Loan { tool, .. }: &Loan| {
        let hits = |text: &str| words.iter().filter(|word| text.to_lowercase().contains(**word)).count();
        2 * hits(&tool.name) + hits(&tool.description)
    };
    let mut found: Vec<_> = others.into_iter().filter(|loan| score(loan) > 0).collect();
    found.sort_by_cached_key(|loan| std::cmp::Reverse(score(loan)));
    found.truncate(MOST_MATCHES);
    found
}

impl Toolbox {
    pub(super) async fn load_tools(&self, input: &Value) -> Result<Ruling> {
        let query = input["query"].as_str().unwrap_or_default().trim();
        let found = if self.agent_kind == AgentKind::Main {
            let tools = self.with_host(|host| async move { host.act(action::Definitions {}).await }).await?;
            matching(query, loans_of(&tools))
        } else {
            self.search_as_agent(query).await?
        };
        ensure!(
            !found.is_empty(),
            "No tool matches. {SEARCH_TOOL}'s description names those that there are."
        );
        let names: Vec<_> = found.iter().map(|loan| loan.offered().name).collect();
        self.errands.send(Errand::Lend(found)).ok().context(STOPPED)?;
        Ok(Ruling::text(format!("Loaded: {}.", names.join(", "))))
    }

    /// Claude Code's search gives names. The schemas are in the request that it would send next.
    async fn search_as_agent(&self, query: &str) -> Result<Vec<Loan>> {
        let searched = self.call(SEARCH_TOOL, json!({ "query": query })).await?;
        let request = self.with_host(|host| async move { host.act(action::Capture {}).await }).await?;
        let request: Value = parse_json(&request)?;
        let matches = searched.record["matches"].as_array().cloned().unwrap_or_default();
        let mut loans = loans_of(&request["tools"]);
        loans.retain(|loan| matches.iter().any(|name| *name == loan.tool.name));
        Ok(loans)
    }
}

/// The tools of a request to Claude that pi can use.
pub fn loans_of(tools: &Value) -> Vec<Loan> {
    tools.as_array().into_iter().flatten().filter_map(loan).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_query_finds_tools_by_name_or_by_words() {
        let tools = json!([
            { "name": "Bash", "description": "Runs a note" },
            { "name": "mcp__notes__wipe", "description": "Removes every note" },
            { "name": "mcp__notes__add", "description": "Adds a note" },
            { "name": "WebFetch", "description": "Fetches a page to select from" },
        ]);
        for (query, names) in [
            ("select: webfetch, mcp__notes__add", &["mcp__notes__add", "WebFetch"][..]),
            ("add note", &["mcp__notes__add", "mcp__notes__wipe"]),
            ("select:Bash", &[]),
            ("", &[]),
        ] {
            let found = matching(query, loans_of(&tools));
            assert_eq!(Vec::from_iter(found.iter().map(|loan| &loan.tool.name)), names, "{query}");
        }
    }

    #[test]
    fn many_long_skills_stay_short_in_a_request() {
        let skills = (0..40).map(|number| (format!("skill{number}"), "long ".repeat(300))).collect();
        let mut brief = Brief::default();
        lend(&Lendable { tools: vec![SKILL_TOOL.into()], skills }, &mut brief);
        let [Loan { tool, .. }] = &brief.lent[..] else { panic!("{:?}", brief.lent) };
        assert!(tool.description.contains("skill39: long") && tool.description.len() < 3000);
    }
}
