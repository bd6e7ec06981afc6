//! The user's own command, run by the terminal.

use crate::engine::guard::{sweep, tag_prefix};
use crate::os::environment::Environment;
use crate::os::git::LOCATION_VARIABLES;
use crate::os::identity::Identity;
use crate::os::threads::spawn_alone;
use crate::pi::process::TAG_VARIABLE;
use crate::workflows::executor::{Exit, Script};
use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, kill_process_group};
use std::process::Stdio;

pub async fn run(
    script: &Script,
    output: &std::fs::File,
    environment: &Environment,
    stopped: impl Future<Output = ()>,
) -> Result<Exit> {
    // The tag lets the guard end the command if this process is killed.
    let tag = tag_prefix(Identity::own()) + &crate::os::storage::random_id();
    let mut command = tokio::process::Command::new("/bin/sh");
    command.args(["-c", &script.text]).current_dir(&script.cwd).process_group(0);
    command.env_clear().envs(&environment.0).envs(script.variables.clone()).env(TAG_VARIABLE, &tag);
    for name in LOCATION_VARIABLES {
        command.env_remove(name);
    }
    command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output.try_clone()?);
    let mut child = spawn_alone(|| command.spawn()).context("cannot start /bin/sh")?;
    let group = child.id().and_then(|pid| Pid::from_raw(pid.cast_signed()));
    let exit = tokio::select! {
        biased;
        () = stopped => Exit::Interrupted,
        status = child.wait() => status?.code().map_or(Exit::Killed, Exit::Code),
        () = tokio::time::sleep(script.time_limit) => Exit::TimedOut,
    };
    tokio::task::spawn_blocking(move || sweep(&tag)).await?;
    // A process that has dropped the tag and lost its parent is still in the group.
    if let Some(group) = group {
        let _ = kill_process_group(group, Signal::KILL);
    }
    Ok(exit)
}
