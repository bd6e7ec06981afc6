//! pi processes: queued cold starts, warm spares, and each agent's idle pi.

mod lease;
mod shelf;

pub(super) use lease::{Lease, Order};

use super::guard;
use crate::os::sync::Shared;
use crate::os::threads::apart;
use crate::pi::config::is_refreshing_login;
use crate::pi::launch::Launch;
use crate::pi::models::Catalog;
use anyhow::{Context, Result};
use shelf::{Parked, Shelf};
use std::path::PathBuf;
use std::sync::{Arc, MutexGuard};
use std::time::Duration;
use tokio::sync::{Mutex, Semaphore, oneshot};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::task::TaskTracker;

pub const START_LIMIT: Duration = Duration::from_secs(120);
/// A pi that starts takes a whole core, which the runs before it need for their first requests.
const HEAD_START: Duration = Duration::from_millis(250);

pub struct Pool {
    cold_starts: Arc<Semaphore>,
    /// Held by whoever counts the spares and adds to them.
    warming: Mutex<()>,
    idle: Shared<Idle>,
    tasks: TaskTracker,
    _guard: Option<std::process::Child>,
}

#[derive(Default)]
struct Idle {
    time: Duration,
    /// A spare's idle time counts from here.
    last_use: Option<Instant>,
    shelf: Shelf<Resting>,
}

struct Resting {
    wake: oneshot::Sender<()>,
    task: JoinHandle<Result<Option<Lease>>>,
}

impl Pool {
    /// Keeps no idle pi until [`Pool::keep_idle`] says so.
    pub fn new() -> Result<Arc<Self>> {
        Ok(Self::with_guard(Some(guard::spawn()?)))
    }

    /// Without a guard, nothing cleans up after a crash.
    pub fn with_guard(guard: Option<std::process::Child>) -> Arc<Self> {
        let cores = std::thread::available_parallelism().map_or(2, |cores| cores.get().clamp(2, 8));
        Arc::new(Self {
            cold_starts: Arc::new(Semaphore::new(cores)),
            warming: Mutex::default(),
            idle: Shared::default(),
            tasks: TaskTracker::new(),
            _guard: guard,
        })
    }

    pub fn keep_idle(&self, time: Duration, most: usize) {
        let mut idle = self.idle();
        idle.time = time;
        idle.shelf.set_most(if time.is_zero() { 0 } else { most });
    }

    fn idle(&self) -> MutexGuard<'_, Idle> {
        let mut idle = self.idle.lock();
        idle.shelf.retain(|resting| !resting.wake.is_closed());
        idle
    }

    /// Keeps the spares for another idle time.
    pub(super) fn note_use(&self) {
        self.idle.lock().last_use = Some(Instant::now());
    }

    /// Runs `task` on a thread of its own. [`Pool::shut_down`] waits for it.
    pub(super) fn track(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.tasks.spawn(apart(task));
    }

    /// Starts spares until `count` fresh ones are there, or as many as may be kept.
    pub async fn warm(&self, launch: &Launch, count: usize) {
        self.note_use();
        let _warming = self.warming.lock().await;
        // A pi that starts meanwhile cannot read the credentials.
        while self.keeps_any() && is_refreshing_login(&launch.environment) {
            sleep(HEAD_START).await;
        }
        let order = Order::for_spare(launch);
        let fingerprint = order.fingerprint();
        // Counted, or a pi that exits as it starts would be started for ever.
        for _ in 0..count {
            if !self.idle().shelf.lacks_spare(fingerprint, count) {
                return;
            }
            let Ok(lease) = self.start(&order, fingerprint).await else { return };
            tracing::info!(pi = lease.pi.tag, "started a spare");
            self.park(lease, None);
        }
    }

    /// One delegation makes another likely.
    pub(super) fn warm_next(self: &Arc<Self>, launch: &Launch) {
        if self.keeps_any() {
            let pool = self.clone();
            let launch = launch.clone();
            self.track(async move {
                sleep(HEAD_START).await;
                pool.warm(&launch, 1).await;
            });
        }
    }

    fn keeps_any(&self) -> bool {
        self.idle().shelf.most() > 0
    }

    /// The models that pi can reach. The pi that tells stays as a spare.
    pub async fn catalog(&self, launch: &Launch) -> Result<Catalog> {
        let mut lease = self.acquire(&Order::for_spare(launch)).await?;
        let started = async {
            loop {
                match &lease.pi.catalog {
                    Some(catalog) => return Ok(catalog.clone()),
                    None => lease.pi.hear_idly().await?,
                }
            }
        };
        let catalog = tokio::time::timeout(START_LIMIT, started).await.context("pi did not start in time");
        match catalog {
            Ok(Ok(_)) => self.park(lease, None),
            // The next to ask could get it before its death is noticed again.
            _ => self.track(lease.retire()),
        }
        catalog?
    }

    /// A pi that is as good as a new one.
    pub(super) async fn acquire(&self, order: &Order) -> Result<Lease> {
        let fingerprint = order.fingerprint();
        if let Some(lease) = self.wake(order, fingerprint).await {
            tracing::info!(pi = lease.pi.tag, "took a warm pi");
            return Ok(lease);
        }
        let lease = self.start(order, fingerprint).await?;
        tracing::info!(pi = lease.pi.tag, "started a pi");
        Ok(lease)
    }

    async fn wake(&self, order: &Order, fingerprint: u64) -> Option<Lease> {
        let parked = self.idle().shelf.take(order.session_file.as_deref(), fingerprint)?;
        let Resting { wake, task } = parked.pi;
        if parked.fingerprint == fingerprint {
            let _ = wake.send(());
        } else {
            drop(wake);
        }
        // A stale pi is waited for too, until it has let go of the session file.
        task.await.ok()?.ok()?
    }

    async fn start(&self, order: &Order, fingerprint: u64) -> Result<Lease> {
        let starting = self.cold_starts.clone().acquire_owned().await?;
        Lease::start(order, fingerprint, starting)
    }

    pub(super) fn park(&self, lease: Lease, session_file: Option<PathBuf>) {
        let fingerprint = lease.fingerprint;
        let (wake, woken) = oneshot::channel();
        let expiry = expire(self.idle.clone(), session_file.is_none());
        let task = self.tasks.spawn(apart(rest(lease, woken, expiry)));
        self.idle().shelf.put(Parked { session_file, fingerprint, pi: Resting { wake, task } });
    }

    /// Retires every idle pi, and waits until the runs have ended and their processes are gone.
    pub async fn shut_down(&self) {
        self.keep_idle(Duration::ZERO, 0);
        self.tasks.close();
        self.tasks.wait().await;
    }
}

/// Resolves once a pi has been idle for too long. A spare is not idle while any run goes on.
async fn expire(idle: Shared<Idle>, is_spare: bool) {
    let mut since = Instant::now();
    loop {
        let time = idle.lock().time;
        sleep_until(since + time).await;
        match idle.lock().last_use {
            Some(last_use) if is_spare && last_use > since => since = last_use,
            _ => return,
        }
    }
}

/// Gives the pi back if it is woken in time, and otherwise retires it.
async fn rest(
    mut lease: Lease,
    woken: oneshot::Receiver<()>,
    expiry: impl Future<Output = ()>,
) -> Option<Lease> {
    let until_unfit = async {
        while lease.pi.hear_idly().await.is_ok() {}
        tracing::info!(pi = lease.pi.tag, "an idle pi is unfit for a run");
    };
    let is_wanted = tokio::select! {
        biased;
        () = until_unfit => false,
        () = expiry => false,
        wanted = woken => wanted.is_ok(),
    };
    if is_wanted {
        return Some(lease);
    }
    lease.retire().await;
    None
}
