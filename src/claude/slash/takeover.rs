//! `/pi:takeover` and `/pi:handback`.

use super::line::{parse, split, unquoted};
use crate::claude::executor::AgentExecutor;
use crate::commands::{Format, Output};
use crate::run::settings::non_blank;
use anyhow::Result;
use serde_json::json;

#[derive(clap::Args)]
struct Takeover {
    /// The same as naming the model after the command [default: the takeover_model setting]
    #[arg(long, short, value_name = "NAME")]
    model: Option<String>,
    #[command(flatten)]
    format: Format,
}

pub async fn take_over(name: &str, line: &str, executor: &AgentExecutor) -> Result<Output> {
    let (Takeover { model, format }, text) = split(name, line)?;
    let asked = model.or_else(|| non_blank(&unquoted(text)));
    let (model, text) = executor.session.takeovers.begin(asked, &executor.host).await?;
    format.choose(&json!({ "answering": "pi", "model": model }), || text)
}

pub async fn hand_back(name: &str, line: &str, executor: &AgentExecutor) -> Result<Output> {
    let format: Format = parse(name, line.split_whitespace())?;
    let text = executor.session.takeovers.end(&executor.host).await?;
    format.choose(&json!({ "answering": "claude" }), || text)
}
