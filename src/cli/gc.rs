//! `envpull gc`.

use indicatif::HumanBytes;

use super::Context;
use super::pull::installer;
use crate::Result;
use crate::ops::Collected;

const EXAMPLES: &str = "Examples:
  envpull gc
  envpull gc --caches";

/// Delete the builds that no registry, lock or running program uses
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// Also delete fetched repositories and the build tools' caches
    #[arg(long)]
    caches: bool,
}

pub(super) fn run(args: Args, context: &Context) -> Result<()> {
    let Collected { builds, running, bytes } = installer(context)?.gc(args.caches)?;
    let count = |builds| format!("{builds} build{}", if builds == 1 { "" } else { "s" });
    if running > 0 {
        context.remark(format_args!("Spared {} that running programs use", count(running)));
    }
    context.print(format_args!("Deleted {} and freed {}", count(builds), HumanBytes(bytes)))
}
