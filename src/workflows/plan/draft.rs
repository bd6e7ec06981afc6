//! `plan`: the planner writes a plan, and the bridge saves it.

use super::document::Plan;
use super::file::{self, new_path, spelled};
use crate::engine::Finished;
use crate::os::shell::quoted;
use crate::run::options::Task;
use crate::run::roles::Role;
use crate::text::{counted, pattern};
use crate::workflows::executor::{Assignment, Executor, obey_edit_rules};
use crate::workflows::json::RunJson;
use anyhow::{Context, Result};
use serde::Serialize;
use std::path::PathBuf;

const FORM: &str = r#"A less able model will carry the plan out unattended, each task in a new session that sees only that task and the text outside the tasks. So read the code first, name the files and the exact changes, and leave no question open: decide, and write down what you decided and assumed. Each task becomes one commit, so the validation commands must pass after each. Give no step for committing, branching or pushing, and none that needs a person.

Answer with the plan alone, in this form:

# <title>

## Goal

## Decisions

## Assumptions

## Validation Commands

- `<a command of this project that runs its tests, from the current directory>`

## Tasks

### Task 1: <title>

- [ ] <a step>

Leave out "Validation Commands" if the project has no such command."#;

#[derive(Serialize)]
pub struct Draft {
    /// Absent if the planner failed.
    plan: Option<PathBuf>,
    tasks: Vec<String>,
    #[serde(flatten)]
    run: RunJson,
    #[serde(skip)]
    pub text: String,
}

impl Draft {
    pub fn has_failed(&self) -> bool {
        self.plan.is_none()
    }

    fn failed(finished: &Finished, text: String) -> Self {
        Self { plan: None, tasks: vec![], run: RunJson::of_finished(finished), text }
    }
}

/// The plan, without what a model says before it or the code block that it puts around it.
fn unwrapped(answer: &str) -> String {
    let start = pattern!(r"(?m)^#{1,3} ").find(answer).map_or(0, |heading| heading.start());
    let (before, mut plan) = answer.split_at(start);
    if let Some(opening) = pattern!(r"(?m)^(```+|~~~+)\w*\s*\z").captures(before)
        && let Some(end) = plan.rfind(&format!("\n{}", &opening[1]))
    {
        plan = &plan[..end];
    }
    format!("{}\n", plan.trim_end())
}

fn read(answer: &str) -> Result<Plan, String> {
    let plan = Plan::parse(unwrapped(answer)).map_err(|error| error.to_string())?;
    if !plan.has_task_headings() {
        return Err("it has no \"### Task 1: <title>\" heading. Answer with the whole plan".into());
    }
    match plan.tasks.iter().find(|task| plan.is_ticked(task) != Some(false)) {
        Some(task) => Err(format!("\"{}\" has no \"- [ ]\" step. Answer with the whole plan", task.title)),
        None => Ok(plan),
    }
}

/// The goal is `task`'s text. Without one, the planner has the conversation.
pub async fn draft(mut task: Task, executor: &impl Executor) -> Result<Draft> {
    let context = executor.context();
    let goal = task.text.trim().to_owned();
    let place = async |words: &str| {
        let path = new_path(&context.project, words);
        obey_edit_rules(std::slice::from_ref(&path), &context.project, "pi-bridge", &executor.guards()?)
            .await?;
        anyhow::Ok(path)
    };
    // Where it can be, a refusal comes before the planner is paid.
    let early = if goal.is_empty() { None } else { Some(place(&goal).await?) };
    let wanted = if goal.is_empty() { "The change that the conversation has settled on." } else { &goal };
    task.text = format!("Write an implementation plan for this goal:\n\n{wanted}\n\n{FORM}");
    let mut assignment = Assignment::new("writing a plan", Role::Planner, task, &context.cwd);
    assignment.check = Some(|answer| read(answer).map(drop));
    let finished = executor.run(assignment).await;
    if finished.outcome.cause().is_some() {
        return Ok(Draft::failed(&finished, finished.report()));
    }
    let save = async {
        anyhow::ensure!(!finished.outcome.is_cut(), "it was cut at the model's output limit");
        let plan = read(&finished.outcome.text).map_err(anyhow::Error::msg)?;
        let path = match early.filter(|path| !path.exists()) {
            Some(path) => path,
            None => place(plan.title.as_deref().unwrap_or_default()).await?,
        };
        let write = move || file::write(&path, &plan.text).map(|()| (path, plan));
        tokio::task::spawn_blocking(write).await?
    };
    let (path, plan) = save.await.context("the plan was not saved, and `result` shows it")?;
    let name = spelled(&path, context);
    let tasks: Vec<_> = plan.tasks.into_iter().map(|task| task.title).collect();
    let text = format!(
        "Wrote {name}, with {}:\n\n- {}\n\nRead its decisions and assumptions. To carry it out, run `/pi:exec {name}` \
         or `pi-bridge exec {} --write`.\n\n{}",
        counted(tasks.len(), "task"),
        tasks.join("\n- "),
        quoted(&name),
        finished.outcome.footer(finished.log.as_deref())
    );
    Ok(Draft { plan: Some(path), tasks, run: RunJson::of_finished(&finished), text })
}

#[cfg(test)]
mod tests {
    use super::*;

    const PLAN: &str = "# A\n\n### Task 1: b\n\n- [ ] c\n```sh\nls\n```\n";

    #[test]
    fn the_plan_is_taken_out_of_what_surrounds_it() {
        for answer in [
            PLAN.into(),
            format!("Here it is.\n\n{PLAN}"),
            format!("So:\n```markdown\n{PLAN}```\nGood luck!"),
        ] {
            assert_eq!(read(&answer).unwrap().text, PLAN, "{answer}");
        }
    }

    #[test]
    fn an_answer_that_cannot_be_carried_out_is_no_plan() {
        for answer in ["Which database?", "# A\n- [ ] b", "### Task 1: a\nb", "### Task 1: a\n- [x] b"] {
            assert!(read(answer).is_err(), "{answer}");
        }
    }
}
