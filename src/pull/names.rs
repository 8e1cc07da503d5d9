//! Gives a package's ids their names, and keeps any two holders from one id.

use std::collections::{HashMap, HashSet};

use envpull_fetch::fetcher::Checkout;
use envpull_fetch::kinds::PackageBuilder;
use envpull_package::definition::Definition;
use envpull_package::draft::Draft;
use envpull_package::id::EnvId;
use envpull_package::lock::{Holder, Lock, Package};
use envpull_package::manifest::Manifest;
use envpull_package::naming::Naming;
use envpull_package::python::Unplayed;
use envpull_package::source::Source;
use envpull_store::Record;

use super::advice;
use super::scope::Scope;
use crate::{Error, ErrorKind, Registry, Result};

/// The most ids that are named as taken.
const SHOWN_IDS: usize = 10;

/// Refuses a manifest's ids before any of the package's code runs.
pub(super) fn check_manifest(draft: &Draft, manifest: &Manifest, scope: &Scope) -> Result<()> {
    let mut record = Record { envs: manifest.envs.clone(), ..Record::default() };
    claim(give(draft, None, &mut record)?, scope).map(drop)
}

/// Refuses, before anything is built, the ids that a package's source spells out.
pub(super) fn check_source(
    draft: &Draft,
    checkout: &Checkout,
    builder: &dyn PackageBuilder,
    scope: &Scope,
) -> Result<()> {
    let is_alone = checkout.manifest.envs.is_empty() && draft.options.env.is_empty();
    let owner = draft.source.owner().filter(|_| is_alone && !draft.options.adopt);
    let (Some(owner), Some((_, folder))) = (owner, checkout.folders()) else { return Ok(()) };
    let envs = builder.ids_without(&owner, folder).into_iter();
    let envs = envs.map(|id| Definition { id, ..Definition::default() }).collect();
    // The owner stands in for a name that only the build tells, and that few ids ever get.
    let given = give(draft, Some(&owner), &mut Record { envs, ..Record::default() });
    let refusal = given.err().filter(advice::offers_adoption);
    refusal.map_or(Ok(()), |refusal| Err(advice::on_refusal(refusal, draft, scope)))
}

/// Gives the record's ids their final names, if the rule allows them.
pub(super) fn give(
    draft: &Draft,
    distribution: Option<&str>,
    record: &mut Record,
) -> Result<Package> {
    let naming = Naming { source: &draft.source, distribution, adopt: draft.options.adopt };
    let named = naming.rename(&mut record.envs)?;
    record.unplayed.retain_mut(|unplayed| {
        named.ids.get(&unplayed.id).map(|id| unplayed.id = id.to_string()).is_some()
    });
    record.unplayed.extend(named.left_out.into_iter().map(|(id, why)| Unplayed {
        id,
        failed: true,
        needs: None,
        module: None,
        cause: format!("it has no id here, since {why}"),
        remedy: "a manifest can give it one".into(),
    }));
    complete(draft.to_entry(), record)
}

/// `entry` with what its build has told.
pub(super) fn complete(entry: Package, record: &Record) -> Result<Package> {
    let is_labelled = entry.tag.is_some() || entry.version.is_some();
    Ok(Package {
        version: if is_labelled { entry.version.clone() } else { record.version.clone() },
        content: Some(record.content.clone()).filter(|_| !entry.options.editable),
        kind: record.kind,
        ids: record.envs.iter().map(|env| env.id.parse()).collect::<Result<_>>()?,
        bases: record.envs.iter().filter_map(|env| env.links()).collect(),
        pins: record.pins.clone(),
        ..entry
    })
}

/// The entry for a build of `locked`, which only an editable package's build can change.
pub(super) fn as_locked(locked: &Package, record: &Record) -> Result<Package> {
    if locked.options.editable {
        return Ok(Package { pins: locked.pins.clone(), ..complete(locked.clone(), record)? });
    }
    // A retained package keeps only some of its ids.
    let built: HashSet<EnvId> = record.envs.iter().filter_map(|env| env.id.parse().ok()).collect();
    let Some(id) = locked.ids.iter().find(|id| !built.contains(*id)) else {
        return Ok(locked.clone());
    };
    let message = format!("{locked} does not have {id}, which it was locked with");
    Err(Error::new(ErrorKind::Lock, message)
        .with_hint(format!("remove {}, then pull it again", locked.source.name())))
}

/// `locked` with every id of its build, if it was adopted: the holder of one may since have gone.
pub(super) fn reclaim(locked: &Package, record: &Record, scope: &Scope) -> Result<Package> {
    if !is_adopted(locked) {
        return Ok(locked.clone());
    }
    let Package { ids, bases, .. } = complete(locked.clone(), record)?;
    claim(Package { ids, bases, ..locked.clone() }, scope)
}

fn is_adopted(package: &Package) -> bool {
    let is_its_own = |name: &str| package.ids.iter().all(|id| id.has_owner(name));
    package.options.adopt || matches!(&package.source, Source::Pypi(it) if is_its_own(&it.name))
}

/// Refuses a package whose ids another holds. An adopted one, whose author never chose them, does
/// without those, as long as it has any left.
pub(super) fn claim(mut package: Package, scope: &Scope) -> Result<Package> {
    let (key, name) = (package.source.key(), package.source.name());
    let (mut taken, mut free, mut remedy) = (Vec::new(), Vec::new(), String::new());
    for id in &package.ids {
        let holder = match scope.catalog.holder(id) {
            Some(Holder::Package(other)) if other.source.key() != key => {
                remedy = other.source.name();
                &remedy
            }
            Some(Holder::Derived(_)) => {
                remedy = id.to_string();
                "a derived environment"
            }
            _ => {
                free.push(id.clone());
                continue;
            }
        };
        taken.push(format!("\n  {id} is held by {holder}"));
    }
    if taken.is_empty() {
        return Ok(package);
    }
    if taken.len() > SHOWN_IDS {
        let others = taken.split_off(SHOWN_IDS).len();
        taken.push(format!("\n  and {others} more"));
    }
    let (taken, remedy) = (taken.concat(), format!("envpull remove {remedy}"));
    if free.is_empty() || !is_adopted(&package) {
        return Err(Error::new(
            ErrorKind::IdTaken,
            format!("{name} has ids that are taken:{taken}"),
        )
        .with_hint(format!("to replace the holder, first run `{remedy}`")));
    }
    scope.job.progress.warn(format!(
        "{name} does without the ids that are taken:{taken}\n\
         to replace the holder, run `{remedy}` and then `envpull update {name}`"
    ));
    package.bases.retain(|id, _| free.contains(id));
    Ok(Package { ids: free, ..package })
}

/// Refuses an id with two holders, and any base that is missing or leads in a circle.
pub(super) fn check_lock(lock: &Lock, registry: &Registry) -> Result<()> {
    let mut packaged = HashMap::new();
    for (id, package) in lock.builds().flat_map(|it| it.ids.iter().map(move |id| (id, it))) {
        // Two branches of a project may each have pulled one.
        if let Some(other) = packaged.insert(id, package) {
            let (one, other) = (other.source.name(), package.source.name());
            return Err(Error::new(
                ErrorKind::IdTaken,
                format!("both {one} and {other} have {id}"),
            )
            .with_hint("run `envpull remove` with one of them"));
        }
    }
    for (id, _) in lock.derived.iter().filter_map(Definition::links) {
        id.refuse_core()?;
        if let Some(holder) = packaged.get(&id) {
            let message = format!("{id} is held by {}", holder.source.name());
            return Err(Error::new(ErrorKind::IdTaken, message));
        }
    }
    let bases = lock.bases();
    let mut starts: Vec<_> = bases.keys().collect();
    starts.sort();
    let mut sound = HashSet::new();
    for start in starts {
        let mut path = vec![start];
        while let Some(base) =
            path.last().filter(|id| !sound.contains(*id)).and_then(|id| bases.get(id))
        {
            let is_circle = path.contains(&base);
            path.push(base);
            if is_circle {
                let circle: Vec<_> = path.iter().map(ToString::to_string).collect();
                let message = format!("bases lead in a circle: {}", circle.join(" -> "));
                return Err(Error::new(ErrorKind::Cycle, message));
            }
        }
        if let [.., id, base] = path[..]
            && !sound.contains(base)
            && !packaged.contains_key(base)
            && !(base.is_core() && registry.spec(&base.to_string()).is_ok())
        {
            let message = format!("{id} needs its base, {base}, which would not be installed");
            return Err(Error::new(ErrorKind::InUse, message)
                .with_hint(format!("pull the package that has {base}, or first remove {id}")));
        }
        sound.extend(path);
    }
    Ok(())
}
