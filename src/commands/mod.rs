//! Commands that a slash command and its terminal twin share: their arguments and their text.

pub mod apply;
pub mod doctor;
mod listing;
pub mod logs;
pub mod models;
pub mod out_file;
pub mod plan;
pub mod review;
pub mod runs;
pub mod table;
pub mod usage;

use crate::run::options::Thinking;
use anyhow::Result;
use serde::Serialize;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "CommandOutput"))]
pub struct Output {
    pub text: String,
    pub exit_code: u8,
}

#[derive(Clone, Copy, clap::Args)]
pub struct Format {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    /// The width of the pane that will draw the output as Markdown.
    #[arg(long, hide = true)]
    pub pane: Option<usize>,
}

#[derive(Clone, Copy, clap::Args)]
pub struct Effort {
    /// How hard the model thinks
    #[arg(long = "effort", visible_alias = "thinking", value_name = "LEVEL", ignore_case = true)]
    pub thinking: Option<Thinking>,
}

impl Format {
    /// `value` for `--json`, and otherwise `text`.
    pub fn choose(self, value: &impl Serialize, text: impl FnOnce() -> String) -> Result<Output> {
        if self.json { Output::json(value) } else { Ok(Output::text(text())) }
    }
}

impl Output {
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), exit_code: 0 }
    }

    pub fn json(value: &impl Serialize) -> Result<Self> {
        Ok(Self::text(serde_json::to_string_pretty(value)?))
    }

    pub fn exiting(self, exit_code: u8) -> Self {
        Self { exit_code, ..self }
    }
}
