//! Slash commands, by name.

use super::crew::AgentCrew;
use crate::commands::{Output, runs, usage};
use crate::text::{fenced, printable};
use anyhow::{Result, anyhow};

pub async fn run(name: &str, args: &str, crew: &AgentCrew) -> Output {
    let output =
        dispatch(name, args, crew).await.unwrap_or_else(|error| match error.downcast::<clap::Error>() {
            Ok(usage) => Output::text(fenced("", &usage.to_string())).exiting(usage.exit_code() as u8),
            Err(error) => Output::text(format!("{error:#}")).exiting(1),
        });
    Output { text: printable(&output.text), ..output }
}

async fn dispatch(name: &str, args: &str, crew: &AgentCrew) -> Result<Output> {
    let (project, words) = (&crew.host.context.project, args.split_whitespace());
    let until_interrupted = async |work| {
        tokio::select! {
            output = work => output,
            () = crew.host.gone() => Err(anyhow!("interrupted")),
        }
    };
    match name {
        "status" => until_interrupted(parse::<runs::Status>(name, words)?.run(project)).await,
        "result" => parse::<runs::Stored>(name, words)?.run(&crew.host.context).await,
        "cancel" => parse::<runs::One>(name, words)?.cancel(project).await,
        "usage" => parse::<usage::Args>(name, words)?.run(project),
        "apply" => parse::<crate::race::apply::Args>(name, words)?.run(crew).await,
        "setup" => crate::doctor::setup(parse(name, words)?, crew).await,
        _ => super::opinions::run(name, args, crew).await,
    }
}

/// A slash command's arguments, by the same rules as the terminal's.
pub fn parse<T: clap::Args>(
    name: &str,
    words: impl IntoIterator<Item = impl Into<std::ffi::OsString> + Clone>,
) -> Result<T> {
    let command = clap::Command::new("pi").bin_name(format!("/pi:{name}")).no_binary_name(true);
    Ok(T::from_arg_matches(&T::augment_args(command).try_get_matches_from(words)?)?)
}
