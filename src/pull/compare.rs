//! Same id, same dynamics: plays a new build beside the old one, or against a lock's samples.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use envpull_base::text::digest;
use envpull_package::id::EnvId;
use envpull_package::lock::{Holder, Lock, Package};
use envpull_python::REVISION;
use envpull_runtime::check::{self, Before, LockSample, Pair};
use envpull_store::Depth;

use super::scope::{Installed, Probe, Restore, Scope};
use crate::registry::Catalog;
use crate::{Error, ErrorKind, Kind, Result};

/// Why a lock's samples of a Python package may differ though the package has not changed.
const APPROXIMATED: &str = "\
an earlier envpull took these fingerprints, and it summed vector rewards, cast and reshaped observations, \
rounded float64 actions, closed open integer bounds and gave Python 2 source Python 3's division; \
now the package plays as it does when imported, so results from then and now may not compare\n";

/// As many as a lock keeps samples of.
const COMPARED_FOR_AN_EXTRA: usize = 4;

/// In a project, takes samples of a build if `renew`, or else holds it to those that it has. With
/// `accept_changes`, samples that it does not meet are taken again.
pub(super) fn keep_samples(
    scope: &Scope,
    installed: &mut Installed,
    renew: bool,
    accept_changes: bool,
) -> Result<()> {
    let Installed { package, build, is_new, .. } = installed;
    if scope.registry.project().is_none() || package.options.editable || scope.probe == Probe::Never
    {
        return Ok(());
    }
    let renew = renew || (*is_new && package.behaviour.is_empty() && scope.probe == Probe::Always);
    if !renew && (package.behaviour.is_empty() || build.is_marked(&replay_mark(package))) {
        return Ok(());
    }
    let (view, shared) = (scope.view(), Arc::new(build.clone()));
    let recipe = |id: &EnvId| view.find_in(package, &shared, id).map(|found| found.recipe);
    let progress = &scope.job.progress;
    if renew {
        let is_played =
            |id: &&EnvId| !build.record.unplayed.iter().any(|it| it.id == id.to_string());
        let ids = package.ids.iter().filter(|id| has_own_code(package, id)).filter(is_played);
        let samples = check::take_samples(&ids.map(recipe).collect::<Result<Vec<_>>>()?, progress)?;
        let text = |sample: LockSample| toml::Value::try_from(sample).expect("a sample is text");
        let samples = samples.into_iter().map(|(id, sample)| Ok((id.parse()?, text(sample))));
        package.behaviour = samples.collect::<Result<_>>()?;
    } else {
        let (mut differences, mut why) = (Vec::new(), "");
        for (id, written) in &package.behaviour {
            progress.stage("Comparing", id);
            let (sample, recipe) = (read_sample(id, written)?, recipe(id)?);
            if let Some(found) = sample.compare(&recipe)?.difference(&recipe.spec.id, progress) {
                differences.push(format!("\n  {id}: {found}"));
                if package.kind == Kind::Python && sample.is_approximate() {
                    why = APPROXIMATED;
                }
            }
        }
        if !differences.is_empty() && accept_changes {
            return keep_samples(scope, installed, true, true);
        } else if !differences.is_empty() {
            if *is_new {
                scope.job.store.discard(&build.folder)?;
            }
            let lines = differences.concat();
            let message =
                format!("this build of {package} does not play as the lock recorded:{lines}");
            return Err(Error::new(ErrorKind::BehaviourChanged, message).with_hint(format!(
                "{why}to record it as it plays here, run `envpull sync --accept-changes`"
            )));
        }
    }
    // In a read-only store, the price is only that the samples are played again next time.
    let _ = build.mark(&replay_mark(package));
    Ok(())
}

/// Marks a build that has played these samples. A Python one does so again under another worker,
/// whose repairs have a say in how it plays.
fn replay_mark(package: &Package) -> String {
    let samples = serde_json::to_string(&package.behaviour).expect("it is plain data");
    digest(samples + if package.kind == Kind::Python { &REVISION } else { "" })
}

/// Whether no other package's version has a say in how `id` plays.
fn has_own_code(package: &Package, id: &EnvId) -> bool {
    let chain = std::iter::successors(Some(id), |id| package.bases.get(id));
    chain
        .take(package.bases.len() + 1)
        .last()
        .is_some_and(|last| last.is_core() || package.ids.binary_search(last).is_ok())
}

fn read_sample(id: &EnvId, written: &toml::Value) -> Result<LockSample> {
    written.clone().try_into().map_err(|cause: toml::de::Error| {
        let message = format!("the lock's fingerprint of {id} is broken: {}", cause.message());
        Error::new(ErrorKind::Lock, message)
    })
}

/// Fails if any id that both locks have plays differently in `new`.
pub(super) fn compare_builds(scope: &Scope, old: &Lock, restore: &Restore) -> Result<()> {
    let (registry, progress, new) = (scope.registry, &scope.job.progress, scope.catalog);
    let old = Catalog::new(old.clone());
    let changed: Vec<_> = old
        .lock
        .ids()
        .filter_map(|(id, _)| Some((changed_part(&id, &old, new, registry.project())?, id)))
        .collect();
    let changed = without_repeats(changed, &old, scope);
    if changed.is_empty() {
        return Ok(());
    }
    if scope.probe == Probe::Never {
        progress.warn("with no probe, the new build is not compared with the one that it replaces");
        return Ok(());
    }
    let (was, is) = (registry.view(Some(&old)), registry.view(Some(new)));
    let mut restored = HashSet::new();
    let (mut pairs, mut sound, mut lost) = (Vec::new(), HashMap::new(), Vec::new());
    for (package, id) in changed {
        // A project that was just cloned has no old build yet. A folder's old content is gone.
        if !package.source.is_folder() && restored.insert(package.source.key()) {
            let scope = Scope { catalog: &old, probe: Probe::NewBuilds, ..*scope };
            if let Err(error) = restore(&Package { tag: None, ..package.clone() }, &scope) {
                progress.warn(format!(
                    "could not build {package} to compare with: {}",
                    error.message()
                ));
            }
        }
        let new = match is.find(&id) {
            Ok(Some(found)) => found.recipe,
            Ok(None) => continue,
            Err(error) => {
                progress.warn(format!("{id} is not comparable: {}", error.message()));
                continue;
            }
        };
        let built = was.find(&id).ok().flatten().filter(|found| {
            let folder = found.build_folder().map(ToOwned::to_owned);
            *sound.entry(folder).or_insert_with(|| found.verify(Depth::Quick).is_ok())
        });
        match (built, package.behaviour.get(&id)) {
            (Some(built), _) => pairs.push(Pair { old: Before::Build(built.recipe.into()), new }),
            (_, Some(it)) => pairs.push(Pair { old: Before::Sample(read_sample(&id, it)?), new }),
            (None, None) => lost.push(id),
        }
    }
    if let [first, others @ ..] = &lost[..] {
        let others =
            if others.is_empty() { "".into() } else { format!(", like {} more", others.len()) };
        progress
            .warn(format!("{first} is not comparable{others}: its old build is not in the store"));
    }

    let differences = check::compare_all(&pairs, progress)?;
    let Some((id, _)) = differences.first() else { return Ok(()) };
    let next = id.parse::<EnvId>()?.successor();
    let lines: String =
        differences.iter().map(|(id, found)| format!("\n  {id}: {found}")).collect();
    let message = format!("the new build plays differently under the same id:{lines}");
    Err(Error::new(ErrorKind::BehaviourChanged, message).with_hint(format!(
        "changed dynamics belong under a new id, such as {next}; to take them as they are, pass --accept-changes"
    )))
}

/// `changed`, with only a few ids of each release that has merely gained an extra. The code that
/// they ran is all still there, and a suite has too many entry points to play them for that.
fn without_repeats<'a>(
    changed: Vec<(&'a Package, EnvId)>,
    old: &Catalog,
    scope: &Scope,
) -> Vec<(&'a Package, EnvId)> {
    let (view, mut kept) = (scope.registry.view(Some(old)), Vec::new());
    for same in changed.chunk_by(|a, b| std::ptr::eq(a.0, b.0)) {
        let was = same[0].0;
        if !scope.catalog.lock.package(&was.source.key()).is_some_and(|is| only_extends(is, was)) {
            kept.extend_from_slice(same);
            continue;
        }
        let is_broken = |id: &EnvId| {
            view.find(id).ok().flatten().is_some_and(|found| found.recipe.spec.obstacle.is_some())
        };
        let played: Vec<_> = same.iter().filter(|(_, id)| !is_broken(id)).cloned().collect();
        let gap = played.len().div_ceil(COMPARED_FOR_AN_EXTRA).max(1);
        kept.extend(played.into_iter().step_by(gap));
    }
    kept
}

/// Whether `new` is the release `old` with more extras, and every dependency as it was.
fn only_extends(new: &Package, old: &Package) -> bool {
    let (Some(is), Some(was)) = (&new.pins.python, &old.pins.python) else { return false };
    new.source != old.source
        && new.source == old.source.with_extras(new.source.extras())
        && (&new.content, &new.options, &is.python) == (&old.content, &old.options, &was.python)
        && was.dependencies.iter().all(|pin| is.dependencies.contains(pin))
}

/// The first package along the bases of `id` whose build differs, unless either is editable.
fn changed_part<'a>(
    id: &EnvId,
    old: &'a Catalog,
    new: &Catalog,
    project: Option<&Path>,
) -> Option<&'a Package> {
    let mut id = id.clone();
    // The old lock is not trusted to be free of circles.
    for _ in 0..crate::registry::MAX_BASES {
        id = match (old.holder(&id)?, new.holder(&id)?) {
            (Holder::Package(was), Holder::Package(is)) => {
                if was.options.editable || is.options.editable {
                    return None;
                }
                if was != is && was.build_name(project) != is.build_name(project) {
                    return Some(was);
                }
                was.bases.get(&id)?.clone()
            }
            // Whoever edits a definition means to change it.
            (Holder::Derived(was), Holder::Derived(is)) if was == is => was.links()?.1,
            _ => return None,
        };
    }
    None
}
