//! End-to-end scenarios on the real Claude Code, pi, git and tmux. `./test.sh` installs them.

mod delegation;
mod doctor;
mod install;
mod race;
mod review;

fn bed() -> bed::Bed {
    bed::Bed::new(env!("CARGO_BIN_EXE_pi-bridge"))
}
