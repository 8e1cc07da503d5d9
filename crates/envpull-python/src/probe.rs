//! Runs the worker's probe, which finds a package's ids and plays one for each entry point.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs;
use std::path::Path;

use envpull_base::error::IoContext;
use envpull_base::{Error, ErrorKind, Progress, Result};
use envpull_package::definition::Definition;
use envpull_package::python::{Broken, Probed, Record, Traits, Unplayed};
use envpull_package::spec::entry_point;
use envpull_runtime::backend::{Interpreter, wire};
use envpull_sandbox::Confinement;
use envpull_sdk::{Map, Value};
use serde::Deserialize;
use tempfile::NamedTempFile;

use crate::launch::Launch;

/// The probe ends after this long, once an id has played.
const BUDGET_SECONDS: f64 = 8.0;
const MAX_PROCESSES: usize = 4;
/// How long an import may take, and how long until the first id has played.
const PATIENCE_SECONDS: f64 = 120.0;

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Answer {
    Broken(Failure),
    Found { registered: Vec<Definition>, modules: Vec<String> },
    Played { id: String, entry: String, traits: Option<Traits>, failure: Option<Failure> },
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

/// Finds the ids of the build that `launch` starts, beside those of its `manifest`, and may `play` them.
pub fn probe(
    launch: &Launch,
    manifest: &[Definition],
    play: bool,
    confinement: &Confinement,
    (log, progress): (&Path, &Progress),
) -> Result<Probed, Broken> {
    let mut record = Record::clone(&launch.record);
    let declared = || manifest.iter().filter(|env| env.entry.is_some());
    let question = Map::new()
        .with("declared", declared().map(to_value).collect::<Vec<_>>())
        .with("play", play)
        .with(
            "processes",
            std::thread::available_parallelism().map_or(1, usize::from).min(MAX_PROCESSES),
        )
        .with("budget", BUDGET_SECONDS)
        .with("patience", PATIENCE_SECONDS);
    // A variable could not hold a large manifest.
    let mut message = Vec::new();
    wire::encode(&mut message, 0, &question.with("settings", launch.settings("")).into())
        .map_err(|problem| Error::new(ErrorKind::Limit, problem))?;
    let write = |file: NamedTempFile| fs::write(&file, message).map(|()| file);
    let file = NamedTempFile::new().and_then(write).doing("write in", &std::env::temp_dir())?;
    let mut command = launch.run("probe")?;
    command.env("ENVPULL_PROBE", file.path());
    let finished =
        envpull_sandbox::run(command, &confinement.clone().read(file.path()), log, progress)?;

    let (mut registered, mut failures) = (None, Vec::new());
    let mut played = BTreeMap::new();
    for answer in finished.stdout.lines().filter_map(|line| serde_json::from_str(line).ok()) {
        match answer {
            Answer::Broken(failure) => {
                return Err(failure.into_broken("the package cannot be imported", confinement));
            }
            Answer::Found { registered: found, modules } => {
                registered = Some(found);
                let is_new = |name: &String| !launch.record.modules.contains(name);
                record.modules.extend(modules.into_iter().filter(is_new));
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
    let all = || declared().chain(&registered);
    if all().next().is_none() {
        return Err(registers_nothing(&record).into());
    }
    if play && played.is_empty() {
        let first = all().find_map(|env| failures.iter().find(|failure| failure.0 == env.id));
        let (id, _, failure) = first.cloned().ok_or_else(died)?;
        return Err(failure.into_broken(&format!("{id} does not play"), confinement));
    }

    let by_id: HashMap<_, _> = failures.iter().map(|(id, _, failure)| (id, failure)).collect();
    let unplayed = all().filter(|_| play).filter_map(|env| {
        let entry = entry_point(env.entry.as_deref().unwrap_or_default());
        match by_id.get(&env.id) {
            Some(failure) => Some(unplayed(env, Some(failure))),
            None if played.contains_key(entry) => None,
            None => Some(unplayed(env, failures.iter().find(|it| it.1 == entry).map(|it| &it.2))),
        }
    });
    let unplayed = unplayed.collect();
    record.entries.extend(played);
    let missing = failures.into_iter().filter_map(|(_, _, failure)| failure.module).collect();
    // Where the manifest and `register()` give the same id, the manifest's counts.
    let (listed, mut envs) =
        (HashSet::<_>::from_iter(manifest.iter().map(|it| &it.id)), manifest.to_vec());
    for env in registered.into_iter().filter(|env| !listed.contains(&env.id)) {
        envs.push(Definition { nondeterministic: env.nondeterministic.filter(|is| *is), ..env });
    }
    Ok(Probed { record, envs, unplayed, missing })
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

fn unplayed(env: &Definition, failure: Option<&Failure>) -> Unplayed {
    let cause = failure.and_then(|failure| failure.message.lines().next());
    let remedy = failure.and_then(|failure| failure.hint.as_deref());
    Unplayed {
        id: env.id.clone(),
        failed: failure.is_some(),
        cause: envpull_base::text::printable(cause.unwrap_or("the probe's time ran out before it"))
            .into(),
        remedy: envpull_base::text::printable(
            remedy.unwrap_or("`envpull check ID` plays it, and shows why it fails"),
        )
        .into(),
    }
}

fn to_value(env: &Definition) -> Value {
    let wrappers = env.wrappers.iter().map(|wrapper| {
        let map =
            Map::new().with("entry", wrapper.entry.as_str()).with("args", wrapper.args.clone());
        Value::from(map.with("kwargs", wrapper.kwargs.clone()))
    });
    Map::new()
        .with("id", env.id.as_str())
        .with("entry", env.entry.as_deref())
        .with("kwargs", env.kwargs.clone())
        .with("wrappers", wrappers.collect::<Vec<_>>())
        .into()
}
