//! The next lock while it is worked out, and what became of each package on the way.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use envpull_package::id::EnvId;
use envpull_package::lock::{Lock, Package};
use tempfile::TempDir;

use super::change::{Change, Outcome};
use super::plan::Plan;
use super::scope::Installed;
use crate::Progress;
use crate::pull::resolve::Chosen;
use crate::registry::Catalog;

pub(crate) struct Ledger {
    /// Packages take their places one by one, so that each finds the bases that it depends on.
    pub(crate) catalog: Catalog,
    pub(super) changes: Vec<Change>,
    /// The folders of the catalog's staged builds, by name.
    pub(super) staged: Vec<(String, TempDir)>,
    /// The old lock's packages that have another build now, and those that nothing needs.
    pub(super) replaced: Vec<Package>,
    pub(super) orphans: Vec<Package>,
    /// The old lock's packages, by key.
    before: HashMap<String, Package>,
}

impl Ledger {
    pub(super) fn new(plan: &Plan, old: &Lock, chosen: &[Chosen]) -> Self {
        let keys: HashSet<_> = chosen.iter().map(|it| it.draft().source.key()).collect();
        let (requested, derived) = (plan.wanted.requested.clone(), plan.wanted.derived.clone());
        let mut lock = Lock { requested, derived, ..plan.pinned.clone() };
        lock.packages.clone_from(&old.packages);
        let orphans = lock.packages.extract_if(.., |it| !keys.contains(&it.source.key())).collect();
        let before = lock.packages.iter().map(|it| (it.source.key(), it.clone())).collect();
        let (changes, staged, replaced) = Default::default();
        Self { catalog: Catalog::new(lock), changes, staged, replaced, orphans, before }
    }

    pub(super) fn previous(&self, key: &str) -> Option<&Package> {
        self.before.get(key)
    }

    /// Whether the old lock had another build of `package`, or none.
    pub(super) fn is_replaced_by(&self, package: &Package, project: Option<&Path>) -> bool {
        let previous = self.previous(&package.source.key());
        previous.is_none_or(|it| it.build_name(project) != package.build_name(project))
    }

    /// Takes a package whose build was not looked at.
    pub(super) fn keep(&mut self, package: &Package) {
        let key = package.source.key();
        if self.previous(&key) != Some(package) {
            self.edit(|lock| {
                lock.packages.retain(|other| other.source.key() != key);
                lock.packages.push(package.clone());
            });
        }
    }

    pub(super) fn enter(&mut self, installed: Installed, project: Option<&Path>) {
        let Installed { package, build, is_new, staged } = installed;
        let is_other = self.is_replaced_by(&package, project);
        let previous = self.before.get(&package.source.key());
        let outcome = match previous {
            Some(old) if !is_other && !is_new && old.ids == package.ids => Outcome::Unchanged,
            Some(_) if is_other || package.options.editable => Outcome::Updated,
            _ => Outcome::Installed,
        };
        self.replaced.extend(previous.filter(|_| is_other).cloned());
        self.changes.push(Change::new(outcome, &package).with_notes(&build.record));
        self.keep(&package);
        if let Some(folder) = staged {
            let name = package.build_name(project);
            self.catalog.staged.insert(name.clone(), build);
            self.staged.push((name, folder));
        }
    }

    pub(super) fn edit(&mut self, change: impl FnOnce(&mut Lock)) {
        let mut lock = std::mem::take(&mut self.catalog.lock);
        change(&mut lock);
        let staged = std::mem::take(&mut self.catalog.staged);
        self.catalog = Catalog::new(lock);
        self.catalog.staged = staged;
    }

    pub(super) fn report_removed(&mut self, progress: &Progress) {
        let retained = &self.catalog.lock.retained;
        for orphan in &mut self.orphans {
            let stays = |id: &mut EnvId| retained.iter().any(|kept| kept.ids.contains(id));
            for id in orphan.ids.extract_if(.., stays) {
                progress.warn(format!("{id} stays as a base, until `envpull remove {id}`"));
            }
            self.changes.push(Change::new(Outcome::Removed, orphan));
        }
    }
}
