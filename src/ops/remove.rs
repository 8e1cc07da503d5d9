//! `remove`.

use std::cell::RefCell;

use envpull_base::text::nearest;
use envpull_fetch::git;
use envpull_package::id::EnvId;
use envpull_package::lock::{Holder, Lock};
use envpull_package::source::Source;

use super::{Change, Installer, Outcome};
use crate::pull::Plan;
use crate::{Error, ErrorKind, Result};

/// What a user's word names in a lock.
pub(super) enum Meant {
    /// By key.
    Package(String),
    /// An id that is derived, or retained from an old build.
    Id(EnvId),
}

impl Installer {
    /// Takes a package out of the registry, with the dependencies that nothing else needs.
    ///
    /// `source` may also be one of the package's ids. A derived id, or one that is retained from an
    /// old build, goes alone. Builds stay in the store until [`gc`](Self::gc).
    pub fn remove(&self, source: &str) -> Result<Vec<Change>> {
        let retained = RefCell::default();
        let (_, mut changes) = self.start().apply(|state| {
            let (mut plan, mut changes) = (Plan::keeping(state), Vec::new());
            let gone = match self.named(source, &state.lock)? {
                Meant::Id(id) => {
                    plan.wanted.derived.retain(|env| env.links().is_none_or(|links| links.0 != id));
                    plan.pinned
                        .retained
                        .iter_mut()
                        .for_each(|package| package.ids.retain(|it| *it != id));
                    let (source, ids) = (id.to_string(), vec![id.to_string()]);
                    let (outcome, notes) = (Outcome::Removed, Vec::new());
                    changes.push(Change {
                        outcome,
                        source,
                        version: None,
                        commit: None,
                        ids,
                        notes,
                        broken: Default::default(),
                    });
                    vec![id]
                }
                Meant::Package(key) => {
                    refuse_dependents(&key, &state.lock)?;
                    plan.take_request(&key);
                    let builds =
                        plan.pinned.retained.extract_if(.., |package| package.source.key() == key);
                    changes.extend(builds.map(|package| Change::new(Outcome::Removed, &package)));
                    let builds = state.lock.builds().filter(|package| package.source.key() == key);
                    builds.flat_map(|package| package.ids.clone()).collect()
                }
            };
            refuse_derived(&gone, &state.lock)?;
            retained.replace(changes);
            Ok(plan)
        })?;
        changes.extend(retained.take());
        Ok(changes)
    }

    pub(super) fn named(&self, typed: &str, lock: &Lock) -> Result<Meant> {
        if let Ok(id) = typed.parse::<EnvId>() {
            match lock.ids().find(|entry| entry.0 == id).map(|entry| entry.1) {
                Some(Holder::Package(package)) if lock.packages.contains(package) => {
                    return Ok(Meant::Package(package.source.key()));
                }
                Some(_) => return Ok(Meant::Id(id)),
                None => {}
            }
        }
        // A folder may be gone by now, and `list` shows it from the project, wherever we stand.
        let from_here = Source::Folder(std::path::absolute(typed.trim()).unwrap_or_default());
        let (located, parsed) = (git::locate(typed), typed.parse::<Source>());
        let readings = located.iter().chain([&from_here]).chain(&parsed).cloned();
        let keys: Vec<_> = readings.map(|it| it.as_locked(self.registry.project()).key()).collect();
        if let Some(key) =
            keys.into_iter().find(|key| lock.builds().any(|it| it.source.key() == *key))
        {
            return Ok(Meant::Package(key));
        }
        let name = parsed?.name();
        let names: Vec<_> = lock.builds().map(|package| package.source.name()).collect();
        let hint = match nearest(&name, names.iter().map(String::as_str)).first() {
            Some(near) => format!("did you mean `{near}`?"),
            None => "`envpull list` shows what is installed".into(),
        };
        Err(Error::new(ErrorKind::NotInstalled, format!("{name} is not in {}", self.registry))
            .with_hint(hint))
    }
}

fn refuse_dependents(key: &str, lock: &Lock) -> Result<()> {
    let dependents =
        lock.packages.iter().filter(|it| it.dependency_keys().iter().any(|it| it == key));
    let name = lock.package(key).map(|package| package.source.name()).unwrap_or_default();
    refuse(&name, dependents.map(|package| package.source.name()).collect())
}

fn refuse_derived(gone: &[EnvId], lock: &Lock) -> Result<()> {
    let mut bases: Vec<_> = lock.bases().into_iter().collect();
    bases.retain(|(id, base)| gone.contains(base) && !gone.contains(id));
    bases.sort();
    let name = bases.first().map(|(_, base)| base.to_string()).unwrap_or_default();
    refuse(&name, bases.iter().map(|(id, _)| id.to_string()).collect())
}

fn refuse(name: &str, users: Vec<String>) -> Result<()> {
    let Some(first) = users.first() else { return Ok(()) };
    Err(Error::new(ErrorKind::InUse, format!("{name} is needed by {}", users.join(", ")))
        .with_hint(format!("first run `envpull remove {first}`")))
}
