//! `doctor --live`: one billed request, which shows whether the login works and the model calls tools.

use super::finding::Finding;
use crate::engine::pool::Pool;
use crate::engine::{self, Finished, Job, Update};
use crate::pi::launch::{Launch, Mode};
use crate::records::conversation::Conversation;
use crate::run::brief::LentTool;
use crate::run::brief::{Brief, Loan, READING_TOOLS};
use crate::run::context::Context;
use crate::run::options::{Options, Task, Thinking};
use crate::run::outcome::Ending;
use crate::run::settings::RunSettings;
use crate::run::usage::Usage;
use crate::workflows::executor::Executor;
use serde_json::json;

const CHECK: &str = "Live request";
const TOOL: &str = "ping";

fn job(model: Option<String>, context: &Context) -> Job {
    let schema = json!({ "type": "object", "properties": { "text": { "type": "string" } } });
    let tool = LentTool { name: TOOL.into(), description: "Tests the connection".into(), schema };
    let brief = Brief {
        withheld: READING_TOOLS.map(String::from).into(),
        lent: vec![Loan { tool, is_read_only: true }],
        ..Brief::default()
    };
    let options = Options { model, thinking: Some(Thinking::Off), read_only: true };
    let mut environment = context.environment.clone();
    // Another model's success would say nothing of this one.
    environment.0.remove("PI_PLUGIN_FALLBACK_MODELS");
    Job {
        task: Task {
            text: format!("Call the {TOOL} tool once, with the text \"hello\"."),
            ..Task::default()
        },
        images: vec![],
        conversation: Conversation::new(crate::os::storage::random_id(), context.cwd.clone(), options, brief),
        launch: Launch { mode: Mode::Rpc, cwd: context.cwd.clone(), environment, replaces_tools: true },
        project: context.project.clone(),
        agent: "doctor".into(),
        settings: RunSettings::default(),
        check: None,
        history: None,
        membership: Default::default(),
    }
}

/// Ends the run at the model's call, which saves a second request. Says whether there was one.
async fn probe(job: Job, executor: &impl Executor) -> anyhow::Result<(Finished, bool)> {
    let pool = Pool::new()?;
    let (run, mut updates) = engine::start(job, &pool);
    let mut has_called = false;
    let mut is_stopping = false;
    let finished = loop {
        tokio::select! {
            () = executor.interrupted(), if !is_stopping => {
                is_stopping = true;
                run.cancel("the command was interrupted.");
            }
            update = updates.next() => match update {
                Update::Tool(_) => {
                    has_called = true;
                    run.stop(Ending::Answered);
                }
                Update::Finished(finished) => break *finished,
                _ => {}
            },
        }
    };
    pool.shut_down().await;
    Ok((finished, has_called))
}

pub async fn check(model: Option<String>, executor: &impl Executor) -> Finding {
    let (Finished { outcome, .. }, has_called) = match probe(job(model, executor.context()), executor).await {
        Ok(probed) => probed,
        Err(error) => (Finished::refused(&error), false),
    };
    let model = outcome.model.as_deref().unwrap_or_default();
    let spent = Usage::total(outcome.usage.values());
    let no_tools = "Pick a model that can call tools, or turn tool calls on in its server.";
    match outcome.cause() {
        None if has_called => Finding::fine(
            CHECK,
            format!("the login works, and {model} called a tool (cost {})", spent.cost()),
        ),
        None => Finding::problem(CHECK, format!("the login works, but {model} called no tool"), no_tools),
        Some(cause) => match cause.rsplit_once('\n') {
            Some((why, _)) if spent.second_asks > 0 => {
                Finding::problem(CHECK, format!("the login works, but no tool was called. {why}"), no_tools)
            }
            Some((why, step)) if step.contains("pi auth login") => Finding::problem(CHECK, why, step),
            split => {
                let why = split.map_or(cause, |(why, _)| why);
                Finding::problem(CHECK, why, "Mend what that names, or try another model with --model.")
            }
        },
    }
}
