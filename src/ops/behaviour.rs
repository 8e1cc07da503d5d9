//! Same id, same dynamics: plays a new build beside the old one, or against a lock's samples.

use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;
use std::time::{Duration, Instant};

use super::Installer;
use super::plan::Plan;
use crate::check::{self, Sample, Verdict};
use crate::env::Recipe;
use crate::install::{Builder, Fetcher, Installed, Probe};
use crate::package::id::EnvId;
use crate::package::lock::{Holder, Lock, Package};
use crate::registry::{Catalog, View};
use crate::store::Depth;
use crate::text::digest;
use crate::{Error, ErrorKind, Kind, Progress, Result};

/// How long one package's ids are compared for. A Python package can have hundreds of slow ones.
const COMPARING: Duration = Duration::from_secs(300);
/// How many of a package's ids a lock keeps a sample of. Each Python one costs a worker's start.
const SAMPLED_IDS: usize = 64;
const SAMPLED_PYTHON_IDS: usize = 4;

/// In a project, takes samples of a build if `renew`, or else holds it to those that it has.
pub(super) fn keep_samples(
    installer: &Installer,
    installed: &mut Installed,
    renew: bool,
    builder: &Builder,
) -> Result<()> {
    let Installed { package, build, is_new } = installed;
    if installer.registry.project().is_none()
        || package.options.editable
        || builder.probe == Probe::Never
    {
        return Ok(());
    }
    let renew =
        renew || (*is_new && package.behaviour.is_empty() && builder.probe == Probe::Always);
    let mark = |package: &Package| {
        digest(serde_json::to_vec(&package.behaviour).expect("it is plain data"))
    };
    if !renew && (package.behaviour.is_empty() || build.is_marked(&mark(package))) {
        return Ok(());
    }
    let (view, shared) =
        (View::new(&installer.registry, Some(builder.catalog)), Rc::new(build.clone()));
    let recipe = |id: &EnvId| view.find_in(package, &shared, id).map(|found| found.recipe);
    let progress = &installer.job.progress;
    if renew {
        let is_played =
            |id: &&EnvId| !build.record.unplayed.iter().any(|it| it.id == id.to_string());
        let ids = package.ids.iter().filter(|id| has_own_code(package, id)).filter(is_played);
        let recipes = ids.map(|id| Ok((id.clone(), recipe(id)?))).collect::<Result<Vec<_>>>()?;
        package.behaviour = take_samples(recipes, package.kind, progress);
    } else {
        let mut differences = Vec::new();
        for id in package.behaviour.keys() {
            progress.stage("Comparing", id);
            differences.extend(judge(id, against_sample(package, id, &recipe(id)?)?, installer));
        }
        if !differences.is_empty() {
            if *is_new {
                installer.job.store.discard(&build.folder)?;
            }
            let (lines, name) = (differences.concat(), package.source.name());
            let message =
                format!("this build of {package} does not play as the lock recorded:{lines}");
            return Err(Error::new(ErrorKind::BehaviourChanged, message).with_hint(format!(
                "to record it as it plays here, run `envpull update {name} --accept-changes`"
            )));
        }
    }
    // In a read-only store, the price is only that the samples are played again next time.
    let _ = build.mark(&mark(package));
    Ok(())
}

fn take_samples(
    recipes: Vec<(EnvId, Recipe)>,
    kind: Kind,
    progress: &Progress,
) -> BTreeMap<EnvId, toml::Value> {
    let count = if kind == Kind::Python { SAMPLED_PYTHON_IDS } else { SAMPLED_IDS };
    let mut samples = BTreeMap::new();
    for (id, recipe) in varied_first(recipes, |it| &it.1).into_iter().take(count) {
        progress.stage("Sampling", &id);
        match check::sample(&recipe) {
            Ok(Some(sample)) => {
                samples.insert(id, toml::Value::try_from(sample).expect("a sample is text"));
            }
            Ok(None) => progress.warn(format!(
                "{id} does not repeat itself, so it is not comparable and the lock keeps no \
                 sample of it"
            )),
            Err(error) => {
                progress.warn(format!("the lock keeps no sample of {id}: {}", error.message()));
            }
        }
    }
    samples
}

/// Whether no other package's version has a say in how `id` plays.
fn has_own_code(package: &Package, id: &EnvId) -> bool {
    let chain = std::iter::successors(Some(id), |id| package.bases.get(id));
    chain
        .take(package.bases.len() + 1)
        .last()
        .is_some_and(|last| last.is_core() || package.ids.binary_search(last).is_ok())
}

/// Puts one id of each entry before the rest, so that a budget reaches as much code as it can.
fn varied_first<T>(mut items: Vec<T>, recipe: impl Fn(&T) -> &Recipe) -> Vec<T> {
    items.sort_by(|a, b| recipe(a).spec.id.cmp(&recipe(b).spec.id));
    let mut entries = HashSet::new();
    let (mut first, rest): (Vec<_>, Vec<_>) =
        items.into_iter().partition(|item| entries.insert(recipe(item).spec.entry.clone()));
    first.extend(rest);
    first
}

/// A Python package may have ids that never played, which must not hold back the rest.
fn side_by_side(old: &Recipe, new: &Recipe) -> Result<Verdict> {
    check::compare(old, new).or_else(|error| {
        match check::probe(old, check::PROBE_LIMIT, &Progress::default()) {
            Ok(()) => Err(error
                .context(format_args!("{} played before, and does not now", new.spec.id))
                .with_kind(ErrorKind::BehaviourChanged)
                .with_hint("to take the new build all the same, pass --accept-changes")),
            Err(_) => Ok(Verdict::NotComparable("it plays in neither build".into())),
        }
    })
}

fn against_sample(package: &Package, id: &EnvId, recipe: &Recipe) -> Result<Verdict> {
    let Some(written) = package.behaviour.get(id) else {
        return Ok(Verdict::NotComparable("its old build is not in the store".into()));
    };
    let sample: Sample = written.clone().try_into().map_err(|cause: toml::de::Error| {
        Error::new(
            ErrorKind::Lock,
            format!("the lock's sample of {id} is broken: {}", cause.message()),
        )
    })?;
    sample.compare(recipe)
}

/// A line for the error, if `id` plays differently.
fn judge(id: &EnvId, verdict: Verdict, installer: &Installer) -> Option<String> {
    match verdict {
        Verdict::Same => None,
        Verdict::NotComparable(why) => {
            installer.job.progress.warn(format!("{id} is not comparable: {why}"));
            None
        }
        Verdict::Differs(difference) => Some(format!("\n  {id}: {difference}")),
    }
}

/// Fails if any id that both locks have plays differently in `new`.
pub(super) fn compare_builds(
    installer: &Installer,
    old: &Lock,
    new: &Catalog,
    plan: &Plan,
    fetcher: &Fetcher,
) -> Result<()> {
    let (registry, progress) = (&installer.registry, &installer.job.progress);
    let old = Catalog::new(old.clone());
    let changed: Vec<_> = old
        .lock
        .ids()
        .filter_map(|(id, _)| Some((changed_part(&id, &old, new, installer)?, id)))
        .collect();
    if changed.is_empty() || plan.accept_changes {
        return Ok(());
    }
    if plan.probe == Probe::Never {
        progress.warn("with no probe, the new build is not compared with the one that it replaces");
        return Ok(());
    }
    let (was, is) = (View::new(registry, Some(&old)), View::new(registry, Some(new)));
    let mut restored = HashSet::new();
    let mut pairs = Vec::new();
    for (package, id) in changed {
        // A project that was just cloned has no old build yet. A folder's old content is gone.
        if package.folder(None).is_none() && restored.insert(package.source.key()) {
            let builder = Builder { fetcher, catalog: &old, probe: Probe::NewBuilds };
            if let Err(error) = builder.restore(&Package { tag: None, ..package.clone() }) {
                progress.warn(format!(
                    "could not build {package} to compare with: {}",
                    error.message()
                ));
            }
        }
        match is.find(&id) {
            Ok(found) => pairs.extend(found.map(|found| (package, id, found.recipe))),
            Err(error) => progress.warn(format!("{id} is not comparable: {}", error.message())),
        }
    }

    let (started, total) = (Instant::now(), pairs.len());
    let (mut differences, mut first) = (Vec::new(), None);
    for (done, (package, id, recipe)) in varied_first(pairs, |it| &it.2).into_iter().enumerate() {
        if started.elapsed() > COMPARING {
            progress
                .warn(format!("time ran out with {} of {total} ids not compared", total - done));
            break;
        }
        progress.check_interrupt()?;
        progress.stage("Comparing", &id);
        let verdict =
            match was.find(&id).ok().flatten().filter(|it| it.verify(Depth::Quick).is_ok()) {
                Some(found) => side_by_side(&found.recipe, &recipe)?,
                None => against_sample(package, &id, &recipe)?,
            };
        if let Some(line) = judge(&id, verdict, installer) {
            differences.push(line);
            first.get_or_insert(id);
        }
    }
    let Some(id) = first else { return Ok(()) };
    let next = id.successor();
    let message =
        format!("the new build plays differently under the same id:{}", differences.concat());
    Err(Error::new(ErrorKind::BehaviourChanged, message).with_hint(format!(
        "changed dynamics belong under a new id, such as {next}; to take them as they are, pass --accept-changes"
    )))
}

/// The first package along the bases of `id` whose build differs, unless either is editable.
fn changed_part<'a>(
    id: &EnvId,
    old: &'a Catalog,
    new: &Catalog,
    installer: &Installer,
) -> Option<&'a Package> {
    let project = installer.registry.project();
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
