//! `envpull refresh`.

use super::Context;
use super::index::packages;
use super::pull::installer;
use crate::Result;

const EXAMPLES: &str = "Examples:
  envpull refresh

The default index is part of envpull, and changes only with it.";

/// Update the local copies of the added indexes
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {}

pub(super) fn run(_args: Args, context: &Context) -> Result<()> {
    let counts = installer(context)?.refresh_indexes()?;
    if counts.is_empty() {
        context.remark("No index has been added, and the default one needs no refresh");
    }
    counts.iter().try_for_each(|(name, count)| {
        context.print(format_args!("{name} has {}", packages(*count)))
    })
}
