//! Plays what is new before it is registered.

use std::path::Path;
use std::sync::Arc;

use envpull_package::draft::Draft;
use envpull_package::id::EnvId;
use envpull_package::lock::Package;
use envpull_package::manifest::Manifest;
use envpull_package::python::{self, BYTECODE, Broken, Probed};
use envpull_python::{Declared, Launch, probe};
use envpull_runtime::check;
use envpull_runtime::env::Recipe;
use envpull_sandbox::Confinement;
use envpull_store::{Build, Depth, Record};

use super::scope::{Probe, Scope};
use crate::Result;

/// Finds and plays the ids of a Python build in `out`, for its builder to judge its dependencies by.
pub(super) fn trial(
    draft: &Draft,
    manifest: &Manifest,
    out: &Path,
    scope: &Scope,
) -> impl Fn(python::PythonRecord, &Path) -> Result<Probed, Broken> {
    move |record, log| {
        let (launch, key) =
            (Launch::new(out, record), draft.source.grant_key(scope.registry.project()));
        let confinement = Confinement::for_package(scope.registry.home(), key);
        let confinement = confinement.write(out.join(BYTECODE)).playing(draft.options.editable);
        let confinement = launch.reads().fold(confinement, Confinement::read);
        let play = scope.probe != Probe::Never;
        let declared = Declared { manifest: &manifest.envs, named: &draft.options.env };
        probe(&launch, declared, play, &confinement, (log, &scope.job.progress))
    }
}

/// Checks a staged build against its manifest, and plays each id that had no [`trial`].
pub(super) fn build(package: &Package, out: &Path, record: Record, scope: &Scope) -> Result<Build> {
    let record = Record { probed: scope.probe != Probe::Never, ..record };
    let build = Build { folder: out.into(), record, lease: None };
    let (view, shared) = (scope.view(), Arc::new(build.clone()));
    let (mut exported, mut unplayed) = (Vec::new(), Vec::new());
    for (id, definition) in package.ids.iter().zip(&build.record.envs) {
        if build.record.library.is_some() || definition.base.is_some() {
            unplayed.push(view.find_in(package, &shared, id)?.recipe);
            exported.extend(unplayed.last().filter(|_| definition.base.is_none()).cloned());
        }
    }
    if build.record.probed {
        check::match_entries(&exported)?;
        unplayed.iter().try_for_each(|recipe| play(recipe, scope))?;
    }
    Ok(build)
}

pub(super) fn derived(id: &EnvId, scope: &Scope) -> Result<()> {
    let found = scope.view().find(id)?.expect("the plan derives it");
    // A staged build is not sealed yet.
    if !scope.catalog.staged.values().any(|it| found.build_folder() == Some(&it.folder)) {
        found.verify(Depth::Quick)?;
    }
    play(&found.recipe, scope)
}

fn play(recipe: &Recipe, scope: &Scope) -> Result<()> {
    check::probe(recipe, check::PROBE_LIMIT, &scope.job.progress)
}
