#[cfg(not(unix))]
compile_error!("pi-bridge runs on Linux and macOS only. On Windows, run Claude Code and pi inside WSL.");

fn main() -> std::process::ExitCode {
    pi_bridge::cli::main()
}
