//! `envpull index`.

use std::path::PathBuf;

use envpull_base::text::counted;
use envpull_index::settings::Location;
use serde_json::json;

use super::Invocation;
use crate::Result;
use crate::ops::indexes::{self, IndexSummary};

/// Add, list, remove or create indexes
#[derive(clap::Args)]
pub(super) struct Args {
    #[command(subcommand)]
    action: IndexCommand,
}

#[derive(clap::Subcommand)]
enum IndexCommand {
    /// Add an index, and fetch a copy of it
    Add {
        /// What to call it
        name: String,
        /// A git repository, a folder, or a web address under which a folder is served
        url: String,
    },
    /// List the indexes in the order in which they are asked
    List {
        /// Print one JSON array
        #[arg(long)]
        json: bool,
    },
    /// Forget an index; what was pulled through it stays
    Remove {
        /// Its name
        name: String,
    },
    /// Make a folder an index, or check and list its entries after they were edited
    Init {
        /// The folder, which is created if need be
        dir: PathBuf,
    },
}

pub(super) fn run(args: Args, context: &Invocation) -> Result<()> {
    match args.action {
        IndexCommand::Add { name, url } => {
            let count = context.installer()?.add_index(&name, &url)?;
            context.print(format_args!("Added {name} with {}", packages(count)))
        }
        IndexCommand::List { json } => list(&context.installer()?.indexes()?, json, context),
        IndexCommand::Remove { name } => {
            context.installer()?.remove_index(&name)?;
            context.print(format_args!("Removed {name}"))
        }
        IndexCommand::Init { dir } => {
            let count = indexes::init(&dir)?;
            context.print(format_args!("{} is an index with {}", dir.display(), packages(count)))
        }
    }
}

fn packages(count: usize) -> String {
    counted(count, "package")
}

fn list(indexes: &[IndexSummary], as_json: bool, context: &Invocation) -> Result<()> {
    let kind = |index: &IndexSummary| match index.location {
        Some(Location::Git(_)) => "git",
        Some(Location::Folder(_)) => "folder",
        Some(Location::Http(_)) => "http",
        None => "embedded",
    };
    let url = |index: &IndexSummary| index.location.as_ref().map(ToString::to_string);
    if as_json {
        let item = |it: &IndexSummary| json!({ "name": it.name, "kind": kind(it), "url": url(it), "packages": it.packages });
        return context.print_json(&indexes.iter().map(item).collect::<Vec<_>>());
    }
    let row = |index: &IndexSummary| {
        let count = index.packages.map_or("no copy".into(), packages);
        [index.name.clone(), kind(index).into(), count, url(index).unwrap_or_default()]
    };
    context.print_table(&indexes.iter().map(row).collect::<Vec<_>>())
}
