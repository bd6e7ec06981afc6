//! Getting a finished run's report to whoever waits for it, once and whole.

use super::calls::{Awaiting, Call, Calls};
use super::host::Host;
use super::messages::{LEAD, defused};
use super::protocol::{AgentKind, Door, Opening, Origin, Out, Report, Row, StopReason, action, tool_results};
use super::response::Response;
use super::tools::message_input;
use crate::engine::Finished;
use crate::run::outcome::{Ending, FAILURE_PREFIX, is_report};
use serde_json::{Value, json};

const HANDBACK: &str = "SubagentHandback";

/// In auto mode Claude Code tells a subagent to end on this tool, and nudges one that did not.
pub fn is_demanded(rows: &[Row]) -> bool {
    rows.iter().any(|row| {
        row.door == Door::Note && row.origin == Origin::Engine && row.text().contains("SubagentHandback({")
    })
}

/// Why a Stop, SubagentStop or TeammateIdle hook will not let the agent end. It comes as a note or,
/// in auto mode, as the hand-back tool's result.
pub fn objection(rows: &[Row]) -> Option<String> {
    let is_feedback =
        |text: &String| text.lines().next().is_some_and(|line| line.ends_with(" hook feedback:"));
    let notes = rows.iter().filter(|row| row.door == Door::Note).map(Row::text).filter(is_feedback);
    let refusals = tool_results(rows).filter_map(|result| {
        let result: Value = serde_json::from_str(&result.text()).ok()?;
        let message = result["message"].as_str()?;
        let feedback = &message[message.find("Stop hook feedback:")?..];
        Some(
            feedback
                .rsplit_once("Address the hook's output")
                .map_or(feedback, |(own, _)| own)
                .trim()
                .to_owned(),
        )
    });
    notes.chain(refusals).reduce(|all, one| format!("{all}\n\n{one}"))
}

/// A workflow gets the error alone. Any other parent gets the report beside it.
pub fn failure(text: String, agent_kind: AgentKind) -> Report {
    let error = match agent_kind {
        AgentKind::Workflow => &text,
        _ => text.lines().next().unwrap_or_default(),
    };
    Report { error: Some(error.into()), text }
}

/// Claude Code can be set to run our agents on one of its own models, whose answer must not pass for pi's.
pub fn vouched(text: String) -> String {
    if is_report(&text) {
        return text;
    }
    format!(
        "{FAILURE_PREFIX} Claude Code ran this agent on another model, so its answer was discarded. Run /pi:setup."
    )
}

pub struct Handback {
    report: String,
    ending: Ending,
    /// Teammates who have not been sent the report yet.
    unsent: Vec<String>,
    sending: Vec<(String, Awaiting)>,
    reached: Vec<String>,
    has_missed_one: bool,
    has_used_tool: bool,
}

impl Handback {
    pub fn new(finished: &Finished, teammates: Vec<String>) -> Self {
        let report = if teammates.is_empty() { finished.report() } else { defused(&finished.report()) };
        Self { ending: finished.outcome.ending.clone(), unsent: teammates, ..Self::remark(&report) }
    }

    /// For a turn in which pi had nothing to do.
    pub fn remark(text: &str) -> Self {
        Self {
            report: text.into(),
            ending: Ending::Answered,
            unsent: vec![],
            sending: vec![],
            reached: vec![],
            has_missed_one: false,
            has_used_tool: false,
        }
    }

    /// For a report that a slash command has taken. In auto mode the hand-back tool would cost a
    /// request to Claude's classifier, for a message that nobody reads.
    pub fn of_taken(finished: &Finished) -> Self {
        Self { has_used_tool: true, ..Self::new(finished, vec![]) }
    }

    /// Takes the next step of the way. `None` when the step has ended without a stop chunk.
    pub async fn advance(
        &mut self,
        key: &str,
        opening: &Opening,
        needs_tool: bool,
        calls: &mut Calls,
        response: &mut Response<'_>,
        host: &Host,
    ) -> Option<StopReason> {
        let is_stopped =
            matches!(self.ending, Ending::Cancelled { .. }) && opening.agent_kind == AgentKind::Subagent;
        // Stopping an agent in the foreground would tell its parent of an interruption, and nothing of the report.
        let is_marked = self.ending != Ending::Answered && !(is_stopped && opening.is_foreground);
        if is_marked && matches!(opening.agent_kind, AgentKind::Subagent | AgentKind::Workflow) {
            let report = self.report.clone();
            if is_stopped {
                host.send(Out::Stopped { report: report.clone() }).await;
                if host.act(action::StopTask { id: key.into() }).await.is_ok() || host.is_gone() {
                    return None;
                }
            }
            // Marking an agent failed takes a request, which a shielded plugin could not keep from being sent.
            if !opening.is_shielded {
                host.send(Out::Failed { report: failure(report, opening.agent_kind) }).await;
                return None;
            }
        }
        let has_failed = matches!(self.ending, Ending::Failed { .. });
        // A script learns of the failure from Claude Code's exit code.
        if has_failed && opening.agent_kind == AgentKind::Main && !opening.is_interactive {
            host.send(Out::Failed { report: failure(self.report.clone(), AgentKind::Main) }).await;
            return None;
        }
        if needs_tool
            && opening.agent_kind == AgentKind::Subagent
            && !std::mem::replace(&mut self.has_used_tool, true)
        {
            calls.add(Call::new(HANDBACK, json!({ "message": self.report }), "").0);
            return Some(StopReason::ToolUse);
        }
        for (teammate, mut sent) in std::mem::take(&mut self.sending) {
            let has_arrived = matches!(sent.try_recv(), Ok(Ok(output)) if output.record["success"] != false);
            self.account(teammate, has_arrived);
        }
        if !self.unsent.is_empty() {
            response.conclude(&self.report).await;
        }
        for teammate in std::mem::take(&mut self.unsent) {
            // A pane's SendMessage call is refused in auto mode; in the lead's process, a hook's send is credited to the lead.
            if opening.agent_kind == AgentKind::Main {
                let sent = host.act(action::Send { to: teammate.clone(), text: self.report.clone() }).await;
                self.account(teammate, sent.is_ok());
            } else if teammate == LEAD && !host.allows("SendMessage", message_input(LEAD, "reply")).await {
                // Auto mode would ask the user about every reply. The idle notice needs no call.
                host.send(Out::ForLead {
                    from: opening.label.clone().unwrap_or_default(),
                    report: self.report.clone(),
                })
                .await;
                self.account(teammate, true);
            } else {
                let (call, sent) = Call::new("SendMessage", message_input(&teammate, &self.report), "");
                calls.add(call);
                self.sending.push((teammate, sent));
            }
        }
        if !self.sending.is_empty() {
            return Some(StopReason::ToolUse);
        }
        // A teammate's last text goes to the lead in an idle notice, which must not repeat the reply.
        if self.reached.is_empty() || self.has_missed_one {
            response.conclude(&self.report).await;
        } else {
            response.paragraph(format!("[pi's reply went to {}]", self.reached.join(", "))).await;
        }
        Some(StopReason::EndTurn)
    }

    fn account(&mut self, teammate: String, has_arrived: bool) {
        self.has_missed_one |= !has_arrived;
        self.reached.extend(has_arrived.then_some(teammate));
    }
}
