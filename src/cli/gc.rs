//! `envpull gc`.

use envpull_base::text::counted;
use indicatif::HumanBytes;

use super::Invocation;
use crate::Result;
use crate::ops::{Collected, GcOptions};

/// Delete the builds that no project, installed package or running program uses
#[derive(clap::Args)]
pub(super) struct Args {
    /// Also delete fetched repositories and the build tools' caches
    #[arg(long)]
    caches: bool,
    /// Also delete the builds that are kept for projects which have moved or are gone
    #[arg(long)]
    forget: bool,
}

pub(super) fn run(args: Args, context: &Invocation) -> Result<()> {
    let options = GcOptions::default().caches(args.caches).forget(args.forget);
    let Collected { builds, running, bytes, .. } = context.installer()?.gc(options)?;
    let count = |builds| counted(builds, "build");
    if running > 0 {
        context.remark(format_args!("Spared {} that running programs use", count(running)));
    }
    context.print(format_args!("Deleted {} and freed {}", count(builds), HumanBytes(bytes)))
}
