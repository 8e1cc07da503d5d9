//! The flags that every command takes.

#[derive(Clone, Copy, clap::Args)]
#[command(next_help_heading = "Global options")]
pub(super) struct Flags {
    /// Print only results and errors
    #[arg(long, short, global = true, conflicts_with = "verbose")]
    pub(super) quiet: bool,
    /// Also print the output of build tools
    #[arg(long, short, global = true)]
    pub(super) verbose: bool,
    /// Never use the network
    #[arg(long, global = true)]
    pub(super) offline: bool,
}
