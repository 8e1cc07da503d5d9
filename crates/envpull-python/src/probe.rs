//! Runs the worker's probe, which finds a package's ids and plays enough of them to judge its build.

mod findings;
mod report;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use envpull_base::error::IoContext;
use envpull_base::{Error, ErrorKind, Progress, Result};
use envpull_package::definition::Definition;
use envpull_package::python::{Broken, Probed};
use envpull_runtime::backend::{Launcher, wire};
use envpull_sandbox::Confinement;
use envpull_sdk::{Map, Value};
use tempfile::NamedTempFile;

#[cfg(feature = "install")]
pub(crate) use self::findings::last_resort;
use self::report::ProbeReport;
use crate::launch::Launch;

/// The probe ends after this long, once an id has played.
const BUDGET_SECONDS: f64 = 8.0;
const MAX_PROCESSES: usize = 4;
/// How long an import may take, and how long until the first id has played.
const PATIENCE_SECONDS: f64 = 120.0;
/// How often a package is probed again, with more of its files writable.
const MAX_RETRIES: usize = 3;

/// The ids that a package has beside those that its code gives.
#[derive(Clone, Copy)]
pub struct Declared<'a> {
    pub manifest: &'a [Definition],
    /// The entry of each id that `--env` names.
    pub named: &'a BTreeMap<String, String>,
}

/// Finds the ids of the build that `launch` starts, beside the `declared` ones, and may `play` them.
pub fn probe(
    launch: &Launch,
    declared: Declared,
    play: bool,
    confinement: &Confinement,
    (log, progress): (&Path, &Progress),
) -> Result<Probed, Broken> {
    let mut envs = declared.manifest.to_vec();
    for env in declared.named.iter().map(|(id, entry)| Definition::named(id, entry)) {
        envs.retain(|listed| listed.id != env.id);
        envs.push(env);
    }
    let has_manifest = declared.manifest.iter().any(|env| env.entry.is_some());
    let probe = Prober { declared: &envs, has_manifest, play, confinement, log, progress };

    let mut report = probe.run(launch)?;
    for _ in 0..MAX_RETRIES {
        let Some((record, is_guess)) = report.with_more_writable() else { break };
        let again = probe.run(&Launch::new(&launch.build, record))?;
        if is_guess && again.faults() >= report.faults() {
            break;
        }
        report = again;
    }
    findings::of(report, envs, play, confinement)
}

struct Prober<'a> {
    declared: &'a [Definition],
    has_manifest: bool,
    play: bool,
    confinement: &'a Confinement,
    log: &'a Path,
    progress: &'a Progress,
}

impl Prober<'_> {
    fn run(&self, launch: &Launch) -> Result<ProbeReport> {
        let mut report = ProbeReport::new(&launch.record);
        self.ask(launch, self.declared.iter(), false, &mut report)?;
        if report.is_unforkable {
            // Each id then imports the package for itself, as a worker does.
            let launch = Launch::new(&launch.build, report.record.clone());
            let found = report.playable();
            self.ask(&launch, self.declared.iter().chain(&found), true, &mut report)?;
        }
        Ok(report)
    }

    fn ask<'e>(
        &self,
        launch: &Launch,
        envs: impl Iterator<Item = &'e Definition>,
        is_fresh: bool,
        report: &mut ProbeReport,
    ) -> Result<()> {
        let envs = envs.filter(|env| env.entry.is_some());
        let processes = std::thread::available_parallelism().map_or(1, usize::from);
        let question = Map::new()
            .with("declared", envs.map(to_value).collect::<Vec<_>>())
            .with("has_manifest", self.has_manifest)
            .with("fresh", is_fresh)
            .with("play", self.play)
            .with("processes", processes.min(MAX_PROCESSES))
            .with("budget", BUDGET_SECONDS)
            .with("patience", PATIENCE_SECONDS)
            .with("settings", launch.settings(""));
        // A variable could not hold a large manifest.
        let mut message = Vec::new();
        wire::encode(&mut message, 0, &question.into())
            .map_err(|problem| Error::new(ErrorKind::Limit, problem))?;
        let write = |file: NamedTempFile| fs::write(&file, message).map(|()| file);
        let file = NamedTempFile::new().and_then(write).doing("write in", &std::env::temp_dir())?;
        let mut command = launch.run("probe")?;
        command.env("ENVPULL_PROBE", file.path());
        let confinement = self.confinement.clone().read(file.path());
        let finished = envpull_sandbox::run(command, &confinement, self.log, self.progress)?;
        report.read(&finished.stdout);
        report.ending = format!("{}:\n{}", finished.status, finished.tail);
        Ok(())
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
