//! `envpull init`.

use std::path::PathBuf;

use super::Invocation;
use crate::Result;

/// Start a project, whose lock pins its environments
#[derive(clap::Args)]
pub(super) struct Args {
    /// The project's folder
    #[arg(default_value = ".")]
    folder: PathBuf,
}

pub(super) fn run(args: Args, context: &Invocation) -> Result<()> {
    let project = context.installer()?.init(&args.folder)?;
    let folder = project.registry().project().unwrap_or(&args.folder);
    context.print(format_args!("Started a project in {}", folder.display()))
}
