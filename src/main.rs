//! The `envpull` command.

fn main() -> std::process::ExitCode {
    envpull::cli::main(std::env::args_os()).into()
}
