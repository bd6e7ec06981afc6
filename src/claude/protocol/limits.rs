//! Claude's limits, and pi in Claude's place.

use serde::{Deserialize, Serialize};

/// How the session stands.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct Standing {
    /// Those of a subscription.
    pub windows: Vec<Window>,
    /// An organization's rules about where data may go, such as `hipaa`.
    pub data_rules: Vec<String>,
    pub permission_mode: Option<String>,
    /// A person is at the prompt.
    pub is_interactive: bool,
    /// The session's own model is a `pi/…` one.
    pub is_on_pi: bool,
    /// The terminal's width.
    pub pane: Option<usize>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct Window {
    pub percent_used: f64,
    #[cfg_attr(test, ts(as = "Option<String>"))]
    pub resets_at: Option<jiff::Timestamp>,
}

/// A request of Claude's that has failed, after Claude Code's own retries.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct Failure {
    pub agent_kind: super::AgentKind,
    pub is_shielded: bool,
    /// Absent where Claude Code keeps it from plugins.
    pub error: Option<ApiError>,
    pub standing: Standing,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct ApiError {
    pub status: Option<u16>,
    pub message: String,
}

/// pi answers in Claude's place. The hooks keep this, with the session.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Takeover {
    /// As a step names it.
    pub model: String,
    /// A failure of Claude's began it, so Claude returns by itself.
    pub is_automatic: bool,
    /// When Claude's limit resets, in milliseconds; 0 if it is at none.
    pub limited_until: i64,
    /// For the status line.
    pub status: String,
    /// For Claude to read when it returns.
    pub handover: String,
}

/// What follows a [`Failure`].
#[derive(Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Relief {
    /// Without one, the turn fails as it would have.
    pub takeover: Option<Takeover>,
    /// For the user.
    pub notice: Option<String>,
}
