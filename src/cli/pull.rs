//! `envpull pull`, and what the other commands that change the registry share with it.

use std::path::PathBuf;

use super::Invocation;
use crate::ops::{Change, Outcome, PullOptions};
use crate::pull::advice::offers_adoption;
use crate::{Error, Result};

/// The most ids that are listed for one package, without `--verbose`.
const SHOWN_IDS: usize = 20;
/// How many stand for the ids of a package that has more.
const EXAMPLE_IDS: usize = 5;

/// Install a package: fetch it, build it and check that it plays
#[derive(clap::Args)]
pub(super) struct Args {
    /// A repository, a folder, pypi:NAME, or an id that an index lists
    #[arg(value_name = "SOURCE", required = true)]
    sources: Vec<String>,
    /// Follow a folder as it is edited
    #[arg(long, short)]
    editable: bool,
    /// Install the package without playing it, as on a machine with no display or GPU
    #[arg(long)]
    no_probe: bool,
    /// Replace an installed build even if an id then plays differently
    #[arg(long)]
    accept_changes: bool,
    /// Give every id the source's owner
    #[arg(long, help_heading = "Python packages")]
    adopt: bool,
    /// Add a requirement, or override one of the package's
    #[arg(long, value_name = "REQUIREMENT", help_heading = "Python packages")]
    with: Vec<String>,
    /// Name an environment that the package does not register
    #[arg(long, value_name = "ID=MODULE:CALLABLE", value_parser = named, help_heading = "Python packages")]
    env: Vec<(String, String)>,
    /// Build on this version of Python, such as 3.10
    #[arg(long, value_name = "VERSION", help_heading = "Python packages")]
    python: Option<String>,
    /// Use the dependencies of this day, such as 2021-03-01, and override nothing
    #[arg(long, value_name = "DATE", help_heading = "Python packages")]
    as_of: Option<String>,
    /// Use the versions in a pip constraints file, and override nothing
    #[arg(long, value_name = "FILE", help_heading = "Python packages")]
    constraints: Option<PathBuf>,
}

pub(super) fn named(text: &str) -> Result<(String, String), &'static str> {
    let (id, entry) = text.split_once('=').ok_or("write it as in Maze-v0=mazes.envs:Maze")?;
    Ok((id.trim().into(), entry.trim().into()))
}

pub(super) fn run(args: Args, context: &Invocation) -> Result<()> {
    let mut options = PullOptions::default()
        .adopt(args.adopt)
        .editable(args.editable)
        .probe(!args.no_probe)
        .accept_changes(args.accept_changes);
    options = args.with.into_iter().fold(options, PullOptions::with);
    options = args.env.into_iter().fold(options, |options, (id, entry)| options.env(id, entry));
    options = args.python.into_iter().fold(options, PullOptions::python);
    options = args.as_of.into_iter().fold(options, PullOptions::as_of);
    options = args.constraints.into_iter().fold(options, PullOptions::constraints);
    let pull = |options| context.installer()?.pull_with(&args.sources, &options);
    let changes = match pull(options.clone()) {
        // The flag would go for all the sources.
        Err(refusal)
            if offers_adoption(&refusal) && args.sources.len() == 1 && context.can_ask() =>
        {
            if !context.confirm(&format!("{}\nGive it those ids?", refusal.message())) {
                let declined = Error::new(refusal.kind(), "nothing was installed");
                return Err(declined.with_hint(refusal.hint().unwrap_or_default()));
            }
            pull(options.adopt(true))
        }
        changes => changes,
    };
    print_changes(&changes?, context)
}

/// Pulls on the way to another command, whose results stdout is kept for.
pub(super) fn pull_source(source: &str, context: &Invocation) -> Result<()> {
    let mut options = PullOptions::default();
    options.keeps_editable = true;
    remark_on(&context.installer()?.pull_with(&[source], &options)?, context);
    Ok(())
}

/// Builds the editable package behind `id` again, if it has been edited.
pub(super) fn refresh(id: &str, context: &Invocation) -> Result<()> {
    remark_on(&context.installer()?.refresh_editable(id)?, context);
    Ok(())
}

pub(super) fn print_changes(changes: &[Change], context: &Invocation) -> Result<()> {
    changes.iter().try_for_each(|change| context.print(describe(change, context)))
}

fn remark_on(changes: &[Change], context: &Invocation) {
    let changed = changes.iter().filter(|change| change.outcome != Outcome::Unchanged);
    changed.for_each(|change| context.remark(describe(change, context)));
}

fn describe(change: &Change, context: &Invocation) -> String {
    let verb = match change.outcome {
        Outcome::Installed => "Installed",
        Outcome::Updated => "Updated to",
        Outcome::Unchanged => "Already installed:",
        Outcome::Removed => "Removed",
    };
    let mut heading = vec![verb.into(), change.source.clone()];
    heading.extend(change.version.clone());
    heading.extend(change.commit.as_ref().map(|commit| format!("({commit:.10})")));
    let mut lines = vec![heading.join(" ")];
    if change.outcome != Outcome::Unchanged && change.ids != [&*change.source] {
        match context.flags.verbose || change.ids.len() <= SHOWN_IDS {
            true => lines.extend(change.ids.iter().cloned()),
            false => lines.extend(summary(change)),
        }
        lines.extend(change.notes.iter().map(|note| format!("note: {note}")));
    }
    lines.join("\n  ")
}

/// How many ids there are, and some of those that play, each at its highest version.
fn summary(change: &Change) -> Vec<String> {
    let count = change.ids.len();
    if change.outcome == Outcome::Removed {
        return vec![format!("{count} ids")];
    }
    let playing: Vec<_> = change.ids.iter().filter(|id| !change.broken.contains(*id)).collect();
    let broken = match count - playing.len() {
        0 => String::new(),
        broken => format!(", {broken} of which cannot play"),
    };
    let name = |id: &str| id.rsplit_once("-v").map(|(name, _)| name.to_owned());
    let highest = playing.chunk_by(|a, b| name(a) == name(b)).filter_map(<[_]>::last);
    let highest: Vec<_> = highest.collect();
    let examples = highest.iter().step_by(highest.len().div_ceil(EXAMPLE_IDS).max(1));
    let heading = format!("{count} ids{broken}; `envpull list` shows them all. Among them:");
    [heading].into_iter().chain(examples.map(ToString::to_string)).collect()
}
