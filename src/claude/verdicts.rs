//! Whether the hooks are to get auto mode's verdicts on pi's calls.

use super::protocol::{AgentKind, Judging, Opening};
use crate::run::settings::Settings;

pub fn judging(opening: &Opening, settings: &Settings) -> Judging {
    // The classifier shares Claude's limit.
    let now = jiff::Timestamp::now().as_millisecond();
    let is_limited =
        opening.takeover.as_ref().is_some_and(|held| held.is_automatic || held.limited_until > now);
    if is_limited || settings.auto_mode_verdicts == Some(false) {
        return Judging::Unwanted;
    }
    // Claude Code lets no plugin make a call as an in-process teammate or as a workflow's agent.
    if opening.is_shielded || matches!(opening.agent_kind, AgentKind::Teammate | AgentKind::Workflow) {
        return Judging::Impossible;
    }
    Judging::Wanted {
        harmless_command: "uname -m",
        sure_reasons: &["requires approval", "require approval", "can't be checked"],
    }
}
