use super::crew::AgentCrew;
use crate::commands::Output;

pub async fn run(name: &str, _args: &str, _crew: &AgentCrew) -> anyhow::Result<Output> {
    anyhow::bail!("pi-bridge has no command {name}")
}
