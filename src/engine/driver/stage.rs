//! Where a run stands with its pi. Only the stage that has a process holds one.

use super::retry::Retry;
use crate::engine::pool::Lease;
use crate::pi::process::Heard;
use crate::run::outcome::Outcome;
use anyhow::Result;
use futures_util::future::BoxFuture;
use futures_util::stream::{FuturesUnordered, StreamExt};
use serde_json::Value;
use std::time::Duration;
use tokio::time::Instant;

/// pi gets this long to stop by itself before it is ended.
const ABORT_GRACE: Duration = Duration::from_millis(300);

#[derive(Default)]
pub(super) enum Stage {
    /// There is no pi, and none is coming.
    #[default]
    Vacant,
    /// The prompt waits for the pool.
    Acquiring {
        prompt: String,
        lease: BoxFuture<'static, Result<Lease>>,
    },
    Attached(Box<Attached>),
    Ended {
        outcome: Outcome,
        lease: Option<Box<Lease>>,
    },
}

/// A pi that has the run's prompt.
pub(super) struct Attached {
    pub lease: Lease,
    pub phase: Phase,
    /// Each resolves to the response that pi waits for.
    pub dialogs: FuturesUnordered<BoxFuture<'static, Value>>,
    pub retry: Option<Retry>,
    /// An extension that takes the prompt for itself may have said why.
    pub last_notice: String,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Phase {
    /// pi loses an abort that comes before it has begun.
    Prompted,
    Begun,
    Aborted {
        deadline: Instant,
    },
}

pub(super) enum Change {
    Acquired { prompt: String, lease: Result<Box<Lease>> },
    Heard(Box<Heard>),
    DialogAnswered,
}

impl Stage {
    pub fn attached(&mut self) -> Option<&mut Attached> {
        match self {
            Self::Attached(attached) => Some(attached),
            _ => None,
        }
    }

    /// Leaves the stage vacant.
    pub fn take_lease(&mut self) -> Option<Lease> {
        match std::mem::take(self) {
            Self::Attached(attached) => Some(attached.lease),
            _ => None,
        }
    }

    pub fn take_end(&mut self) -> Option<(Outcome, Option<Lease>)> {
        match std::mem::take(self) {
            Self::Ended { outcome, lease } => Some((outcome, lease.map(|lease| *lease))),
            going_on => {
                *self = going_on;
                None
            }
        }
    }

    /// Without room for what pi says, pi is left to wait. Safe to cancel.
    pub async fn change(&mut self, has_room: bool) -> Change {
        match self {
            Self::Vacant | Self::Ended { .. } => Change::Heard(Box::new(Heard::Exited(String::new()))),
            Self::Acquiring { prompt, lease } => {
                let lease = lease.await.map(Box::new);
                Change::Acquired { prompt: std::mem::take(prompt), lease }
            }
            Self::Attached(attached) => attached.change(has_room).await,
        }
    }

    pub fn abort(&mut self) {
        match self {
            Self::Attached(attached) => attached.abort(),
            Self::Acquiring { .. } => *self = Self::Vacant,
            Self::Vacant | Self::Ended { .. } => {}
        }
    }
}

impl Attached {
    pub fn new(lease: Lease) -> Self {
        Self {
            lease,
            phase: Phase::Prompted,
            dialogs: FuturesUnordered::new(),
            retry: None,
            last_notice: String::new(),
        }
    }

    pub fn prompt(&mut self, text: &str, images: Vec<crate::pi::operation::Image>) {
        self.phase = Phase::Prompted;
        self.lease.pi.prompt(text, images);
    }

    fn abort(&mut self) {
        let grace = if self.phase != Phase::Prompted && self.dialogs.is_empty() {
            self.lease.pi.abort();
            ABORT_GRACE
        } else {
            Duration::ZERO
        };
        self.phase = Phase::Aborted { deadline: Instant::now() + grace };
    }

    async fn change(&mut self, has_room: bool) -> Change {
        tokio::select! {
            biased;
            Some(response) = self.dialogs.next() => {
                self.lease.pi.send(&response);
                Change::DialogAnswered
            }
            heard = self.lease.pi.hear(), if has_room => Change::Heard(Box::new(heard)),
            else => std::future::pending().await,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use futures_util::FutureExt;
    use tokio::sync::oneshot;

    /// A stage that waits for the pool, and the way to make the pool fail.
    fn acquiring() -> (Stage, oneshot::Sender<()>) {
        let (fail, failed) = oneshot::channel();
        let lease = failed.map(|_| Err(anyhow::anyhow!("no pi"))).boxed();
        (Stage::Acquiring { prompt: "the task".into(), lease }, fail)
    }

    #[test]
    fn the_prompt_outlasts_any_number_of_interrupted_waits() {
        let (mut stage, fail) = acquiring();
        assert!(stage.change(true).now_or_never().is_none());
        assert!(stage.take_end().is_none());
        fail.send(()).unwrap();
        let change = stage.change(false).now_or_never();
        assert!(matches!(change, Some(Change::Acquired { prompt, lease: Err(_) }) if prompt == "the task"));
    }

    #[test]
    fn a_run_that_is_stopped_in_the_queue_leaves_it_and_ends_at_once() {
        let (mut stage, fail) = acquiring();
        stage.abort();
        assert!(fail.is_closed());
        assert!(
            matches!(stage.change(false).now_or_never(), Some(Change::Heard(heard)) if matches!(*heard, Heard::Exited(_)))
        );
    }
}
