//! A small second process that cleans up after its parent, however the parent ends.

use crate::os::environment::Environment;
use crate::os::identity::Identity;
use crate::os::storage::{entries, socket_dir};
use crate::os::threads::spawn_alone;
use crate::pi::config::{REFRESH_LIMIT, is_refreshing_login};
use crate::pi::process::TAG_VARIABLE;
use crate::records::store::Store;
use anyhow::{Context, Result};
use rustix::process::Signal;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use sysinfo::{Process, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

const SWEEP_PAUSE: Duration = Duration::from_millis(50);
const SWEEPS_BEFORE_KILL: usize = 10;
const MOST_SWEEPS: usize = 40;

/// The guard acts when its standard input closes, which the parent's death does too.
pub fn spawn() -> Result<Child> {
    let owner = Identity::own();
    let mut command = Command::new(std::env::current_exe()?);
    command.args(["guard", &owner.pid.to_string(), &owner.started.to_string()]);
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    command.env_remove(TAG_VARIABLE).process_group(0).current_dir("/");
    spawn_alone(|| command.spawn()).context("cannot start pi-bridge's guard process")
}

/// The start of every tag of `owner`'s pi processes.
pub fn tag_prefix(owner: Identity) -> String {
    format!("pi-{owner}-")
}

/// Waits for `owner` to end, then ends its processes and records and removes its sockets.
pub fn outlive(owner: Identity) -> Result<()> {
    std::io::copy(&mut std::io::stdin(), &mut std::io::sink())?;
    // The pipe closes a moment before the rest of the process is gone.
    while owner.is_alive() {
        std::thread::sleep(Duration::from_millis(10));
    }
    // And its last threads can outlast its main one, holding its sockets open.
    std::thread::sleep(SWEEP_PAUSE);
    let prefix = tag_prefix(owner);
    sweep(&prefix);
    for socket in entries(&socket_dir()?) {
        if socket.file_name().is_some_and(|name| name.to_string_lossy().starts_with(&prefix)) {
            let _ = std::fs::remove_file(socket);
        }
    }
    Store::open()?.close_orphans();
    Ok(())
}

/// Ends every process whose tag starts with `prefix`: SIGTERM first, SIGKILL for any that stay.
/// Both wait for the refresh of a login, since pi exits at once on a second SIGTERM.
pub fn sweep(prefix: &str) {
    let deadline = Instant::now() + REFRESH_LIMIT;
    let mut round = 0;
    let mut alive: Vec<(Identity, Environment)> = vec![];
    while round < MOST_SWEEPS {
        alive = tagged(prefix, &Vec::from_iter(alive.iter().map(|(process, _)| *process)));
        let Some((_, environment)) = alive.first() else { return };
        if !is_refreshing_login(environment) || Instant::now() > deadline {
            for (process, _) in &alive {
                if round == 0 {
                    process.signal(Signal::TERM);
                } else if round >= SWEEPS_BEFORE_KILL {
                    process.signal(Signal::KILL);
                }
            }
            round += 1;
        }
        std::thread::sleep(SWEEP_PAUSE);
    }
}

/// With their descendants, which may have cleared their environment, and those of `known` that live.
/// Oldest first, so that pi comes before what it started.
fn tagged(prefix: &str, known: &[Identity]) -> Vec<(Identity, Environment)> {
    let wanted = format!("{TAG_VARIABLE}={prefix}");
    let with_environment = ProcessRefreshKind::nothing().without_tasks().with_environ(UpdateKind::Always);
    let Ok(mut system) = System::new() else { return vec![] };
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, with_environment);
    let is_tag = |variable: &OsString| variable.as_encoded_bytes().starts_with(wanted.as_bytes());
    let described = |process: &Process| {
        let variables = process.environ().iter().filter_map(|variable| variable.to_str()?.split_once('='));
        let environment = Environment(variables.map(|(name, value)| (name.into(), value.into())).collect());
        Some((Identity::of_listed(process)?, environment))
    };
    let is_marked = |process: &Process| {
        process.environ().iter().any(is_tag)
            || known.iter().any(|known| known.pid == process.pid().as_u32() && known.is_alive())
    };
    let lineage =
        |process| std::iter::successors(Some(process), |child: &&Process| system.process(child.parent()?));
    // The guard of a pi-bridge that a command started has that one's work to finish.
    let is_guard = |process: &Process| process.name() == "pi-bridge" && !is_marked(process);
    let processes = system.processes().values();
    let processes =
        processes.filter(|process| lineage(*process).take_while(|above| !is_guard(above)).any(is_marked));
    let mut found: Vec<_> = processes.filter_map(described).collect();
    found.sort_by_key(|(process, _)| (process.started, process.pid));
    found
}
