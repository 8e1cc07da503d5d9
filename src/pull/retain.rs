//! Old builds that a lock keeps for the ids that their successors dropped.

use std::collections::HashSet;

use envpull_package::id::EnvId;
use envpull_package::lock::{Lock, Package};
use envpull_package::request::Requests;

use super::change::{Change, Outcome};
use super::compare::keep_samples;
use super::ledger::Ledger;
use super::plan::Plan;
use super::scope::{Restore, Scope};
use crate::pull::resolve::Chosen;
use crate::{Error, ErrorKind, Progress, Result};

/// Keeps the old build of each id that a new version lacks, or that is still another's base.
pub(super) fn keep_dropped(ledger: &mut Ledger, progress: &Progress) {
    let (replaced, orphans) = (ledger.replaced.clone(), ledger.orphans.clone());
    ledger.edit(|lock| {
        let current: HashSet<_> = lock.packages.iter().flat_map(|it| it.ids.clone()).collect();
        let only = |package: &Package, keep: &dyn Fn(&EnvId) -> bool| {
            let mut kept = Package { tag: None, dependencies: Requests::new(), ..package.clone() };
            kept.ids.retain(|id| !current.contains(id) && keep(id));
            kept.bases.retain(|id, _| kept.ids.contains(id));
            kept.behaviour.retain(|id, _| kept.ids.contains(id));
            Some(kept).filter(|kept| !kept.ids.is_empty())
        };
        lock.retained = lock.retained.iter().filter_map(|it| only(it, &|_| true)).collect();
        for old in &replaced {
            let new =
                lock.package(&old.source.key()).expect("it was replaced by one of its source");
            // Nothing could build an editable package's old code again.
            if let Some(kept) = only(old, &|_| !old.options.editable && !new.options.editable) {
                let ids: Vec<_> = kept.ids.iter().map(EnvId::to_string).collect();
                let warning = format!("{new} no longer has {}; kept from {old}", ids.join(", "));
                progress.warn(warning);
                lock.retained.push(kept);
            }
        }
        let mut bases = lock.bases();
        let mut waiting: Vec<_> = bases.values().cloned().collect();
        bases = orphans.iter().flat_map(|orphan| orphan.bases.clone()).collect();
        let mut needed = HashSet::new();
        while let Some(id) = waiting.pop() {
            waiting.extend(bases.remove(&id));
            needed.insert(id);
        }
        lock.retained.extend(orphans.iter().filter_map(|it| only(it, &|id| needed.contains(id))));
        lock.sort();
    });
}

/// Builds the retained packages that `previous` has bases in, without which it cannot be played.
pub(super) fn restore_bases(
    previous: Option<&Package>,
    chosen: &Chosen,
    old: &Lock,
    scope: &Scope,
    restore: &Restore,
) -> Result<Vec<Change>> {
    let mut bases: Vec<_> = previous.iter().flat_map(|it| it.bases.values()).collect();
    let mut needed: Vec<&Package> = Vec::new();
    while let Some(base) = bases.pop() {
        let holder = old.retained.iter().find(|it| it.ids.contains(base));
        if let Some(holder) = holder.filter(|it| !needed.contains(it)) {
            bases.extend(holder.bases.values());
            needed.push(holder);
        }
    }
    let mut changes = Vec::new();
    for holder in needed.into_iter().rev() {
        match restore(holder, scope) {
            Ok(built) => {
                changes.extend(built.is_new.then(|| Change::new(Outcome::Installed, holder)))
            }
            // Its folder has changed. That matters only if the package must be played, which says so.
            Err(error) if error.kind() == ErrorKind::Checksum => {}
            // A new version may well do without the old one's bases.
            Err(error)
                if error.kind() != ErrorKind::Interrupted && matches!(chosen, Chosen::New(_)) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(changes)
}

/// Builds every retained package, and gives them with the samples that they have now.
pub(super) fn restore_all(
    plan: &Plan,
    scope: &Scope,
    restore: &Restore,
) -> Result<(Vec<Package>, Vec<Change>)> {
    let (mut retained, mut changes) = (scope.catalog.lock.retained.clone(), Vec::new());
    for package in &mut retained {
        match restore(package, scope) {
            Ok(mut installed) => {
                keep_samples(scope, &mut installed, false, plan.accept_changes)?;
                package.behaviour = installed.package.behaviour;
                changes.extend(installed.is_new.then(|| Change::new(Outcome::Installed, package)));
            }
            Err(error) if error.kind() == ErrorKind::Checksum && package.has_local_files() => {
                let id = &package.ids[0];
                let message = format!(
                    "{id} cannot be built again, since files that went into {package} have changed"
                );
                let remedy = format!("`envpull remove {id}` drops it");
                if plan.needs_every_id {
                    let hint = format!("only a store that has its build can play it; {remedy}");
                    return Err(Error::new(ErrorKind::Checksum, message).with_hint(hint));
                }
                scope.job.progress.warn(format!("{message}; {remedy}"));
            }
            Err(error) => return Err(error),
        }
    }
    Ok((retained, changes))
}
