fn main() -> std::process::ExitCode {
    claude_watchdog::cli::main()
}
