//! A pi in use, from its start to its end.

use crate::engine::guard;
use crate::os::identity::Identity;
use crate::os::storage::{append_private, random_id};
use crate::pi::launch::{Launch, Session};
use crate::pi::process::Pi;
use crate::records::conversation::new_session_file;
use anyhow::Result;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;
use tokio::sync::OwnedSemaphorePermit;

const EXIT_GRACE: Duration = Duration::from_millis(500);

/// The pi that a run needs.
pub struct Order {
    pub launch: Launch,
    /// `None` for a new conversation.
    pub session_file: Option<PathBuf>,
    /// The conversation last ran in another folder.
    pub has_moved: bool,
    /// The host supplies the project's instruction files, so those that pi has loaded do not matter.
    pub host_instructs: bool,
}

pub struct Lease {
    pub pi: Pi,
    pub(super) fingerprint: u64,
    /// Two processes on one session file would branch it silently.
    claim: Option<File>,
}

fn claim(session_file: &Path) -> Option<File> {
    append_private(&session_file.with_extension("lock")).ok().filter(|lock| lock.try_lock().is_ok())
}

impl Order {
    pub(super) fn for_spare(launch: &Launch) -> Self {
        Self { launch: launch.clone(), session_file: None, has_moved: false, host_instructs: true }
    }

    pub(super) fn fingerprint(&self) -> u64 {
        crate::pi::config::fingerprint(&self.launch.environment, &self.launch.cwd, self.host_instructs)
    }
}

impl Lease {
    pub(super) fn start(order: &Order, fingerprint: u64, starting: OwnedSemaphorePermit) -> Result<Self> {
        let claim = order.session_file.as_deref().and_then(claim).filter(|_| !order.has_moved);
        let session = match order.session_file.clone() {
            None => Session::Open(new_session_file()?),
            Some(file) if claim.is_some() => Session::Open(file),
            Some(file) => Session::Fork(file),
        };
        let tag = guard::tag_prefix(Identity::own()) + &random_id()[..8];
        Ok(Self { pi: Pi::start(&order.launch, &session, tag, starting)?, fingerprint, claim })
    }

    pub fn claim(&mut self, session_file: &Path) {
        if self.claim.is_none() {
            self.claim = claim(session_file);
        }
    }

    /// Ends pi and whatever it started.
    pub async fn retire(self) {
        let tag = self.pi.tag.clone();
        self.pi.end(EXIT_GRACE).await;
        if let Some(claim) = self.claim {
            // Closing it is not enough while another thread, which is starting a process, shares it.
            let _ = claim.unlock();
        }
        let _ = tokio::task::spawn_blocking(move || guard::sweep(&tag)).await;
    }
}
