#[derive(clap::Args)]
pub struct TerminalArgs {}

impl TerminalArgs {
    pub async fn run(self, _crew: &impl crate::crew::Crew) -> anyhow::Result<crate::commands::Output> {
        anyhow::bail!("not built yet")
    }
}

#[derive(clap::Args)]
pub struct SetupArgs {}

pub async fn setup(
    _args: SetupArgs,
    _crew: &crate::claude::crew::AgentCrew,
) -> anyhow::Result<crate::commands::Output> {
    anyhow::bail!("not built yet")
}
