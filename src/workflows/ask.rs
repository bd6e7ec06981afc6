//! A question about the conversation, put to each model by itself.

use super::executor::{Assignment, Executor};
use super::group::Group;
use super::json::RunJson;
use crate::engine::Finished;
use crate::run::options::Task;
use crate::run::roles::Role;
use futures_util::future::join_all;

pub struct Answers {
    /// By the name that each model was asked under.
    members: Vec<(String, Finished)>,
    note: Option<String>,
}

/// With no models, the default one answers.
pub async fn run(mut task: Task, models: Vec<String>, executor: &impl Executor) -> Answers {
    task.options.read_only = true;
    task.with_conversation = true;
    let models = if models.is_empty() { vec![None] } else { models.into_iter().map(Some).collect() };
    let group = Group::begin(&format!("ask: {}", task.text), executor.context());
    let answer = async |model: Option<String>| {
        let label = model.clone().unwrap_or_else(|| "a second opinion".into());
        let mut task = task.clone();
        task.options.model = model;
        let assignment = Assignment::new(&label, Role::Worker, task, &executor.context().cwd);
        (label, executor.run(assignment.within(&group)).await)
    };
    let mut answers = Answers { members: join_all(models.into_iter().map(answer)).await, note: None };
    answers.note = group.end(&answers.text(), answers.failure(), executor).await;
    answers
}

impl Answers {
    /// One answer is enough.
    pub fn failure(&self) -> Option<String> {
        let causes: Option<Vec<_>> = self.members.iter().map(|(_, run)| run.outcome.cause()).collect();
        causes?.first().map(|cause| (*cause).into())
    }

    pub fn text(&self) -> String {
        let mut sections: Vec<_> = match &self.members[..] {
            [(_, only)] => vec![only.report()],
            members => members.iter().map(|(name, run)| format!("## {name}\n\n{}", run.report())).collect(),
        };
        sections.extend(self.note.clone());
        sections.join("\n\n")
    }

    pub fn json(&self) -> Vec<RunJson> {
        self.members.iter().map(|(_, run)| RunJson::of_finished(run)).collect()
    }
}
