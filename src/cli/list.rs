//! `envpull list`.

use serde_json::{Value as Json, json};

use super::Context;
use crate::{Registry, Result, Spec};

const EXAMPLES: &str = "Examples:
  envpull list
  envpull list --json | jq -r '.[] | select(.kind == \"python\") | .id'";

/// List the ids that can be made
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// Print one array, whose items have id, kind, source, version and commit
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
        [spec.id.clone(), spec.kind.name().into(), source, version, format!("{commit:.10}")]
    };
    let heading = ["ID", "KIND", "SOURCE", "VERSION", "COMMIT"].map(String::from);
    context.print_table(&[heading].into_iter().chain(specs.iter().map(row)).collect::<Vec<_>>())
}

pub(super) fn to_json(spec: &Spec) -> Json {
    let Spec { id, kind, source, version, commit, .. } = spec;
    json!({ "id": id, "kind": kind.name(), "source": source, "version": version, "commit": commit })
}
