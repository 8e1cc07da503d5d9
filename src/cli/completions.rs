//! `envpull completions`.

use clap::CommandFactory;
use clap_complete::Shell;

use super::{Cli, Invocation};
use crate::Result;

/// Print the script that completes envpull's commands in a shell
#[derive(clap::Args)]
pub(super) struct Args {
    /// The shell that will read it
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub(super) fn run(args: Args, context: &Invocation) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "envpull", &mut script);
    context.print(String::from_utf8_lossy(&script).trim_end())
}
