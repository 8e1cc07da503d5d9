//! Works out the lock that gives the user what they want, and builds what it needs.

use std::collections::{HashMap, HashSet};

use super::change::{Change, Outcome};
use super::transaction::State;
use super::{Installer, behaviour};
use crate::install::{self, Builder, Chosen, Fetcher, Installed, Probe};
use crate::package::definition::Definition;
use crate::package::id::EnvId;
use crate::package::lock::{Lock, Package};
use crate::package::request::{Request, Requests};
use crate::package::source::Source;
use crate::registry::Catalog;
use crate::{Error, ErrorKind, Result};

/// What an operation wants of the registry. Packages are named by their keys.
pub(super) struct Plan {
    pub(super) requested: Requests,
    pub(super) derived: Vec<Definition>,
    /// The packages whose locked versions no longer count.
    pub(super) unlocked: HashSet<String>,
    /// The packages whose builds must be sound, with those of their dependencies. Any other
    /// package is looked at only if its version changes.
    pub(super) needed: HashSet<String>,
    pub(super) probe: Probe,
    pub(super) accept_changes: bool,
}

impl Plan {
    /// The plan that changes nothing of its own accord.
    pub(super) fn keeping(state: &State) -> Self {
        let ((requested, derived), (unlocked, needed)) = (state.wanted(), Default::default());
        Self {
            requested,
            derived,
            unlocked,
            needed,
            probe: Probe::NewBuilds,
            accept_changes: false,
        }
    }

    /// Unlocks the package `key` and, if it is a folder, the folders that it depends on.
    pub(super) fn unlock(&mut self, key: &str, lock: &Lock) {
        let folder = |key: &str| lock.package(key).filter(|it| it.folder(None).is_some());
        let mut waiting = vec![key.to_owned()];
        while let Some(key) = waiting.pop() {
            let dependencies = folder(&key).map(Package::dependency_keys).unwrap_or_default();
            if self.unlocked.insert(key) {
                waiting.extend(dependencies.into_iter().filter(|key| folder(key).is_some()));
            }
        }
    }

    /// Takes out the user's request for the package `key`, however its address is written.
    pub(super) fn take_request(&mut self, key: &str) -> Option<Request> {
        let is_it = |name: &&String| name.parse().is_ok_and(|source: Source| source.key() == key);
        let name = self.requested.keys().find(is_it)?.clone();
        self.requested.remove(&name)
    }
}

impl Installer {
    pub(super) fn carry_out(
        &self,
        plan: Plan,
        old: &Lock,
        fetcher: &Fetcher,
    ) -> Result<(Lock, Vec<Change>)> {
        let chosen = install::resolve(fetcher, &plan.requested, old, &plan.unlocked)?;
        let before: HashMap<_, _> = old.packages.iter().map(|it| (it.source.key(), it)).collect();
        let keys: HashSet<_> = chosen.iter().map(|it| it.package.source.key()).collect();
        let mut needed = plan.needed.clone();
        for Chosen { package, is_locked } in chosen.iter().rev() {
            if !is_locked || needed.contains(&package.source.key()) {
                needed.insert(package.source.key());
                needed.extend(package.dependency_keys());
            }
        }

        // Packages take their places one by one, so that each finds the bases that it depends on.
        let mut lock = Lock {
            requested: plan.requested.clone(),
            derived: plan.derived.clone(),
            ..old.clone()
        };
        let orphans: Vec<_> =
            lock.packages.extract_if(.., |it| !keys.contains(&it.source.key())).collect();
        let mut catalog = Catalog::new(lock);
        let (mut changes, mut replaced) = (Vec::new(), Vec::new());
        for chosen in chosen {
            let key = chosen.package.source.key();
            let previous = before.get(&key).copied();
            if !needed.contains(&key) {
                if previous != Some(&chosen.package) {
                    catalog = with_package(catalog, chosen.package);
                }
                continue;
            }
            let builder = Builder { fetcher, catalog: &catalog, probe: plan.probe };
            match restore_retained_bases(previous, old, &builder) {
                // A new version may well do without the old one's bases.
                Err(error) if !chosen.is_locked && error.kind() != ErrorKind::Interrupted => {}
                restored => changes.extend(restored?),
            }
            let mut installed = self.install(chosen, previous, &plan, &builder)?;
            let project = self.registry.project();
            let name = installed.package.build_name(project);
            let is_same = previous.is_some_and(|it| it.build_name(project) == name);
            let outcome = match previous {
                Some(old) if is_same && !installed.is_new && old.ids == installed.package.ids => {
                    Outcome::Unchanged
                }
                // An editable package's build keeps its name through every edit.
                Some(_) if !is_same || installed.package.options.editable => Outcome::Updated,
                _ => Outcome::Installed,
            };
            replaced.extend(previous.filter(|_| !is_same));
            let renew = !is_same || (plan.accept_changes && plan.unlocked.contains(&key));
            behaviour::keep_samples(self, &mut installed, renew, &builder)?;
            changes
                .push(Change::new(outcome, &installed.package).with_notes(&installed.build.record));
            if previous != Some(&installed.package) {
                catalog = with_package(catalog, installed.package);
            }
        }

        let mut lock = catalog.lock;
        self.retain_dropped(&mut lock, &replaced, &orphans);
        lock.sort();
        if lock == *old {
            return Ok((lock, changes));
        }
        check_bases(&lock, self)?;
        let new = Catalog::new(lock);
        behaviour::compare_builds(self, old, &new, &plan, fetcher)?;
        for mut orphan in orphans {
            let stays = |id: &mut EnvId| new.lock.retained.iter().any(|kept| kept.ids.contains(id));
            for id in orphan.ids.extract_if(.., stays) {
                self.job
                    .progress
                    .warn(format!("{id} stays as a base, until `envpull remove {id}`"));
            }
            changes.push(Change::new(Outcome::Removed, &orphan));
        }
        Ok((new.lock, changes))
    }

    fn install(
        &self,
        chosen: Chosen,
        previous: Option<&Package>,
        plan: &Plan,
        builder: &Builder,
    ) -> Result<Installed> {
        let Chosen { package, is_locked } = chosen;
        let moved = |old: &&Package| old.tag == package.tag && old.commit != package.commit;
        if let Some(old) = previous.filter(moved).filter(|_| !plan.accept_changes) {
            builder.fetcher.check_tag(old)?;
        }
        if !is_locked {
            return builder.install(&package);
        }
        if plan.unlocked.contains(&package.source.key())
            && builder.changed_with(&package)?.is_some()
        {
            return builder.install(&Package { pins: Default::default(), ..package });
        }
        let restored = builder.restore(&package)?;
        if restored.is_new || !package.options.editable {
            return Ok(restored);
        }
        if builder.is_current(&package, &restored.build)? {
            return builder.with_built_ids(restored);
        }
        let has_new_packaging = restored.build.record.edited_file().is_some();
        // Its lease would make the build look as if a program were using it.
        drop(restored);
        if has_new_packaging {
            builder.install(&Package { pins: Default::default(), ..package })
        } else {
            builder.rebuild(&package)
        }
    }

    /// Keeps the old build of each id that a new version lacks, or that is still another's base.
    fn retain_dropped(&self, lock: &mut Lock, replaced: &[&Package], orphans: &[Package]) {
        let current: HashSet<_> = lock.packages.iter().flat_map(|it| it.ids.clone()).collect();
        let only = |package: &Package, keep: &dyn Fn(&EnvId) -> bool| {
            let mut kept = Package { tag: None, dependencies: Requests::new(), ..package.clone() };
            kept.ids.retain(|id| !current.contains(id) && keep(id));
            kept.bases.retain(|id, _| kept.ids.contains(id));
            kept.behaviour.retain(|id, _| kept.ids.contains(id));
            Some(kept).filter(|kept| !kept.ids.is_empty())
        };
        lock.retained = lock.retained.iter().filter_map(|it| only(it, &|_| true)).collect();
        for old in replaced {
            let new =
                lock.package(&old.source.key()).expect("it was replaced by one of its source");
            // Nothing could build an editable package's old code again.
            if let Some(kept) = only(old, &|_| !old.options.editable && !new.options.editable) {
                let ids: Vec<_> = kept.ids.iter().map(EnvId::to_string).collect();
                let warning = format!("{new} no longer has {}; kept from {old}", ids.join(", "));
                self.job.progress.warn(warning);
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
    }
}

/// Builds the retained packages that `package` has bases in, without which it cannot be played.
fn restore_retained_bases(
    package: Option<&Package>,
    lock: &Lock,
    builder: &Builder,
) -> Result<Vec<Change>> {
    let mut bases: Vec<_> = package.iter().flat_map(|it| it.bases.values()).collect();
    let mut needed: Vec<&Package> = Vec::new();
    while let Some(base) = bases.pop() {
        let holder = lock.retained.iter().find(|it| it.ids.contains(base));
        if let Some(holder) = holder.filter(|it| !needed.contains(it)) {
            bases.extend(holder.bases.values());
            needed.push(holder);
        }
    }
    let mut changes = Vec::new();
    for holder in needed.into_iter().rev() {
        match builder.restore(holder) {
            Ok(built) => {
                changes.extend(built.is_new.then(|| Change::new(Outcome::Installed, holder)))
            }
            // Its folder has changed. That matters only if `package` has to be played, which says so.
            Err(error) if error.kind() == ErrorKind::Checksum => {}
            Err(error) => return Err(error),
        }
    }
    Ok(changes)
}

fn with_package(catalog: Catalog, package: Package) -> Catalog {
    let (mut lock, key) = (catalog.lock, package.source.key());
    lock.packages.retain(|other| other.source.key() != key);
    lock.packages.push(package);
    Catalog::new(lock)
}

/// Refuses a derived id that is taken, and any base that is missing or leads in a circle.
fn check_bases(lock: &Lock, installer: &Installer) -> Result<()> {
    let packaged: HashMap<_, _> =
        lock.builds().flat_map(|it| it.ids.iter().map(move |id| (id, it))).collect();
    for (id, _) in lock.derived.iter().filter_map(Definition::links) {
        id.refuse_core()?;
        if let Some(holder) = packaged.get(&id) {
            return Err(Error::new(
                ErrorKind::IdTaken,
                format!("{id} is held by {}", holder.source.name()),
            ));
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
            && !(base.is_core() && installer.registry.spec(&base.to_string()).is_ok())
        {
            let message = format!("{id} needs its base, {base}, which would not be installed");
            return Err(Error::new(ErrorKind::InUse, message)
                .with_hint(format!("pull the package that has {base}, or first remove {id}")));
        }
        sound.extend(path);
    }
    Ok(())
}
