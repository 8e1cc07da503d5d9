//! `envpull completions`.

use clap::CommandFactory;
use clap_complete::Shell;

use super::{Cli, Context};
use crate::Result;

const EXAMPLES: &str = "Examples:
  envpull completions bash > ~/.local/share/bash-completion/completions/envpull
  envpull completions zsh > ~/.zfunc/_envpull
  envpull completions fish > ~/.config/fish/completions/envpull.fish";

/// Print the script that completes envpull's commands in a shell
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// The shell that will read it
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub(super) fn run(args: Args, context: &Context) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "envpull", &mut script);
    context.print(String::from_utf8_lossy(&script).trim_end())
}
