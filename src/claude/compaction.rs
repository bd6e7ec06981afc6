//! `/compact` while pi answers: pi writes the summary, since Claude may be at its limit.

use super::conversation;
use super::host::Host;
use super::profile::model_named;
use crate::engine::pool::Pool;
use crate::engine::{self, Job, Update};
use crate::os::storage::random_id;
use crate::records::conversation::Conversation;
use crate::run::brief::{Brief, READING_TOOLS};
use crate::run::history::Mark;
use crate::run::options::{Options, Task};
use anyhow::{Result, bail, ensure};
use std::sync::Arc;

const TASK: &str = "Sum up the conversation above, for a model that will carry it on with nothing but your summary. \
                    Keep each of the user's requests and constraints, the decisions, the files that were read or \
                    changed, the errors and their fixes, and the exact state of the work in hand. Reply with the \
                    summary alone.";

/// `key` and `model` are the main loop's. After a failure the conversation stays as it is.
pub async fn summary(
    key: &str,
    model: &str,
    instructions: Option<String>,
    pool: &Arc<Pool>,
    host: &Host,
) -> Result<String> {
    let context = &host.context;
    let mut options = Options { read_only: true, ..context.settings.defaults()? };
    let in_use = || Conversation::load(key).ok().flatten()?.options.model;
    options.update(Options { model: model_named(model).or_else(in_use), ..Options::default() });
    let text = match instructions {
        Some(instructions) => format!("{TASK}\n\nThe user adds: {instructions}"),
        None => TASK.into(),
    };
    let brief =
        Brief { host_instructs: true, withheld: READING_TOOLS.map(String::from).into(), ..Brief::default() };
    let converted = conversation::read(None, host).await?;
    let mark = Mark::after(&converted.entries);
    let job = Job {
        history: Some(converted.into_history(0, mark, &text, &brief)),
        task: Task::new(text, Options::default()),
        conversation: Conversation::new(random_id(), context.cwd.clone(), options, brief),
        launch: host.launch(&context.cwd),
        project: context.project.clone(),
        agent: "compaction".into(),
        settings: context.settings.run.clone(),
        check: None,
        images: vec![],
        membership: Default::default(),
    };
    // The run stops when its handle is dropped.
    let (_run, mut updates) = engine::start(job, pool);
    let outcome = loop {
        tokio::select! {
            () = host.gone() => bail!("interrupted"),
            update = updates.next() => if let Update::Finished(finished) = update {
                break finished.outcome;
            },
        }
    };
    if let Some(cause) = outcome.cause() {
        bail!("{cause}");
    }
    ensure!(!outcome.is_cut(), "the summary did not fit the model's output limit");
    let model = outcome.model.unwrap_or_default();
    Ok(format!(
        "This conversation goes on from an earlier part, which pi ({model}) summed up:\n\n{}",
        outcome.text
    ))
}
