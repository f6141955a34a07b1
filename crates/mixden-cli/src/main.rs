//! The `mixden` command.

fn main() -> std::process::ExitCode {
    mixden_cli::run(std::env::args_os()).into()
}
