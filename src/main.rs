fn main() -> std::process::ExitCode {
    pi_bridge::cli::main()
}
