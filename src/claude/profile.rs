//! An agent's brief and default options: from our roles, or from the request that Claude Code
//! would have sent for any other agent.

use super::host::Host;
use super::listings;
use super::messages::without_reminder;
use super::protocol::{AgentKind, Attachment, Block, Door, Lendable, Opening, Row, action, texts};
use super::tools::abilities::{SEARCH_TOOL, SKILL_TOOL, lend, loans_of};
use super::tools::{FOREIGN_TOOL, MESSAGE_TOOL, STRUCTURED_OUTPUT};
use crate::records::conversation::Conversation;
use crate::run::brief::{Brief, LentTool, Loan};
use crate::run::options::Options;
use crate::run::roles::Role;
use crate::run::settings::non_blank;
use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

/// How the lines open that Claude Code may put first. Settings decide which of them are there.
const PREAMBLE: [&str; 3] =
    ["x-anthropic-billing-header:", "You are Claude Code, Anthropic's", "You are a Claude agent, built on"];
/// Claude Code's own words that stand before an agent file's body, and after it.
const BEFORE_BODY: &str = "# Custom Agent Instructions\n";
const AFTER_BODY: [&str; 3] = [
    "\n\nMessages from the agent that launched you",
    "\n\nNotes:\n- Agent threads",
    "\n\n# Agent Teammate Communication",
];

/// The conversation of an agent's first turn.
pub async fn begin(key: &str, opening: &Opening, host: &Host) -> Result<Conversation> {
    let settings = &host.context.settings;
    let needs_stand_in = opening.is_shielded && opening.agent_kind != AgentKind::Workflow;
    let built_in = opening.agent_type.as_deref().filter(|_| needs_stand_in).and_then(nearest_role);
    let role = match opening.agent_type.as_deref() {
        None if opening.agent_kind == AgentKind::Main => Some(Role::Worker),
        // A fork has Claude Code's own prompt.
        Some("fork") => Some(Role::Worker),
        agent_type => agent_type.and_then(Role::of_agent_type).or(built_in),
    };
    let mut brief = match role {
        // Built-in agents have Bash, and so no Grep or Glob.
        Some(role) if built_in.is_some() => Brief { added: vec![], ..role.brief() },
        Some(role) if opening.agent_kind != AgentKind::Workflow => role.brief(),
        _ if opening.is_shielded => bail!(
            "your organization's settings hide this agent's prompt and tools from plugins, so it cannot run on pi. \
             pi:pi and the roles can, outside a workflow."
        ),
        _ => {
            let request =
                host.act(action::Capture {}).await.context("cannot read this agent's definition")?;
            let request = crate::pi::decoder::parse_json(&request)?;
            let mut brief = from_request(&request, role)?;
            lend_as_requested(&mut brief, &request);
            brief
        }
    };
    refresh(&mut brief, opening);
    brief.host_instructs = true;
    let mut options = settings.defaults()?;
    options.update(role.map(|role| role.options(settings)).unwrap_or_default());
    let model = model_named(&opening.model);
    // The main loop always has an effort, which says nothing of what the user wants of pi.
    let effort =
        opening.effort.as_deref().filter(|_| opening.agent_kind != AgentKind::Main || role.is_none());
    options.update(Options {
        model,
        thinking: effort.and_then(|level| level.parse().ok()),
        read_only: false,
    });
    Ok(Conversation::new(key.into(), host.context.cwd.clone(), options, brief))
}

/// What does the work of a built-in agent whose own prompt is hidden from plugins.
fn nearest_role(agent_type: &str) -> Option<Role> {
    match agent_type {
        "Explore" => Some(Role::Scout),
        "Plan" => Some(Role::Planner),
        "general-purpose" => Some(Role::Worker),
        _ => None,
    }
}

/// The model in a step's `pi/<name>`, unless that leaves the choice to the settings.
pub fn model_named(step_model: &str) -> Option<String> {
    step_model.strip_prefix("pi/").and_then(non_blank).filter(|model| !model.eq_ignore_ascii_case("default"))
}

/// Sets what can change with each turn. A pi in the main loop gets the user's skills and, through a search,
/// the web and MCP tools.
pub fn refresh(brief: &mut Brief, opening: &Opening) {
    brief.stands_in = opening.stands_in();
    if let Some(abilities) = &opening.abilities {
        lend(abilities, brief);
    }
}

/// The same for an agent, as far as its own request has them.
fn lend_as_requested(brief: &mut Brief, request: &Value) {
    let mut tools = if has_tool(request, SEARCH_TOOL) { listings::deferred_tools(request) } else { vec![] };
    tools.extend(has_tool(request, SKILL_TOOL).then(|| SKILL_TOOL.into()));
    lend(&Lendable { tools, skills: listings::skills(request) }, brief);
}

fn has_tool(request: &Value, name: &str) -> bool {
    request["tools"].as_array().is_some_and(|tools| tools.iter().any(|tool| tool["name"] == name))
}

fn text_of(content: &Value) -> String {
    match content.as_str() {
        Some(text) => text.into(),
        None => texts(&Vec::<Block>::deserialize(content).unwrap_or_default()),
    }
}

fn from_request(request: &Value, role: Option<Role>) -> Result<Brief> {
    let has = |name: &str| has_tool(request, name);
    let mut brief = role.map(Role::brief).unwrap_or_default();
    let natives = [("read", "Read"), ("bash", "Bash"), ("edit", "Edit"), ("write", "Write")];
    brief.withheld =
        natives.into_iter().filter(|(_, native)| !has(native)).map(|(tool, _)| tool.into()).collect();
    brief.added.clear();
    for (tool, native) in [("grep", "Grep"), ("find", "Glob"), ("ls", "Glob")] {
        if has(native) {
            brief.added.push(tool.into());
        } else if !has("Bash") {
            brief.withheld.push(tool.into());
        }
    }
    // Behind ToolSearch a tool goes unlisted; Claude Code still refuses one that the agent lacks.
    brief.withholds_foreign = !has(FOREIGN_TOOL) && !has(SEARCH_TOOL);
    brief.lent = loans_of(&request["tools"]);
    if has(STRUCTURED_OUTPUT) {
        brief.add_section(
            "result",
            "Deliver your result by calling the StructuredOutput tool once, as your last act.",
        );
    }
    if role.is_none() {
        let system = text_of(&request["system"]);
        let body = body_of(&system);
        ensure!(!body.is_empty(), "cannot find this agent's instructions. Its file needs a body.");
        brief.add_section("agent", body);
    }
    Ok(brief)
}

fn body_of(system: &str) -> &str {
    let is_preamble = |line: &&str| PREAMBLE.iter().any(|opening| line.starts_with(opening));
    let preamble: usize = system.split_inclusive('\n').take(2).take_while(is_preamble).map(str::len).sum();
    let system = &system[preamble..];
    let body = system.split_once(BEFORE_BODY).map_or(system, |(_, body)| body);
    AFTER_BODY.iter().fold(body, |body, words| body.rsplit_once(words).map_or(body, |(body, _)| body)).trim()
}

/// Adds the instructions and preloaded skills that Claude Code gave the agent.
pub fn absorb(brief: &mut Brief, rows: &[Row]) {
    for row in rows {
        if row.name == Some(Attachment::Instructions) {
            brief.add_section(Brief::INSTRUCTIONS, without_reminder(&row.text()));
        } else if row.door == Door::Note && row.text().contains("<skill-format>") {
            brief.add_section("preloaded_skills", texts(&row.content[1..]).trim());
        }
    }
}

pub fn is_in_team(brief: &Brief) -> bool {
    brief.loan(MESSAGE_TOOL).is_some()
}

pub fn join_team(brief: &mut Brief) {
    if is_in_team(brief) {
        return;
    }
    let description = "Send a message to a member of your team while you work. Your final answer reaches whoever \
        gave you the task by itself, so do not send it with this tool.";
    let schema = json!({
        "type": "object",
        "properties": {
            "to": { "type": "string", "description": "A teammate's name, or \"team-lead\"" },
            "message": { "type": "string" },
        },
        "required": ["to", "message"],
    });
    let tool = LentTool { name: MESSAGE_TOOL.into(), description: description.into(), schema };
    brief.lent.push(Loan { tool, is_read_only: true });
}
