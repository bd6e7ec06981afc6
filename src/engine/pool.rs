//! pi processes: queued cold starts, one warm spare, and each agent's idle pi.

use super::guard;
use crate::os::identity::Identity;
use crate::os::storage::{append_private, random_id};
use crate::os::sync::Shared;
use crate::os::threads::apart;
use crate::pi::config::fingerprint;
use crate::pi::launch::{Launch, Session};
use crate::pi::models::Catalog;
use crate::pi::process::Pi;
use crate::records::conversation::new_session_file;
use anyhow::{Context, Result};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, MutexGuard};
use std::time::Duration;
use tokio::sync::{Semaphore, oneshot};
use tokio::task::JoinHandle;
use tokio_util::task::TaskTracker;

pub const START_LIMIT: Duration = Duration::from_secs(120);
const EXIT_GRACE: Duration = Duration::from_millis(500);

pub struct Pool {
    cold_starts: Arc<Semaphore>,
    idle: Shared<Idle>,
    tasks: TaskTracker,
    _guard: std::process::Child,
}

#[derive(Default)]
struct Idle {
    time: Duration,
    most: usize,
    /// Oldest first.
    parked: Vec<Parked>,
}

/// Dropping it retires the pi.
struct Parked {
    /// `None` for the spare.
    session_file: Option<PathBuf>,
    fingerprint: u64,
    wake: oneshot::Sender<()>,
    resting: JoinHandle<Result<Option<Lease>>>,
}

/// A pi in use.
pub struct Lease {
    pub pi: Pi,
    fingerprint: u64,
    /// Two processes on one session file would branch it silently.
    claim: Option<File>,
}

impl Lease {
    pub fn claim(&mut self, session_file: &Path) {
        self.claim = self.claim.take().or_else(|| claim(session_file));
    }
}

fn claim(session_file: &Path) -> Option<File> {
    append_private(&session_file.with_extension("lock")).ok().filter(|lock| lock.try_lock().is_ok())
}

impl Pool {
    /// Keeps no idle pi until [`Pool::keep_idle`] says so.
    pub fn new() -> Result<Arc<Self>> {
        let cores = std::thread::available_parallelism().map_or(2, |cores| cores.get().clamp(2, 8));
        let (cold_starts, tasks) = (Arc::new(Semaphore::new(cores)), TaskTracker::new());
        Ok(Arc::new(Self { cold_starts, idle: Shared::default(), tasks, _guard: guard::spawn()? }))
    }

    pub fn keep_idle(&self, time: Duration, most: usize) {
        let mut idle = self.idle();
        (idle.time, idle.most) = (time, most);
    }

    fn idle(&self) -> MutexGuard<'_, Idle> {
        let mut idle = self.idle.lock();
        idle.parked.retain(|parked| !parked.wake.is_closed());
        idle
    }

    /// Runs `task` on a thread of its own. [`Pool::shut_down`] waits for it.
    pub(super) fn track(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.tasks.spawn(apart(task));
    }

    /// Starts the spare, unless a fresh one is there.
    pub async fn warm(self: &Arc<Self>, launch: &Launch) {
        if self.idle().most > 0
            && let Ok(lease) = self.clone().acquire(launch.clone(), None, false).await
        {
            self.park(lease, None);
        }
    }

    /// The models that pi can reach. The pi that tells stays as the spare.
    pub async fn catalog(self: &Arc<Self>, launch: &Launch) -> Result<Catalog> {
        let mut lease = self.clone().acquire(launch.clone(), None, false).await?;
        let started = async {
            loop {
                match &lease.pi.catalog {
                    Some(catalog) => return Ok(catalog.clone()),
                    None => lease.pi.hear_idly().await?,
                }
            }
        };
        let catalog = tokio::time::timeout(START_LIMIT, started).await.context("pi did not start in time");
        self.park(lease, None);
        catalog?
    }

    /// A pi that is as good as a new one, on this conversation or on a new one.
    pub(super) async fn acquire(
        self: Arc<Self>,
        launch: Launch,
        session_file: Option<PathBuf>,
        has_moved: bool,
    ) -> Result<Lease> {
        let fingerprint = fingerprint(&launch.environment, &launch.cwd);
        let parked = self.idle().parked.extract_if(.., |parked| parked.session_file == session_file).next();
        if let Some(Parked { fingerprint: parked_with, wake, resting, .. }) = parked {
            if parked_with == fingerprint {
                let _ = wake.send(());
            } else {
                drop(wake);
            }
            // A retiring spare holds nothing that the new pi needs.
            if (parked_with == fingerprint || session_file.is_some())
                && let Ok(Ok(Some(lease))) = resting.await
            {
                return Ok(lease);
            }
        }
        let starting = self.cold_starts.clone().acquire_owned().await?;
        let (session, claim) = match session_file {
            None => (Session::Open(new_session_file()?), None),
            Some(file) => match claim(&file).filter(|_| !has_moved) {
                Some(claim) => (Session::Open(file), Some(claim)),
                None => (Session::Fork(file), None),
            },
        };
        let tag = guard::tag_prefix(Identity::own()) + &random_id()[..8];
        Ok(Lease { pi: Pi::start(&launch, &session, tag, starting)?, fingerprint, claim })
    }

    pub(super) fn park(&self, mut lease: Lease, session_file: Option<PathBuf>) {
        let mut idle = self.idle();
        let (time, fingerprint, (wake, mut woken)) = (idle.time, lease.fingerprint, oneshot::channel());
        let resting = self.tasks.spawn(apart(async move {
            let rest = async { while lease.pi.hear_idly().await.is_ok() {} };
            let is_wanted = tokio::select! {
                biased;
                _ = tokio::time::timeout(time, rest) => false,
                wanted = &mut woken => wanted.is_ok(),
            };
            if is_wanted {
                return Some(lease);
            }
            retire(lease).await;
            None
        }));
        idle.parked.retain(|parked| parked.session_file != session_file);
        idle.parked.push(Parked { session_file, fingerprint, wake, resting });
        let surplus = idle.parked.len().saturating_sub(idle.most);
        idle.parked.drain(..surplus);
    }

    /// Retires every idle pi, and waits until the runs have ended and their processes are gone.
    pub async fn shut_down(&self) {
        *self.idle() = Idle::default();
        self.tasks.close();
        self.tasks.wait().await;
    }
}

/// Ends pi and whatever it started.
pub(super) async fn retire(Lease { pi, claim, .. }: Lease) {
    let tag = pi.tag.clone();
    pi.end(EXIT_GRACE).await;
    if let Some(claim) = claim {
        // Closing it is not enough while another thread, which is starting a process, shares it.
        let _ = claim.unlock();
    }
    let _ = tokio::task::spawn_blocking(move || guard::sweep(&tag)).await;
}
