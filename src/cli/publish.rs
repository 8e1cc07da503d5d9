//! `envpull publish`.

use super::Invocation;
use crate::Result;
use crate::ops::PublishOptions;

/// Check a package, and list it in an index
#[derive(clap::Args)]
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

pub(super) fn run(args: Args, context: &Invocation) -> Result<()> {
    let mut options =
        PublishOptions::default().adopt(args.adopt).accept_changes(args.accept_changes);
    options = args.with.into_iter().fold(options, PublishOptions::with);
    options = args.env.into_iter().fold(options, |options, (id, entry)| options.env(id, entry));
    options = args.python.into_iter().fold(options, PublishOptions::python);
    options = args.as_of.into_iter().fold(options, PublishOptions::as_of);
    let done = context.installer()?.publish(&args.source, args.index.as_deref(), &options)?;
    let verb = if done.is_new { "Published" } else { "Already published:" };
    context.print(format_args!("{verb} {done}"))
}
