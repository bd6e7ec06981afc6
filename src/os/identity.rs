//! Telling a process from a later one that reuses its pid.

use rustix::process::Signal;
use serde::{Deserialize, Serialize};
use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    pub pid: u32,
    /// In seconds, as the kernel keeps it, so that a change of the clock does not move it: after
    /// boot on Linux, after 1970 on macOS.
    pub started: u64,
}

impl Identity {
    /// `None` once the process has ended, reaped or not.
    pub fn of(pid: u32) -> Option<Self> {
        let mut system = System::new().ok()?;
        let pid = Pid::from_u32(pid);
        let only = ProcessesToUpdate::Some(&[pid]);
        system.refresh_processes_specifics(only, true, ProcessRefreshKind::nothing().without_tasks());
        Self::of_listed(system.process(pid)?)
    }

    pub fn of_listed(process: &Process) -> Option<Self> {
        let ended = matches!(process.status(), ProcessStatus::Zombie | ProcessStatus::Dead);
        let epoch = if cfg!(target_os = "linux") { System::boot_time().unwrap_or_default() } else { 0 };
        let started = process.start_time().saturating_sub(epoch);
        (!ended).then_some(Self { pid: process.pid().as_u32(), started })
    }

    pub fn own() -> Self {
        static OWN: std::sync::OnceLock<Identity> = std::sync::OnceLock::new();
        let pid = std::process::id();
        *OWN.get_or_init(|| Self::of(pid).unwrap_or(Self { pid, started: 0 }))
    }

    pub fn is_alive(self) -> bool {
        Self::of(self.pid) == Some(self)
    }

    /// Signals this very process, or nothing. Says whether it did.
    pub fn signal(self, signal: Signal) -> bool {
        let pid = i32::try_from(self.pid).ok().and_then(rustix::process::Pid::from_raw);
        self.is_alive() && pid.is_some_and(|pid| rustix::process::kill_process(pid, signal).is_ok())
    }
}

impl std::fmt::Display for Identity {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}-{}", self.pid, self.started)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reused_pid_is_never_signalled() {
        let mut child = std::process::Command::new("sleep").arg("30").spawn().unwrap();
        let identity = Identity::of(child.id()).unwrap();
        let earlier_holder = Identity { started: identity.started.wrapping_sub(5), ..identity };
        assert!(!earlier_holder.signal(Signal::KILL));
        assert!(identity.is_alive());
        assert!(identity.signal(Signal::KILL));
        child.wait().unwrap();
        assert!(!identity.is_alive());
    }
}
