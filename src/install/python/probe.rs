//! Runs the worker's probe, which finds a package's ids and plays one for each entry point.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::Path;

use envpull_sdk::{Map, Value};
use serde::Deserialize;

use super::{Commission, OwnCode, Site};
use crate::backend::python::{BYTECODE, Launch, entry_point};
use crate::error::IoContext;
use crate::package::data;
use crate::package::python::{Record, Traits, Unplayed};
use crate::process::{self, Confinement};
use crate::{Error, ErrorKind, Result, Spec};

/// The probe ends after this long, once an id has played.
const BUDGET_SECONDS: f64 = 8.0;
const MAX_PROCESSES: usize = 4;
/// How long an import may take, and how long until the first id has played.
const PATIENCE_SECONDS: f64 = 120.0;

pub(super) struct Probed {
    pub registered: Vec<Spec>,
    pub unplayed: Vec<Unplayed>,
    /// The modules whose absence kept an id from playing.
    pub missing: Vec<String>,
}

/// Why a package does not play at all.
pub(super) struct Broken {
    pub error: Error,
    /// The module whose absence is the cause.
    pub module: Option<String>,
}

impl From<Error> for Broken {
    fn from(error: Error) -> Self {
        Self { error, module: None }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Answer {
    Broken(Failure),
    Found { registered: Vec<Registered>, modules: Vec<String> },
    Played { id: String, entry: String, traits: Option<Traits>, failure: Option<Failure> },
}

#[derive(Deserialize)]
struct Registered {
    id: String,
    entry: String,
    #[serde(deserialize_with = "data::map::deserialize")]
    kwargs: Map,
    max_episode_steps: Option<u32>,
    reward_threshold: Option<f64>,
    nondeterministic: bool,
    group: Option<String>,
    summary: Option<String>,
    description: Option<String>,
}

#[derive(Clone, Deserialize)]
struct Failure {
    kind: String,
    message: String,
    hint: Option<String>,
    module: Option<String>,
}

impl Failure {
    fn into_broken(self, context: &str, confinement: &Confinement) -> Broken {
        use ErrorKind::{Manifest, MissingModule, MissingTool, Probe};
        let named = ErrorKind::from_name(&self.kind);
        let kind = named.filter(|kind| [MissingModule, MissingTool, Manifest].contains(kind));
        let error = Error::new(kind.unwrap_or(Probe), self.message).context(context);
        let error = self.hint.into_iter().fold(error, Error::with_hint);
        Broken { error: confinement.explain(error), module: self.module }
    }
}

/// Adds what it learns to `record`.
pub(super) fn probe(
    request: &Commission,
    out: &Path,
    record: &mut Record,
    site: &Site,
) -> Result<Probed, Broken> {
    let bytecode = out.join(BYTECODE);
    fs::create_dir_all(&bytecode).doing("create", &bytecode)?;
    let launch = Launch::new(out, record.clone());
    let confinement = Confinement::for_package(site.home, site.source).write(bytecode);
    let confinement = confinement.playing(matches!(request.code, OwnCode::Editable(_)));
    let confinement = launch.reads().fold(confinement, Confinement::read);
    let question = Map::new()
        .with("declared", request.declared.iter().map(to_value).collect::<Vec<_>>())
        .with("play", request.probe)
        .with(
            "processes",
            std::thread::available_parallelism().map_or(1, usize::from).min(MAX_PROCESSES),
        )
        .with("budget", BUDGET_SECONDS)
        .with("patience", PATIENCE_SECONDS);
    let command = launch.probe_command(question)?;
    let finished = process::run(command, &confinement, site.log, site.progress)?;

    let (mut registered, mut failures) = (None, Vec::new());
    let mut played = BTreeMap::new();
    for answer in finished.stdout.lines().filter_map(|line| serde_json::from_str(line).ok()) {
        match answer {
            Answer::Broken(failure) => {
                return Err(failure.into_broken("the package cannot be imported", &confinement));
            }
            Answer::Found { registered: found, modules } => {
                registered = Some(found.into_iter().map(Spec::from).collect::<Vec<_>>());
                record.modules.extend(modules.into_iter().filter(|name| name.contains('.')));
            }
            Answer::Played { entry, traits: Some(traits), .. } => {
                drop(played.insert(entry, traits))
            }
            Answer::Played { id, entry, failure, .. } => {
                failures.extend(failure.map(|it| (id, entry, it)))
            }
        }
    }
    let died = || {
        let message =
            format!("importing the package ended with {}:\n{}", finished.status, finished.tail);
        confinement.explain(Error::new(ErrorKind::Probe, message.trim_end()))
    };
    let registered = registered.ok_or_else(died)?;
    let all = || request.declared.iter().chain(&registered);
    if all().next().is_none() {
        return Err(registers_nothing(record).into());
    }
    if request.probe && played.is_empty() {
        let first = all().find_map(|spec| failures.iter().find(|failure| failure.0 == spec.id));
        let (id, _, failure) = first.cloned().ok_or_else(died)?;
        return Err(failure.into_broken(&format!("{id} does not play"), &confinement));
    }

    let by_id: HashMap<_, _> = failures.iter().map(|(id, _, failure)| (id, failure)).collect();
    let unplayed = all().filter(|_| request.probe).filter_map(|spec| {
        let entry = entry_point(&spec.entry);
        match by_id.get(&spec.id) {
            Some(failure) => Some(unplayed(spec, Some(failure))),
            None if played.contains_key(entry) => None,
            None => Some(unplayed(spec, failures.iter().find(|it| it.1 == entry).map(|it| &it.2))),
        }
    });
    let unplayed = unplayed.collect();
    record.entries = played;
    let missing = failures.into_iter().filter_map(|(_, _, failure)| failure.module).collect();
    Ok(Probed { registered, unplayed, missing })
}

fn registers_nothing(record: &Record) -> Error {
    let message = match record.modules.join(", ") {
        none if none.is_empty() => "the package has no Python modules".to_owned(),
        modules => format!("importing {modules} registers no environment"),
    };
    Error::new(ErrorKind::Manifest, message).with_hint(
        "call `gymnasium.register()` in the package, or give each environment an `id` and an \
         `entry` under `[[tool.envpull.env]]` in pyproject.toml",
    )
}

fn unplayed(spec: &Spec, failure: Option<&Failure>) -> Unplayed {
    let cause = failure.and_then(|failure| failure.message.lines().next());
    let remedy = failure.and_then(|failure| failure.hint.as_deref());
    Unplayed {
        id: spec.id.clone(),
        failed: failure.is_some(),
        cause: crate::text::printable(cause.unwrap_or("the probe's time ran out before it")).into(),
        remedy: crate::text::printable(
            remedy.unwrap_or("`envpull check ID` plays it, and shows why it fails"),
        )
        .into(),
    }
}

fn to_value(spec: &Spec) -> Value {
    let wrappers = spec.wrappers.iter().map(|wrapper| {
        let map =
            Map::new().with("entry", wrapper.entry.as_str()).with("args", wrapper.args.clone());
        Value::from(map.with("kwargs", wrapper.kwargs.clone()))
    });
    Map::new()
        .with("id", spec.id.as_str())
        .with("entry", spec.entry.as_str())
        .with("kwargs", spec.kwargs.clone())
        .with("wrappers", wrappers.collect::<Vec<_>>())
        .into()
}

impl From<Registered> for Spec {
    fn from(env: Registered) -> Self {
        Self {
            id: env.id,
            entry: env.entry,
            kwargs: env.kwargs,
            max_episode_steps: env.max_episode_steps,
            reward_threshold: env.reward_threshold,
            nondeterministic: env.nondeterministic,
            group: env.group,
            summary: env.summary,
            description: env.description,
            ..Self::default()
        }
    }
}
