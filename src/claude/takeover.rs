//! Whether pi answers in Claude's place: because the user says so, or because Claude has reached a limit.

use super::host::Host;
use super::protocol::{AgentKind, Failure, Relief, Standing, Takeover, action};
use crate::engine::pool::Pool;
use crate::run::options::Thinking;
use crate::run::settings::{OnLimit, non_blank};
use crate::text::one_line;
use anyhow::{Result, ensure};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use std::sync::Arc;
use tokio::sync::Mutex;

/// Where no reset is in sight, a yes still stands for the agents that fail at about the same time.
const YES_LASTS: SignedDuration = SignedDuration::from_mins(1);
const HEADLESS: &str = "pi can carry on: run /pi:takeover in this conversation (claude --continue), or set the \
                        pi plugin's takeover setting to auto.";
const HEADLESS_UNDER_RULES: &str = "pi can carry on once you have said yes: open this conversation (claude --continue) and run /pi:takeover.";
const AUTO_MODE: &str = "Auto mode's classifier shares Claude's limit. Until that resets, you are asked about each \
                         command that no rule allows, and about changes outside the project. To be asked less, add \
                         allow rules in /permissions or turn on /sandbox.";

pub struct Takeovers {
    pool: Arc<Pool>,
    /// Locked while the user is being asked.
    memory: Mutex<Memory>,
}

#[derive(Default)]
struct Memory {
    /// Whether the user said yes, and until when a failure needs no new question.
    answer: Option<(bool, Timestamp)>,
    has_told_of_auto_mode: bool,
}

/// The model that would answer.
struct Successor {
    id: String,
    provider: String,
    thinking_suffix: String,
}

impl Successor {
    fn name(&self) -> String {
        format!("{}/{}", self.provider, self.id)
    }

    fn takeover(&self, is_automatic: bool, resets: Option<Timestamp>) -> Takeover {
        let name = self.name();
        let until = match resets {
            Some(at) if is_automatic => format!(" until {}", clock_time(at)),
            _ => String::new(),
        };
        Takeover {
            model: format!("pi/{name}{}", self.thinking_suffix),
            is_automatic,
            limited_until: resets.map_or(0, Timestamp::as_millisecond),
            status: format!("{name} is answering for Claude{until} · /pi:handback"),
            handover: format!(
                "Claude answers again. Since pi took over, the replies and tool calls above were made by pi, on {name}."
            ),
        }
    }

    async fn is_accepted(&self, why: &str, standing: &Standing, host: &Host) -> bool {
        let Self { id, provider, .. } = self;
        let question = format!(
            "{why}Let pi carry on with {id}? That sends this conversation to {provider}.{}",
            rules_warning(standing)
        );
        host.is_allowed_to_send(question).await
    }
}

/// Empty where no rule is named.
pub fn rules_warning(standing: &Standing) -> String {
    match standing.data_rules.join(", ") {
        rules if rules.is_empty() => rules,
        rules => format!(" Your organization has data rules: {rules}."),
    }
}

fn clock_time(at: Timestamp) -> String {
    let is_soon = at.duration_since(Timestamp::now()) < SignedDuration::from_hours(20);
    TimeZone::system().to_datetime(at).strftime(if is_soon { "%H:%M" } else { "%a %H:%M" }).to_string()
}

/// When the last of the full windows resets.
fn reset_time(standing: &Standing) -> Option<Timestamp> {
    let full = standing.windows.iter().filter(|window| window.percent_used >= 100.0);
    full.filter_map(|window| window.resets_at).filter(|at| *at > Timestamp::now()).max()
}

/// In words, if it is a limit that Claude failed for.
fn limit_in(failure: &Failure) -> Option<String> {
    let usage_limit = reset_time(&failure.standing)
        .map(|at| format!("Claude has reached its usage limit, which resets at {}.", clock_time(at)));
    let Some(error) = &failure.error else { return usage_limit };
    match error.status {
        Some(429) => usage_limit.or_else(|| Some("Claude is rate limited.".into())),
        Some(529) => Some("Claude is overloaded.".into()),
        // In the middle of a stream an error has no status.
        None if error.message.to_lowercase().contains("overloaded") => Some("Claude is overloaded.".into()),
        _ => None,
    }
}

impl Memory {
    fn auto_mode_notice(&mut self, standing: &Standing) -> Option<&'static str> {
        let is_news = standing.permission_mode.as_deref() == Some("auto") && !self.has_told_of_auto_mode;
        self.has_told_of_auto_mode |= is_news;
        is_news.then_some(AUTO_MODE)
    }
}

impl Takeovers {
    pub fn new(pool: Arc<Pool>) -> Self {
        Self { pool, memory: Mutex::default() }
    }

    async fn successor(&self, asked: Option<String>, host: &Host) -> Result<Successor> {
        let settings = &host.context.settings;
        let asked =
            asked.or_else(|| non_blank(&settings.takeover_model)).or_else(|| non_blank(&settings.model));
        let catalog = self.pool.catalog(&host.launch(&host.context.cwd)).await?;
        let model = catalog.choose(asked.as_deref())?;
        let asked = asked.unwrap_or_default();
        let thinking_suffix = asked[Thinking::split_off(&asked).0.len()..].into();
        Ok(Successor { id: model.id.clone(), provider: model.provider.clone(), thinking_suffix })
    }

    pub async fn after(&self, failure: &Failure, host: &Host) -> Relief {
        let setting = host.context.settings.on_limit();
        let can_stand_in = match failure.agent_kind {
            AgentKind::Main => true,
            // Its prompt and tools are hidden from a shielded plugin.
            AgentKind::Subagent => !failure.is_shielded,
            AgentKind::Teammate | AgentKind::Workflow => false,
        };
        let Some(limit) = limit_in(failure).filter(|_| can_stand_in && setting != OnLimit::Off) else {
            return Relief::default();
        };
        let must_ask = setting == OnLimit::Ask || !failure.standing.data_rules.is_empty();
        if must_ask && !failure.standing.is_interactive {
            let notice = if failure.standing.data_rules.is_empty() { HEADLESS } else { HEADLESS_UNDER_RULES };
            return Relief { takeover: None, notice: Some(notice.into()) };
        }
        self.relieve(&limit, must_ask, failure, host).await.unwrap_or_else(|error| {
            let notice = format!("pi cannot carry on for Claude: {}", one_line(&format!("{error:#}"), 400));
            Relief { takeover: None, notice: Some(notice) }
        })
    }

    async fn relieve(&self, limit: &str, must_ask: bool, failure: &Failure, host: &Host) -> Result<Relief> {
        let standing = &failure.standing;
        let resets = reset_time(standing);
        let failed_at = Timestamp::now();
        let mut memory = self.memory.lock().await;
        let successor = self.successor(None, host).await?;
        if must_ask && memory.answer.is_none_or(|(_, until)| until < failed_at) {
            let is_yes = successor.is_accepted(&format!("{limit} "), standing, host).await;
            let until =
                if is_yes { resets.unwrap_or(Timestamp::now() + YES_LASTS) } else { Timestamp::now() };
            memory.answer = Some((is_yes, until));
        }
        if must_ask && memory.answer.is_some_and(|(is_yes, _)| !is_yes) {
            return Ok(Relief::default());
        }
        let what = if failure.agent_kind == AgentKind::Main {
            "pi carries on"
        } else {
            "pi finishes an agent's task"
        };
        let mut notice = vec![format!("{limit} {what} with {}.", successor.name())];
        notice.extend(memory.auto_mode_notice(standing).map(String::from));
        Ok(Relief { takeover: Some(successor.takeover(true, resets)), notice: Some(notice.join("\n")) })
    }

    /// `/pi:takeover`. Returns the model's name, and what to tell the user.
    pub async fn begin(&self, model: Option<String>, host: &Host) -> Result<(String, String)> {
        let standing = host.act(action::Stand {}).await?;
        ensure!(
            !standing.is_on_pi,
            "this session runs on pi already. A pi-model: line in a prompt changes its model"
        );
        let successor = self.successor(model, host).await?;
        let is_allowed = standing.data_rules.is_empty() || successor.is_accepted("", &standing, host).await;
        ensure!(is_allowed, "Claude still answers, since nobody said yes.{}", rules_warning(&standing));
        let resets = reset_time(&standing);
        host.act(action::Hold { takeover: Some(successor.takeover(false, resets)) }).await?;
        let name = successor.name();
        let mut lines = vec![format!(
            "{name} answers from your next prompt on, and sees this conversation. /pi:handback returns it to Claude."
        )];
        if resets.is_some() {
            lines.extend(self.memory.lock().await.auto_mode_notice(&standing).map(String::from));
        }
        Ok((name, lines.join("\n")))
    }

    /// `/pi:handback`. Claude reads the output too.
    pub async fn end(&self, host: &Host) -> Result<String> {
        self.memory.lock().await.answer = None;
        if let Some(ended) = host.act(action::Hold { takeover: None }).await? {
            return Ok(ended.handover);
        }
        let is_on_pi = host.act(action::Stand {}).await?.is_on_pi;
        ensure!(!is_on_pi, "this session's own model is pi. Pick one of Claude's with /model");
        Ok("Claude is answering already.".into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{Value, json};

    #[test]
    fn only_a_limit_or_an_overload_counts() {
        let window = |used: u8, hours: i64| json!([{ "percentUsed": used, "resetsAt": Timestamp::now() + SignedDuration::from_hours(hours) }]);
        let status = |status: u16| json!({ "status": status, "message": "overloaded" });
        for (error, windows, words) in [
            (status(429), window(100, 1), Some("usage limit")),
            (Value::Null, window(100, 1), Some("usage limit")),
            (status(429), window(99, 1), Some("rate limited")),
            (status(529), json!([]), Some("overloaded")),
            (json!({ "message": "{\"type\":\"overloaded_error\"}" }), json!([]), Some("overloaded")),
            (json!({ "message": "Connection error." }), window(100, 1), None),
            (status(400), window(100, 1), None),
            (status(401), json!([]), None),
            (status(500), json!([]), None),
            (Value::Null, window(100, -1), None),
        ] {
            let standing =
                json!({ "windows": windows, "dataRules": [], "isInteractive": true, "isOnPi": false });
            let failure =
                json!({ "agentKind": "main", "isShielded": false, "error": error, "standing": standing });
            match (limit_in(&serde_json::from_value(failure.clone()).unwrap()), words) {
                (Some(limit), Some(words)) => assert!(limit.contains(words), "{limit}"),
                (limit, words) => assert_eq!(limit.as_deref(), words, "{failure}"),
            }
        }
    }
}
