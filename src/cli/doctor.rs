//! `envpull doctor`.

use super::Invocation;
use crate::ops::authoring::{Health, diagnose};
use crate::{Error, ErrorKind, Registry, Result};

/// Report on the tools, git's rewrites, the sandbox and the store
#[derive(clap::Args)]
pub(super) struct Args {}

pub(super) fn run(_: Args, context: &Invocation) -> Result<()> {
    let lines = diagnose(&Registry::from_env()?);
    let faults = lines.iter().filter(|line| line.health == Health::Broken).count();
    let rows = lines.into_iter().map(|line| {
        let mark = match line.health {
            Health::Fine => "ok",
            Health::Lacking => "note",
            Health::Broken => "broken",
        };
        [mark.into(), line.subject.into(), line.detail]
    });
    // A closed pipe counts as success, and must not hide a fault.
    let printed = context.print_table(&rows.collect::<Vec<_>>());
    match faults {
        0 => printed,
        _ => Err(Error::new(ErrorKind::DamagedStore, "what is marked `broken` needs mending")),
    }
}
