//! The runs of one command. They share an entry in `status`, a cap on dollars and a way to be stopped.

use crate::crew::{Context, Crew};
use crate::race::Confinement;
use crate::records::summary::Summary;
use crate::storage::random_id;
use crate::sync::Shared;
use anyhow::Result;
use std::collections::HashMap;
use std::sync::Arc;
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
}

/// Dollars, by run.
#[derive(Clone, Default)]
pub struct Spending(Shared<HashMap<String, f64>>);

/// What a run has from its command. The default is that of a run on its own.
#[derive(Clone, Default)]
pub struct Membership {
    pub group: Option<String>,
    /// Tells the run from the others.
    pub label: Option<String>,
    pub spending: Spending,
    pub cancellation: CancellationToken,
    pub confinement: Option<Arc<Confinement>>,
}

impl Spending {
    /// Takes note of one run's total, and returns that of the others.
    pub fn report(&self, run: &str, dollars: f64) -> f64 {
        let mut runs = self.0.lock();
        runs.insert(run.into(), dollars);
        runs.iter().filter(|(other, _)| *other != run).map(|(_, dollars)| dollars).sum()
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
        }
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
    pub async fn stopped(&self, crew: &impl Crew) {
        self.cancellation.run_until_cancelled(crew.interrupted()).await;
    }

    pub fn is_stopped(&self, crew: &impl Crew) -> bool {
        futures_util::FutureExt::now_or_never(self.stopped(crew)).is_some()
    }

    /// Stores the report for `result`. Returns a note if that failed.
    pub async fn end(self, report: &str, failure: Option<String>, crew: &impl Crew) -> Option<String> {
        use crate::run::outcome::Ending;
        let ending = match failure {
            Some(_) if self.is_stopped(crew) => {
                Ending::Cancelled { cause: "the command was stopped.".into() }
            }
            Some(cause) => Ending::Failed { cause },
            None => Ending::Answered,
        };
        let ended = async { self.summary?.end(report, ending).await }.await;
        ended.err().map(|error| format!("This report was not recorded: {error:#}"))
    }

    /// Ends a command that has no report.
    pub async fn fail(self, error: anyhow::Error, crew: &impl Crew) -> anyhow::Error {
        let report = format!("{} {error:#}", crate::run::outcome::FAILURE_PREFIX);
        self.end(&report, Some(format!("{error:#}")), crew).await;
        error
    }
}
