//! `envpull yank`.

use super::Invocation;
use crate::Result;

/// Hide a published version from new resolutions
#[derive(clap::Args)]
pub(super) struct Args {
    /// The package and its version
    #[arg(value_name = "SOURCE@VERSION")]
    source: String,
    /// The index, if several have been added
    #[arg(long, value_name = "NAME")]
    index: Option<String>,
    /// Offer the version again
    #[arg(long)]
    undo: bool,
}

pub(super) fn run(args: Args, context: &Invocation) -> Result<()> {
    let done = context.installer()?.yank(&args.source, args.index.as_deref(), !args.undo)?;
    let verb = match (args.undo, done.is_new) {
        (false, true) => "Yanked",
        (false, false) => "Already yanked:",
        (true, true) => "Restored",
        (true, false) => "Not yanked:",
    };
    context.print(format_args!("{verb} {done}"))
}
