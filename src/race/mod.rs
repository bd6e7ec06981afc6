#[derive(clap::Args)]
pub struct TerminalArgs {
    pub task: Vec<String>,
}

impl TerminalArgs {
    pub async fn run(
        self,
        _task: crate::run::options::Task,
        _crew: &impl crate::crew::Crew,
    ) -> anyhow::Result<crate::commands::Output> {
        anyhow::bail!("not built yet")
    }
}

pub fn recover() -> anyhow::Result<()> {
    Ok(())
}
