//! An agent's brief and default options: from our roles, or from the request that Claude Code
//! would have sent for any other agent.

use super::host::Host;
use super::messages::without_reminder;
use super::protocol::{AgentKind, Attachment, Block, Door, Opening, Row, action, texts};
use super::tools::{FOREIGN_TOOL, MESSAGE_TOOL, STRUCTURED_OUTPUT};
use crate::records::conversation::Conversation;
use crate::run::brief::LentTool;
use crate::run::brief::{Brief, Loan};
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
    let role = match opening.agent_type.as_deref() {
        None if opening.agent_kind == AgentKind::Main => Some(Role::Worker),
        // A fork has Claude Code's own prompt.
        Some("fork") => Some(Role::Worker),
        agent_type => agent_type.and_then(Role::of_agent_type),
    };
    let mut brief = match role {
        Some(role) if opening.agent_kind != AgentKind::Workflow => role.brief(),
        _ if opening.is_shielded => bail!(
            "your organization's settings hide this agent's prompt and tools from plugins, so it cannot run on pi. \
             pi:pi and the roles can, outside a workflow."
        ),
        _ => {
            let request =
                host.act(action::Capture {}).await.context("cannot read this agent's definition")?;
            from_request(&crate::pi::decoder::parse_json(&request)?, role)?
        }
    };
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

/// The model in a step's `pi/<name>`, unless that leaves the choice to the settings.
pub fn model_named(step_model: &str) -> Option<String> {
    step_model.strip_prefix("pi/").and_then(non_blank).filter(|model| !model.eq_ignore_ascii_case("default"))
}

fn from_request(request: &Value, role: Option<Role>) -> Result<Brief> {
    let tools = request["tools"].as_array().map(Vec::as_slice).unwrap_or_default();
    let has = |name: &str| tools.iter().any(|tool| tool["name"] == name);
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
    brief.withholds_foreign = !has(FOREIGN_TOOL) && !has("ToolSearch");
    brief.lent = tools.iter().filter_map(loan).collect();
    if has(STRUCTURED_OUTPUT) {
        brief.add_section(
            "result",
            "Deliver your result by calling the StructuredOutput tool once, as your last act.",
        );
    }
    if role.is_none() {
        let system = &request["system"];
        let system = match system.as_str() {
            Some(text) => text.into(),
            None => texts(&Vec::<Block>::deserialize(system).unwrap_or_default()),
        };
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

fn loan(tool: &Value) -> Option<Loan> {
    let name = tool["name"].as_str()?;
    let is_read_only = ["WebFetch", "WebSearch", STRUCTURED_OUTPUT].contains(&name);
    let is_mcp = name.starts_with("mcp__") && !name.starts_with("mcp__pi__");
    let (description, schema) =
        (tool["description"].as_str().unwrap_or_default().into(), tool["input_schema"].clone());
    (is_read_only || is_mcp)
        .then(|| Loan { tool: LentTool { name: name.into(), description, schema }, is_read_only })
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
