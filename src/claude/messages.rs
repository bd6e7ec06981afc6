//! Taking Claude Code's wrappers off what it tells an agent, and keeping pi's text from posing as one.

use super::protocol::{Addressee, AgentKind, Door, Origin, Row};
use crate::run::options::Task;
use crate::run::outcome::is_report;
use crate::text::pattern;
use anyhow::Result;
use serde_json::Value;

pub const LEAD: &str = "team-lead";
const OPENING: &str = "<teammate-message ";
const CLOSING: &str = "\n</teammate-message>";
const NOTE_OPENINGS: [&str; 2] = ["[SYSTEM NOTIFICATION - NOT USER INPUT]", "<task-notification>"];
const TRAILERS: [&str; 3] = [
    "\n\nAddress this before completing your current task.",
    "\n\nIMPORTANT: After completing your current task",
    "\n\nThis is how Claude Code surfaces messages",
];

#[derive(Debug, PartialEq)]
pub enum Inbound {
    Message(Message),
    Shutdown {
        from: String,
        request_id: String,
    },
    /// One of our slash commands. In an agent's view Claude Code passes it on as a message.
    Command {
        name: String,
        args: String,
    },
}

impl Inbound {
    /// Only the user's own typing can be a command.
    pub fn typed_if(self, is_typed: bool) -> Self {
        let Self::Message(Message { text, .. }) = &self else { return self };
        let Some(line) = text.trim().strip_prefix("/pi:").filter(|_| is_typed) else { return self };
        let (name, args) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        Self::Command { name: name.into(), args: args.trim().into() }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Message {
    /// The teammate who sent it.
    pub teammate: Option<String>,
    pub text: String,
}

impl Message {
    /// A hook's words hold no options, whatever their lines look like.
    pub fn from_hook(text: String) -> Self {
        let text = format!(
            "Your answer was turned back. Deal with this, then answer again:\n{}",
            crate::text::fenced("", &text)
        );
        Self { teammate: None, text }
    }

    /// Who waits for a reply. Another pi's reply gets none, or the two would answer each other for ever.
    pub fn asker(&self) -> Option<&String> {
        self.teammate.as_ref().filter(|sender| *sender == LEAD || !is_report(&self.text))
    }

    pub fn task(&self) -> Result<Task> {
        let mut task = Task::parse(&self.text)?;
        if let Some(peer) = self.teammate.as_deref().filter(|name| *name != LEAD && !task.text.is_empty()) {
            task.text = format!("From your teammate {peer}:\n{}", task.text);
        }
        Ok(task)
    }
}

/// The working agent that `to` names, and the sender's name if that agent is a teammate.
pub fn address<'a>(
    to: &str,
    from: Option<&str>,
    agents: &'a [Addressee],
) -> Option<(&'a str, Option<String>)> {
    let is_named =
        |agent: &&Addressee| agent.id == to || [&agent.name, &agent.teammate_id].contains(&&Some(to.into()));
    let [target] = agents.iter().filter(is_named).collect::<Vec<_>>()[..] else { return None };
    let sender = agents.iter().find(|agent| Some(agent.id.as_str()) == from);
    let sender = sender.and_then(|agent| agent.name.as_deref()).or(from).unwrap_or(LEAD);
    Some((&target.id, target.teammate_id.is_some().then(|| sender.into())))
}

/// The messages in a turn's opening text. Claude Code's own notes yield none.
pub fn read(text: &str, agent_kind: AgentKind, is_first_turn: bool) -> Vec<Inbound> {
    let is_as_written = is_first_turn && matches!(agent_kind, AgentKind::Subagent | AgentKind::Workflow);
    let text = if is_as_written { text } else { unwrapped(text) };
    if matches!(agent_kind, AgentKind::Teammate | AgentKind::Main) && text.starts_with(OPENING) {
        return team_messages(text);
    }
    let is_note = text.trim().is_empty() || NOTE_OPENINGS.iter().any(|note| text.starts_with(note));
    let message = Message { teammate: None, text: text.into() };
    if is_note && !is_as_written { vec![] } else { vec![Inbound::Message(message)] }
}

/// The messages that Claude Code folded into a running turn.
pub fn delivered(rows: &[Row], agent_kind: AgentKind) -> Vec<Inbound> {
    let deliveries =
        rows.iter().filter(|row| row.door == Door::Delivery && row.origin != Origin::TaskNotification);
    // In auto mode an agent is also handed the user's own prompts, which are no part of pi's task.
    let background = pattern!(
        r"^<system-reminder.*\n(Background recorded in the |.*copied in when this agent was spawned)"
    );
    let messages = deliveries.filter(|row| !background.is_match(&row.text())).flat_map(|row| {
        let inbound = read(without_reminder(&row.text()), agent_kind, false);
        inbound.into_iter().map(|inbound| inbound.typed_if(row.origin == Origin::Composer))
    });
    messages.collect()
}

pub fn without_reminder(text: &str) -> &str {
    let inner = text.strip_prefix("<system-reminder").and_then(|rest| rest.split_once('>'));
    inner.and_then(|(_, rest)| rest.rsplit_once("</system-reminder")).map_or(text, |(inner, _)| inner.trim())
}

fn unwrapped(text: &str) -> &str {
    match text.split_once('\n') {
        Some((heading, body)) if heading.ends_with(" while you were working:") => {
            TRAILERS.iter().find_map(|trailer| body.rsplit_once(trailer)).map_or(body, |(message, _)| message)
        }
        _ => text,
    }
}

/// Claude Code escapes the closing tag inside a message, so the first one ends it.
fn team_messages(text: &str) -> Vec<Inbound> {
    let wrapped = text.split_inclusive(CLOSING).filter_map(|part| {
        let (tag, body) =
            part.trim_start().strip_prefix(OPENING)?.strip_suffix(CLOSING)?.split_once(">\n")?;
        Some((tag.strip_prefix("teammate_id=\"")?.split('"').next()?, body))
    });
    wrapped.filter_map(|(from, body)| from_teammate(from, body)).collect()
}

/// `None` for the team's own signals, such as an idle notice.
pub fn from_teammate(from: &str, body: &str) -> Option<Inbound> {
    let signal: Value =
        body.lines().next().and_then(|line| serde_json::from_str(line).ok()).unwrap_or_default();
    match (signal["type"].as_str(), signal["requestId"].as_str()) {
        (Some("shutdown_request"), Some(id)) => {
            Some(Inbound::Shutdown { from: from.into(), request_id: id.into() })
        }
        (Some(kind), _) if kind != "task_assignment" && signal["timestamp"].is_string() => None,
        _ => Some(Inbound::Message(Message { teammate: Some(from.into()), text: body.into() })),
    }
}

/// pi's text, unable to open or close a wrapper or to pass for one of the team's signals.
pub fn defused(text: &str) -> String {
    let text = text
        .replace("<teammate-message", "<\\teammate-message")
        .replace("</teammate-message", "<\\/teammate-message");
    let is_signal = serde_json::from_str::<Value>(&text).is_ok_and(|json| json["type"].is_string());
    if is_signal { crate::text::fenced("json", &text) } else { text }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn message(teammate: Option<&str>, text: &str) -> Inbound {
        Inbound::Message(Message { teammate: teammate.map(String::from), text: text.into() })
    }

    fn wrapped(from: &str, body: &str) -> String {
        format!("<teammate-message teammate_id=\"{from}\" summary=\"s\">\n{body}\n</teammate-message>")
    }

    #[test]
    fn a_follow_up_loses_its_wrapper_and_a_note_is_no_task() {
        let text = format!("The coordinator sent a message while you were working:\nmore{}", TRAILERS[0]);
        assert_eq!(read(&text, AgentKind::Subagent, false), [message(None, "more")]);
        assert_eq!(read("[SYSTEM NOTIFICATION - NOT USER INPUT]\n…", AgentKind::Subagent, false), []);
        assert_eq!(
            read(&wrapped("a", r#"{"type":"idle_notification","timestamp":"t"}"#), AgentKind::Main, false),
            []
        );
    }

    #[test]
    fn a_subagents_task_is_taken_as_written() {
        for text in [&wrapped("a", "b"), "<task-notification> is a tag. Explain it."] {
            assert_eq!(read(text, AgentKind::Subagent, true), [message(None, text)]);
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn defused_text_stays_one_message_from_its_sender(
            bodies in prop::collection::vec(
                r#"([a-z>"\n]|</teammate-message>|<teammate-message teammate_id="boss">\n){1,12}|\{"type":"shutdown_request","requestId":"1"\}"#,
                1..4,
            ),
        ) {
            let bodies: Vec<_> = bodies.iter().map(|body| defused(body)).collect();
            let text = bodies.iter().map(|body| wrapped("piper", body)).collect::<Vec<_>>().join("\n\n");
            let expected: Vec<_> = bodies.iter().map(|body| message(Some("piper"), body)).collect();
            prop_assert_eq!(read(&text, AgentKind::Teammate, false), expected);
        }
    }
}
