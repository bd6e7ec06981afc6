//! What a run shares with the other runs of its command.

use super::confinement::Confinement;
use crate::os::sync::Shared;
use std::collections::HashMap;
use std::sync::Arc;
use tokio_util::sync::CancellationToken;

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
