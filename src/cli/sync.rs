//! `envpull sync`.

use super::Invocation;
use super::pull::print_changes;
use crate::ops::SyncOptions;
use crate::{ErrorKind, Result};

/// Install what the project's lock pins
#[derive(clap::Args)]
pub(super) struct Args {
    /// Fail if the lock would have to change
    #[arg(long)]
    locked: bool,
    /// Build without playing, as on a machine with no display or GPU
    #[arg(long)]
    no_probe: bool,
    /// Take a rebuild, or a version that envpull.toml newly asks for, even if it plays differently
    #[arg(long, conflicts_with = "locked")]
    accept_changes: bool,
}

pub(super) fn run(args: Args, context: &Invocation) -> Result<()> {
    let installer = context.installer()?;
    let options = SyncOptions::default().locked(args.locked).probe(!args.no_probe);
    let changes = installer.sync(options.accept_changes(args.accept_changes));
    let changes = changes.map_err(|error| match (error.kind(), error.hint()) {
        (ErrorKind::Probe, None) => {
            error.with_hint("if only this machine lacks a display or a GPU, add --no-probe")
        }
        _ => error,
    })?;
    if changes.is_empty() {
        context.remark("There are no packages to install");
    }
    print_changes(&changes, context)
}
