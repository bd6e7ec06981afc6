//! Keeping work that may block away from the thread that all streams share.

use anyhow::{Context, Result};
use std::sync::Mutex;
use tokio::runtime::Handle;
use tokio::sync::oneshot;
use tracing::Instrument;

/// As much as the main thread has.
const STACK_BYTES: usize = 8 << 20;

/// Starts `work` on a thread of its own, where it may wait for the disk and hold up only itself.
/// Dropping the returned future drops the work. What it hands to `tokio::spawn` runs on the shared thread.
pub fn apart<T, F>(work: F) -> impl Future<Output = Result<T>> + use<T, F>
where
    T: Send + 'static,
    F: Future<Output = T> + Send + 'static,
{
    let runtime = Handle::current();
    let (mut sender, output) = oneshot::channel();
    let work = work.in_current_span();
    let until_dropped = async move {
        tokio::select! {
            biased;
            () = sender.closed() => {}
            output = work => drop(sender.send(output)),
        }
    };
    let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
    let started = thread.spawn(move || runtime.block_on(until_dropped)).map(drop);
    async move {
        started.context("cannot start a thread")?;
        output.await.ok().context("pi-bridge hit a bug. Please report it, with `pi-bridge doctor --report`")
    }
}

/// Starts a process. macOS marks a new pipe as private in a second step, and a process that another
/// thread started between the two would hold it open.
pub fn spawn_alone<T>(spawn: impl FnOnce() -> T) -> T {
    static SPAWNING: Mutex<()> = Mutex::new(());
    let _alone = cfg!(target_os = "macos").then(|| SPAWNING.lock());
    spawn()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn work_that_blocks_holds_up_no_other() {
        let (release, released) = std::sync::mpsc::channel();
        let blocked = apart(async move { released.recv().unwrap() });
        let releasing = async { release.send(7).unwrap() };
        assert_eq!(tokio::join!(blocked, releasing).0.unwrap(), 7);
    }

    #[tokio::test]
    async fn dropped_work_ends_and_a_panic_is_an_error() {
        let (held, dropped) = oneshot::channel::<()>();
        drop(apart(async move {
            let _held = held;
            std::future::pending::<()>().await;
        }));
        assert!(dropped.await.is_err());
        assert!(apart(async { panic!("on purpose") }).await.is_err());
    }
}
