//! `envpull refresh`.

use envpull_base::text::counted;

use super::Invocation;
use crate::Result;

/// Update the local copies of the added indexes
#[derive(clap::Args)]
pub(super) struct Args {}

pub(super) fn run(_args: Args, context: &Invocation) -> Result<()> {
    let indexes = context.installer()?.refresh_indexes()?;
    if indexes.is_empty() {
        context.remark("No index has been added, and the default one needs no refresh");
    }
    indexes.iter().try_for_each(|index| {
        context.print(format_args!("{} has {}", index.name, counted(index.packages, "package")))
    })
}
