//! `envpull publish`.

use envpull_package::request::BuildOptions;

use super::Context;
use crate::Result;

const EXAMPLES: &str = "Examples:
  envpull publish
  envpull publish github.com/alice/mazes@v1.2.0 --index lab
  envpull publish pypi:minigrid --adopt

A folder stands for its checked-out commit at `origin`, so push that first.";

/// Check a package, and list it in an index
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// A repository, a working copy of one, or pypi:NAME
    #[arg(default_value = ".")]
    source: String,
    /// The index, if several have been added
    #[arg(long, value_name = "NAME")]
    index: Option<String>,
    /// Publish even if an id plays differently than in its last published version
    #[arg(long)]
    accept_changes: bool,
    /// Have it pulled with --adopt
    #[arg(long, help_heading = "Python packages")]
    adopt: bool,
    /// Have it pulled with this requirement
    #[arg(long, value_name = "REQUIREMENT", help_heading = "Python packages")]
    with: Vec<String>,
    /// Have it pulled with this id for an environment that it does not register
    #[arg(long, value_name = "ID=MODULE:CALLABLE", value_parser = super::pull::named, help_heading = "Python packages")]
    env: Vec<(String, String)>,
    /// Have it built on this version of Python
    #[arg(long, value_name = "VERSION", help_heading = "Python packages")]
    python: Option<String>,
    /// Have it built with the dependencies of this day
    #[arg(long, value_name = "DATE", help_heading = "Python packages")]
    as_of: Option<String>,
}

pub(super) fn run(args: Args, context: &Context) -> Result<()> {
    let Args { source, index, accept_changes, adopt, with, env, python, as_of } = args;
    let env = env.into_iter().collect();
    let options = BuildOptions { adopt, with, env, python, as_of, ..BuildOptions::default() };
    let done = context.installer()?.publish(&source, index.as_deref(), options, accept_changes)?;
    let verb = if done.is_new { "Published" } else { "Already published:" };
    context.print(format_args!("{verb} {} in {}", done.label, done.index))
}
