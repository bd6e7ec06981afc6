//! Waiting for a run to change.

use super::record::Record;
use super::store::{RunDir, Store};
use anyhow::Result;
use notify::{Config, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::Notify;

/// A run whose process and guard were both killed changes no file.
const ORPHAN_CHECK: Duration = Duration::from_secs(1);

pub struct Watch {
    store: Store,
    change: Arc<Notify>,
    _watcher: RecommendedWatcher,
}

impl Watch {
    pub fn new(store: &Store, dir: &RunDir) -> Result<Self> {
        let change = Arc::new(Notify::new());
        let notify = change.clone();
        let writes_only = Config::default().with_event_kinds(EventKindMask::CORE);
        let mut watcher = RecommendedWatcher::new(move |_| notify.notify_one(), writes_only)?;
        watcher.watch(&dir.0, RecursiveMode::NonRecursive)?;
        Ok(Self { store: store.clone(), change, _watcher: watcher })
    }

    pub async fn changed(&mut self) {
        if tokio::time::timeout(ORPHAN_CHECK, self.change.notified()).await.is_err() {
            self.store.close_orphans();
        }
    }
}

pub async fn ended(store: &Store, dir: &RunDir) -> Result<Record> {
    let mut watch = Watch::new(store, dir)?;
    loop {
        match dir.record()? {
            record if record.is_running() => watch.changed().await,
            record => return Ok(record),
        }
    }
}
