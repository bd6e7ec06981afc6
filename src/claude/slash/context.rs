//! `--context`: a command's agents see the conversation that it was typed in.

use crate::claude::executor::AgentExecutor;

#[derive(Clone, Copy, clap::Args)]
pub struct ContextFlag {
    /// Let pi see this conversation
    #[arg(long)]
    context: bool,
}

impl ContextFlag {
    /// The executor to give the command's work to.
    pub fn apply(self, executor: &AgentExecutor) -> AgentExecutor {
        AgentExecutor { shares_conversation: self.context, ..executor.clone() }
    }
}
