//! `envpull scoreboard`.

use std::path::PathBuf;

use envpull_base::text::counted;

use super::Invocation;
use super::run::{Weights, weights};
use crate::Result;
use crate::record::weighted_scoreboard;

/// Build a static site from record folders
#[derive(clap::Args)]
pub(super) struct Args {
    /// Folders to search, with all below them, for episode files and videos
    #[arg(required = true, value_name = "DIR")]
    folders: Vec<PathBuf>,
    /// The folder for the site; an earlier scoreboard there is replaced
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Rank a vector or dict return by its dot product with these, such as 1,0.5,-2
    #[arg(long, value_name = "WEIGHTS", value_parser = weights, allow_hyphen_values = true)]
    reward_weights: Option<Weights>,
}

pub(super) fn run(args: Args, context: &Invocation) -> Result<()> {
    let weights = args.reward_weights.map(|weights| weights.0).unwrap_or_default();
    let site = weighted_scoreboard(&args.folders, &args.out, &weights, &context.progress())?;
    let (runs, environments) =
        (counted(site.runs, "run"), counted(site.environments, "environment"));
    context.remark(format_args!("Ranked {runs} of {environments}"));
    context.print(site.index.display())
}
