//! How a run ended, and the words that tell it.

use super::usage::{Ledger, Usage};
use crate::text::thousands;
use serde::{Deserialize, Serialize};
use std::path::Path;

pub const FAILURE_PREFIX: &str = "pi failed:";
pub const STOP_PREFIX: &str = "pi stopped:";
pub const SEND_AGAIN: &str = "pi has not seen the task: send it again, whole.";
pub const CUT: &str = "the answer was cut at the model's output limit; a follow-up can ask for the rest";
const SIGNATURE_PREFIX: &str = "— answered by pi,";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum Ending {
    Answered,
    /// `cause` ends with the next step.
    Failed {
        cause: String,
    },
    /// A person or the host asked for it.
    Cancelled {
        cause: String,
    },
}

impl Ending {
    pub fn cause(&self) -> Option<&str> {
        match self {
            Self::Answered => None,
            Self::Failed { cause } | Self::Cancelled { cause } => Some(cause),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    pub ending: Ending,
    /// The answer, or what there was of it.
    pub text: String,
    /// The model that replied last, from pi's events.
    pub model: Option<String>,
    pub usage: Ledger,
    /// What the reader must know besides: a fallback, a cut answer.
    pub notes: Vec<String>,
}

impl Outcome {
    /// A run that could not begin.
    pub fn refused(error: &anyhow::Error) -> Self {
        let ending = Ending::Failed { cause: format!("{error:#}") };
        Self { ending, text: String::new(), model: None, usage: Ledger::new(), notes: vec![] }
    }

    /// Why there is no answer.
    pub fn cause(&self) -> Option<&str> {
        self.ending.cause()
    }

    pub fn is_cut(&self) -> bool {
        self.notes.iter().any(|note| note == CUT)
    }

    /// The line that stands in for an answer.
    pub fn headline(&self) -> Option<String> {
        match &self.ending {
            Ending::Answered => None,
            Ending::Failed { cause } => Some(format!("{FAILURE_PREFIX} {cause}")),
            Ending::Cancelled { cause } => {
                let usage = Usage::total(self.usage.values());
                let spent = format!("It used {} tokens, cost {}.", thousands(usage.tokens()), usage.cost());
                Some(format!("{STOP_PREFIX} {cause} {spent} A follow-up resumes the conversation."))
            }
        }
    }

    /// The lines that follow the text.
    pub fn footer(&self, log: Option<&Path>) -> String {
        let mut lines: Vec<_> = self.notes.iter().map(|note| format!("[{note}]")).collect();
        let usage = Usage::total(self.usage.values());
        match self.ending {
            Ending::Answered => {
                let model = self.model.as_deref().unwrap_or_default();
                lines.extend([usage.line(), signature(model)]);
            }
            Ending::Failed { .. } => {
                if usage != Usage::default() {
                    lines.push(usage.line());
                }
                if let Some(log) = log {
                    lines.push(format!("Log: {}", log.display()));
                }
            }
            Ending::Cancelled { .. } => {}
        }
        lines.join("\n")
    }

    /// Everything that the caller is told.
    pub fn report(&self, log: Option<&Path>) -> String {
        let body = match self.headline() {
            None => self.text.clone(),
            Some(headline) if self.text.trim().is_empty() => headline,
            Some(headline) => format!("{headline}\n\nPartial answer:\n{}", self.text),
        };
        format!("{body}\n\n{}", self.footer(log)).trim_end().into()
    }
}

/// The last line of an answer.
pub fn signature(model: &str) -> String {
    format!("{SIGNATURE_PREFIX} {model}")
}

/// The answer in a signed report.
pub fn signed_answer(report: &str) -> Option<&str> {
    let (answer, footer) = report.trim_end().rsplit_once("\n\n").unwrap_or(("", report));
    footer.lines().last()?.starts_with(SIGNATURE_PREFIX).then_some(answer)
}

/// Whether `text` is a report, as [`Outcome::report`] words one.
pub fn is_report(text: &str) -> bool {
    text.starts_with(FAILURE_PREFIX)
        || text.starts_with(STOP_PREFIX)
        || text.lines().last().is_some_and(|last| last.starts_with(SIGNATURE_PREFIX))
}
