//! `envpull remove`.

use super::Context;
use super::pull::print_changes;
use crate::Result;

const EXAMPLES: &str = "Examples:
  envpull remove github.com/ppaquette/gym-doom
  envpull remove user/Doom-v0

The build stays in the store until `envpull gc`.";

/// Take a package or a derived id out of the registry
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// The package's source, or one of its ids. A derived or retained id goes alone
    source: String,
}

pub(super) fn run(args: Args, context: &Context) -> Result<()> {
    print_changes(&context.installer()?.remove(&args.source)?, context)
}
