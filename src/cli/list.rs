//! `envpull list`.

use envpull_envs::MINIGRID;
use serde_json::{Value as Json, json};

use super::Invocation;
use crate::{Kind, Registry, Result, Spec};

/// `info` has the whole of a note.
const NOTE_WIDTH: usize = 100;

/// List the ids, and what keeps any from playing
#[derive(clap::Args)]
pub(super) struct Args {
    /// Give each built-in MiniGrid task a row of its own
    #[arg(long)]
    all: bool,
    /// Print one array of all ids, with id, kind, source, version, commit and any obstacle
    #[arg(long)]
    json: bool,
}

pub(super) fn run(args: Args, context: &Invocation) -> Result<()> {
    let mut specs = Registry::from_env()?.list()?;
    if args.json {
        return context.print_json(&specs.iter().map(to_json).collect::<Vec<_>>());
    }
    if !args.all {
        fold_minigrid(&mut specs);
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

/// Its many ids would push what the user has pulled off the screen.
fn fold_minigrid(specs: &mut Vec<Spec>) {
    let is_task = |spec: &Spec| spec.kind == Kind::Core && spec.group.as_deref() == Some(MINIGRID);
    let count = specs.iter().filter(|spec| is_task(spec)).count();
    specs.dedup_by(|one, other| is_task(one) && is_task(other));
    for first in specs.iter_mut().filter(|spec| is_task(spec)) {
        first.id = format!("envpull/MiniGrid-* ({count}, see --all)");
    }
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
