//! `envpull search`.

use std::io::{IsTerminal, stdout};

use crate::index::{Found, search};

use super::Invocation;
use crate::{Registry, Result};

/// The best come first, and would scroll off a terminal.
const MOST_ON_A_TERMINAL: usize = 20;

/// Search the indexes, the built-in environments and what is installed
#[derive(clap::Args)]
pub(super) struct Args {
    /// Words that must all occur in an id, source, group, summary or description
    #[arg(required = true)]
    text: Vec<String>,
    /// Print one JSON array
    #[arg(long)]
    json: bool,
}

pub(super) fn run(args: Args, context: &Invocation) -> Result<()> {
    let text = args.text.join(" ");
    let found = search(&Registry::from_env()?, &text)?;
    if args.json {
        return context.print_json(&found);
    }
    if found.is_empty() {
        context.remark(format_args!("Nothing matches `{text}`"));
    }
    let row = |Found { id, source, version, summary, .. }| {
        [
            id,
            source.unwrap_or("built in".into()),
            version.unwrap_or_default(),
            summary.unwrap_or_default(),
        ]
    };
    let first = found.first().filter(|it| it.index.is_some()).map(|it| it.id.clone());
    let (count, most) =
        (found.len(), if stdout().is_terminal() { MOST_ON_A_TERMINAL } else { usize::MAX });
    context.print_table(&found.into_iter().take(most).map(row).collect::<Vec<_>>())?;
    if count > most {
        context.remark(format_args!("{} more: add a word, or `| less` for all", count - most));
    }
    if let Some(id) = first {
        context.remark(format_args!("Pull one by its id, as in `envpull pull {id}`"));
    }
    Ok(())
}
