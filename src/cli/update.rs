//! `envpull update`.

use super::Invocation;
use super::pull::print_changes;
use crate::Result;
use crate::ops::UpdateOptions;

/// Move packages to the newest versions that were asked for
#[derive(clap::Args)]
pub(super) struct Args {
    /// The one package to move [default: all]
    source: Option<String>,
    /// Take a new build even if an id then plays differently, or its tag has moved
    #[arg(long)]
    accept_changes: bool,
}

pub(super) fn run(args: Args, context: &Invocation) -> Result<()> {
    let options = UpdateOptions::default().accept_changes(args.accept_changes);
    print_changes(&context.installer()?.update(args.source.as_deref(), options)?, context)
}
