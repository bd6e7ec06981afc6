//! The processes that a harness has started, directly or not. They carry its mark in their environment.

use crate::{Harness, within};
pub use rustix::process::Signal;
use std::time::Duration;
use sysinfo::{ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

pub(crate) const MARK: &str = "PI_BRIDGE_BED";

#[derive(Clone, Debug)]
pub struct Process {
    pub pid: u32,
    pub parent: Option<u32>,
    /// `supervise`, `step` or `guard` for ours, `pi` for pi; else the command line.
    pub name: String,
    pub memory_bytes: u64,
    /// Started by pi-bridge or by one of its pi processes.
    pub is_bridges: bool,
}

impl Process {
    pub fn kill(&self) {
        self.signal(Signal::KILL);
    }

    pub fn signal(&self, signal: Signal) {
        let _ = rustix::process::kill_process(
            rustix::process::Pid::from_raw(self.pid.cast_signed()).unwrap(),
            signal,
        );
    }
}

impl Harness {
    pub fn processes(&self) -> Vec<Process> {
        let details = ProcessRefreshKind::nothing().without_tasks().with_memory();
        let details = details.with_environ(UpdateKind::Always).with_cmd(UpdateKind::Always);
        let (mut system, mark) = (System::new().unwrap(), format!("{MARK}={}", self.dir.path().display()));
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);
        let marked = system
            .processes()
            .values()
            .filter(|process| process.environ().iter().any(|entry| *entry == *mark));
        let described = marked.filter(|process| process.status() != ProcessStatus::Zombie).map(|process| {
            let words: Vec<_> = process.cmd().iter().map(|word| word.to_string_lossy()).collect();
            let is_ours = words.first().is_some_and(|program| program.ends_with("pi-bridge"));
            let is_tagged = process
                .environ()
                .iter()
                .any(|entry| entry.to_string_lossy().starts_with("PI_BRIDGE_PROCESS="));
            let is_pi =
                words.iter().take(2).any(|word| word == "pi" || word == "pi-rpc" || word.ends_with("/pi"));
            let name = match words.get(1) {
                Some(role) if is_ours => role.to_string(),
                _ if is_pi => "pi".into(),
                _ => words.join(" "),
            };
            let (pid, parent) = (process.pid().as_u32(), process.parent().map(|parent| parent.as_u32()));
            Process { pid, parent, name, memory_bytes: process.memory(), is_bridges: is_ours || is_tagged }
        });
        described.collect()
    }

    pub fn processes_named(&self, name: &str) -> Vec<Process> {
        self.processes().into_iter().filter(|process| process.name == name).collect()
    }

    /// The one process of this name, once it is there.
    #[track_caller]
    pub fn process(&self, name: &str) -> Process {
        let found =
            within(crate::PATIENCE, || Some(self.processes_named(name)).filter(|found| found.len() == 1));
        found.unwrap_or_else(|| panic!("expected one {name} among {:#?}", self.processes())).remove(0)
    }

    /// No process or socket of pi-bridge's or pi's is there within five seconds.
    #[track_caller]
    pub fn assert_nothing_left(&self) {
        let left = || {
            let sockets =
                self.dir.path().join(format!("tmp/pi-bridge-{}", rustix::process::getuid().as_raw()));
            let sockets = std::fs::read_dir(sockets)
                .into_iter()
                .flatten()
                .flatten()
                .map(|entry| format!("{:?}", entry.path()));
            let processes = self.processes().into_iter().filter(|process| process.is_bridges);
            processes.map(|process| process.name).chain(sockets).collect::<Vec<_>>()
        };
        assert!(
            within(Duration::from_secs(5), || left().is_empty().then_some(())).is_some(),
            "left behind: {:?}",
            left()
        );
    }

    pub(crate) fn kill_all(&self) {
        within(Duration::from_secs(5), || {
            let processes = self.processes();
            processes.iter().for_each(Process::kill);
            processes.is_empty().then_some(())
        });
    }
}
