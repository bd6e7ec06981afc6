//! `/pi:help`, read from the commands' own files.

use crate::commands::table::escaped;
use crate::commands::{Format, Output};
use crate::os::environment::Environment;
use crate::os::storage::entries;
use anyhow::{Context, Result};
use serde::Serialize;
use std::path::Path;

const OPENING: &str = "To delegate, just say so: \"have pi use kimi and fix the tests\".";
const CLOSING: &str = "Each command takes --help. The settings are in /config.";

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    format: Format,
}

#[derive(Serialize)]
struct Command {
    name: String,
    description: String,
}

fn read(file: &Path) -> Option<Command> {
    let text = std::fs::read_to_string(file).ok()?;
    let description = text.lines().find_map(|line| line.strip_prefix("description:"))?;
    Some(Command {
        name: format!("/pi:{}", file.file_stem()?.to_str()?),
        description: description.trim().trim_matches('"').into(),
    })
}

pub fn run(args: Args, environment: &Environment) -> Result<Output> {
    let plugin = environment.get("CLAUDE_PLUGIN_ROOT").context("cannot find the plugin's folder")?;
    let mut commands: Vec<_> =
        entries(&Path::new(plugin).join("commands")).filter_map(|file| read(&file)).collect();
    commands.sort_by(|one, other| one.name.cmp(&other.name));
    args.format.choose(&commands, || {
        let item =
            |Command { name, description }: &Command| format!("- `{name}`: {}\n", escaped(description));
        format!("{OPENING}\n\n{}\n{CLOSING}", commands.iter().map(item).collect::<String>())
    })
}
