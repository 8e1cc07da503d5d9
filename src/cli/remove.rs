//! `envpull remove`.

use super::Invocation;
use super::pull::print_changes;
use crate::Result;

/// Uninstall a package or a derived id
#[derive(clap::Args)]
pub(super) struct Args {
    /// The package's source, or one of its ids. A derived or retained id goes alone
    source: String,
}

pub(super) fn run(args: Args, context: &Invocation) -> Result<()> {
    print_changes(&context.installer()?.remove(&args.source)?, context)
}
