//! The runs of one command. They share an entry in `status`, a cap on dollars and a way to be stopped.

use crate::engine::membership::{Membership, Spending};
use crate::os::storage::random_id;
use crate::records::summary::Summary;
use crate::run::context::Context;
use crate::run::outcome::{Ending, FAILURE_PREFIX};
use crate::workflows::executor::{Assignment, Executor};
use anyhow::Result;
use std::time::Duration;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

pub struct Group {
    pub id: String,
    /// A disk that fails never fails the command.
    summary: Result<Summary>,
    spending: Spending,
    cancellation: CancellationToken,
    _listener: AbortOnDropHandle<()>,
    /// Ends as it stops the command.
    timer: Option<AbortOnDropHandle<()>>,
}

impl Assignment {
    pub fn within(self, group: &Group) -> Self {
        Self { membership: group.membership(&self.label), ..self }
    }
}

impl Group {
    pub fn begin(title: &str, context: &Context) -> Self {
        // Listening comes first: once the record exists, `cancel` may send this signal.
        let cancels = signal(SignalKind::user_defined1());
        let id = random_id();
        let summary = Summary::begin(&id, title, context);
        let cancellation = CancellationToken::new();
        let dir = summary.as_ref().ok().map(Summary::dir);
        let token = cancellation.clone();
        let listener = tokio::spawn(async move {
            let (Ok(mut cancels), Some(dir)) = (cancels, dir) else { return };
            while cancels.recv().await.is_some() {
                if dir.stop_request().is_some() {
                    token.cancel();
                }
            }
        });
        Self {
            id,
            summary,
            spending: Spending::default(),
            cancellation,
            _listener: AbortOnDropHandle::new(listener),
            timer: None,
        }
    }

    /// Stops the whole command after `limit`.
    pub fn limit_time(&mut self, limit: Duration) {
        let cancellation = self.cancellation.clone();
        self.timer = Some(AbortOnDropHandle::new(tokio::spawn(async move {
            tokio::time::sleep(limit).await;
            cancellation.cancel();
        })));
    }

    pub fn is_out_of_time(&self) -> bool {
        self.timer.as_ref().is_some_and(AbortOnDropHandle::is_finished)
    }

    pub fn membership(&self, label: &str) -> Membership {
        Membership {
            group: Some(self.id.clone()),
            label: Some(label.into()),
            spending: self.spending.clone(),
            cancellation: self.cancellation.clone(),
            confinement: None,
        }
    }

    /// Resolves once the user has interrupted or cancelled the command.
    pub async fn stopped(&self, executor: &impl Executor) {
        self.cancellation.run_until_cancelled(executor.interrupted()).await;
    }

    pub fn is_stopped(&self, executor: &impl Executor) -> bool {
        futures_util::FutureExt::now_or_never(self.stopped(executor)).is_some()
    }

    /// Stores the report for `result`. Returns a note if that failed.
    pub async fn end(
        self,
        report: &str,
        failure: Option<String>,
        executor: &impl Executor,
    ) -> Option<String> {
        let ending = match failure {
            Some(_) if self.is_stopped(executor) && !self.is_out_of_time() => {
                Ending::Cancelled { cause: "the command was stopped.".into() }
            }
            Some(cause) => Ending::Failed { cause },
            None => Ending::Answered,
        };
        let ended = match self.summary {
            Ok(summary) => summary.end(report, ending).await,
            Err(error) => Err(error),
        };
        ended.err().map(|error| format!("This report was not recorded: {error:#}"))
    }

    /// Ends a command that has no report.
    pub async fn fail(self, error: anyhow::Error, executor: &impl Executor) -> anyhow::Error {
        let report = format!("{FAILURE_PREFIX} {error:#}");
        self.end(&report, Some(format!("{error:#}")), executor).await;
        error
    }
}
