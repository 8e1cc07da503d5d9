//! `envpull scoreboard`.

use std::path::PathBuf;

use super::Context;
use crate::Result;
use crate::record::scoreboard;
use crate::text::counted;

/// Build a static site from record folders
#[derive(clap::Args)]
#[command(after_help = "Example:
  envpull run CartPole-v1 --episodes 100 --record runs/random --video
  envpull scoreboard runs --out site")]
pub(super) struct Args {
    /// Folders to search, with all below them, for episode files and videos
    #[arg(required = true, value_name = "DIR")]
    folders: Vec<PathBuf>,
    /// The folder for the site; an earlier scoreboard there is replaced
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

pub(super) fn run(args: Args, context: &Context) -> Result<()> {
    let site = scoreboard(&args.folders, &args.out, &context.progress())?;
    let (runs, environments) =
        (counted(site.runs, "run"), counted(site.environments, "environment"));
    context.remark(format_args!("Ranked {runs} of {environments}"));
    context.print(site.index.display())
}
