//! `envpull sync`.

use std::path::Path;

use super::Context;
use super::pull::{installer, print_changes};
use crate::Result;
use crate::install::contents::OWN_FILE;
use crate::ops::SyncOptions;

const EXAMPLES: &str = "Examples:
  envpull sync
  envpull sync --locked --offline

Outside a project, it mends the user-wide registry's missing and damaged builds.";

/// Install what the project's lock pins
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// Fail if the lock would have to change
    #[arg(long)]
    locked: bool,
    /// Build without playing, as on a machine with no display or GPU
    #[arg(long)]
    no_probe: bool,
    /// Take a version that envpull.toml newly asks for even if an id then plays differently
    #[arg(long, conflicts_with = "locked")]
    accept_changes: bool,
}

pub(super) fn run(args: Args, context: &Context) -> Result<()> {
    let mut installer = installer(context)?;
    // A project is known by its lock, which is what this command writes when it is missing.
    if installer.registry().project().is_none() && Path::new(OWN_FILE).exists() {
        installer = installer.in_project(".");
    }
    let options = SyncOptions::default().locked(args.locked).probe(!args.no_probe);
    let changes = installer.sync(options.accept_changes(args.accept_changes))?;
    if changes.is_empty() {
        context.remark(format_args!("There are no packages in {}", installer.registry()));
    }
    print_changes(&changes, context)
}
