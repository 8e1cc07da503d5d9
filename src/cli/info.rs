//! `envpull info`.

use envpull_package::data::to_json;
use serde_json::{Value as Json, json};

use super::{Invocation, list};
use crate::{Description, Map, Options, Registry, Result, Spec, Value};

/// Show an environment's spec and spaces, and how it was built
#[derive(clap::Args)]
pub(super) struct Args {
    /// Such as alice/Maze-v0
    id: String,
    /// Print one object
    #[arg(long)]
    json: bool,
}

pub(super) fn run(args: Args, context: &Invocation) -> Result<()> {
    let (registry, progress) = (Registry::from_env()?, context.progress());
    let found = registry.find(&args.id, &progress)?;
    found.verify(envpull_store::Depth::Quick)?;
    let spec = &found.recipe.spec;
    let notes = registry.notes(&spec.id)?;
    // Only an environment knows its spaces. One that cannot start here still has a spec to show.
    let description = registry
        .make_with(
            &spec.id,
            &Options::default().isolate(found.is_pulled()).progress(progress.clone()),
        )
        .map(|env| env.description().clone())
        .inspect_err(|error| progress.warn(format_args!("its spaces are unknown: {error}")))
        .ok();
    if args.json {
        return context.print_json(&as_json(spec, description.as_ref(), &notes));
    }
    let mut rows = rows(spec, description.as_ref());
    rows.extend(notes.into_iter().map(|note| ["note".into(), note]));
    context.print_table(&rows)?;
    spec.description.iter().try_for_each(|text| context.print(format_args!("\n{}", text.trim())))
}

fn rows(spec: &Spec, description: Option<&Description>) -> Vec<[String; 2]> {
    fn joined(items: impl IntoIterator<Item: ToString>) -> Option<String> {
        Some(items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", "))
    }
    let rows = [
        ("id", Some(spec.id.clone())),
        ("summary", spec.summary.clone()),
        ("group", spec.group.clone()),
        ("kind", Some(spec.kind.name().into())),
        ("source", spec.source.clone()),
        ("version", spec.version.clone()),
        ("commit", spec.commit.clone()),
        ("entry", Some(spec.entry.clone())),
        ("kwargs", joined(spec.kwargs.iter().map(|(key, value)| format!("{key}={value}")))),
        ("wrappers", joined(&spec.wrappers)),
        ("max episode steps", joined(spec.max_episode_steps)),
        ("reward threshold", joined(spec.reward_threshold)),
        ("nondeterministic", spec.nondeterministic.then(|| "yes".into())),
        ("agents", description.and_then(|it| joined(&it.agents))),
        ("observation space", description.map(|it| it.observation_space.to_string())),
        ("action space", description.map(|it| it.action_space.to_string())),
        ("render modes", description.and_then(|it| joined(&it.render_modes))),
        ("install with", spec.pull_command.clone()),
    ];
    let filled = |(name, text): (&str, Option<String>)| {
        Some([name.into(), text.filter(|it| !it.is_empty())?])
    };
    rows.into_iter().filter_map(filled).collect()
}

fn as_json(spec: &Spec, description: Option<&Description>, notes: &[String]) -> Json {
    let map = |map: &Map| to_json(&map.clone().into());
    let wrappers = spec.wrappers.iter().map(|wrapper| {
        let args = to_json(&Value::List(wrapper.args.clone()));
        json!({ "entry": wrapper.entry, "args": args, "kwargs": map(&wrapper.kwargs) })
    });
    let modes =
        |it: &Description| it.render_modes.iter().map(|mode| mode.name()).collect::<Vec<_>>();
    let more = json!({
        "build": spec.build,
        "pull_command": spec.pull_command,
        "entry": spec.entry,
        "kwargs": map(&spec.kwargs),
        "wrappers": wrappers.collect::<Json>(),
        "max_episode_steps": spec.max_episode_steps,
        "reward_threshold": spec.reward_threshold,
        "nondeterministic": spec.nondeterministic,
        "group": spec.group,
        "summary": spec.summary,
        "description": spec.description,
        "observation_space": description.map(|it| to_json(&it.observation_space.to_value())),
        "action_space": description.map(|it| to_json(&it.action_space.to_value())),
        "agents": description.map(|it| &it.agents),
        "render_modes": description.map(modes),
        "notes": notes,
    });
    [list::to_json(spec), more].iter().filter_map(Json::as_object).flat_map(Clone::clone).collect()
}
