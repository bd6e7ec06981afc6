//! Runs and their usage as `--json` prints them.

use crate::engine::Finished;
use crate::records::record::Record;
use crate::run::outcome::Ending;
use crate::run::usage::Usage;
use jiff::Timestamp;
use serde::{Serialize, Serializer};
use std::path::PathBuf;

/// A run as `--json` prints it.
#[derive(Default, Serialize)]
pub struct RunJson {
    id: Option<String>,
    state: &'static str,
    agent: Option<String>,
    task: Option<String>,
    model: Option<String>,
    activity: Option<String>,
    cwd: Option<PathBuf>,
    started: Option<Timestamp>,
    seconds: f64,
    pub usage: UsageJson,
    error: Option<String>,
    log: Option<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    answer: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub report: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    label: Option<String>,
    /// The runs of a race or a review.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub members: Vec<RunJson>,
}

impl RunJson {
    pub fn of(record: &Record, log: Option<PathBuf>) -> Self {
        let Record { id, agent, task, model, activity, cwd, started, .. } = record.clone();
        Self {
            id: Some(id),
            state: record.state(),
            agent: Some(agent),
            task: Some(task),
            model,
            activity: record.is_running().then_some(activity),
            cwd: Some(cwd),
            started: Some(started),
            seconds: record.elapsed().as_secs_f64(),
            usage: record.total().into(),
            error: record.ending.as_ref().and_then(Ending::cause).map(String::from),
            log,
            answer: None,
            report: None,
            label: record.label.clone(),
            members: vec![],
        }
    }

    pub fn of_finished(finished: &Finished) -> Self {
        let run = match &finished.record {
            Some(record) => Self::of(record, finished.log.clone()),
            None => {
                Self { state: "failed", error: finished.outcome.cause().map(String::from), ..Self::default() }
            }
        };
        Self { answer: Some(finished.outcome.text.clone()), report: Some(finished.report()), ..run }
    }
}

#[derive(Default, Serialize)]
pub struct UsageJson {
    tokens: u64,
    input: u64,
    output: u64,
    cache_read: u64,
    cache_write: u64,
    /// Dollars; null where pi knows no price.
    cost: Option<f64>,
    subscription_tokens: u64,
    second_asks: u64,
    verdicts: u64,
}

pub fn usage_json<S: Serializer>(usage: &Usage, serializer: S) -> Result<S::Ok, S::Error> {
    UsageJson::from(*usage).serialize(serializer)
}

impl From<Usage> for UsageJson {
    fn from(usage: Usage) -> Self {
        let Usage {
            input, output, cache_read, cache_write, subscription_tokens, second_asks, verdicts, ..
        } = usage;
        let cost = usage.known_cost();
        Self {
            tokens: usage.tokens(),
            input,
            output,
            cache_read,
            cache_write,
            cost,
            subscription_tokens,
            second_asks,
            verdicts,
        }
    }
}
