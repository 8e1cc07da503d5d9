//! `envpull list`.

use serde_json::{Value as Json, json};

use super::Context;
use crate::{Registry, Result, Spec};

const EXAMPLES: &str = "Examples:
  envpull list
  envpull list --json | jq -r '.[] | select(.kind == \"python\") | .id'";

/// `info` has the whole of a note.
const NOTE_WIDTH: usize = 100;

/// List the ids, and what keeps any from playing
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// Print one array, whose items have id, kind, source, version, commit and any obstacle
    #[arg(long)]
    json: bool,
}

pub(super) fn run(args: Args, context: &Context) -> Result<()> {
    let specs = Registry::from_env()?.list()?;
    if args.json {
        return context.print_json(&specs.iter().map(to_json).collect::<Vec<_>>());
    }
    let row = |spec: &Spec| {
        let [source, version, commit] =
            [&spec.source, &spec.version, &spec.commit].map(|it| it.clone().unwrap_or_default());
        [
            spec.id.clone(),
            spec.kind.name().into(),
            source,
            version,
            format!("{commit:.10}"),
            note(spec),
        ]
    };
    let notes = if specs.iter().any(|spec| spec.obstacle.is_some()) { "NOTE" } else { "" };
    let heading = ["ID", "KIND", "SOURCE", "VERSION", "COMMIT", notes].map(String::from);
    context.print_table(&[heading].into_iter().chain(specs.iter().map(row)).collect::<Vec<_>>())
}

fn note(spec: &Spec) -> String {
    console::truncate_str(spec.obstacle.as_deref().unwrap_or_default(), NOTE_WIDTH, "…").into()
}

pub(super) fn to_json(spec: &Spec) -> Json {
    let Spec { id, kind, source, version, commit, obstacle, .. } = spec;
    let mut item = json!({
        "id": id, "kind": kind.name(), "source": source, "version": version, "commit": commit,
    });
    if let Some(obstacle) = obstacle {
        item["obstacle"] = obstacle.as_str().into();
    }
    item
}
