//! A lock that has been read whole, with its ids indexed.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Registry;
use crate::package::id::EnvId;
use crate::package::lock::{self, Holder, Lock};
use crate::{Error, ErrorKind, Result};

pub(crate) struct Catalog {
    pub(crate) lock: Lock,
    places: HashMap<EnvId, Place>,
}

#[derive(Clone, Copy)]
enum Place {
    Package(usize),
    Retained(usize),
    Derived(usize),
}

/// A project's catalog, and the state of the file from which it was read.
pub(super) struct Cached(Stamp, Arc<Catalog>);

/// Device, inode, size and the time of the last change of any sort.
type Stamp = (u64, u64, u64, i64, i64);

impl Catalog {
    pub(crate) fn new(lock: Lock) -> Self {
        let mut places = HashMap::new();
        let retained: fn(usize) -> Place = Place::Retained;
        for (packages, place) in [(&lock.retained, retained), (&lock.packages, Place::Package)] {
            for (at, package) in packages.iter().enumerate() {
                places.extend(package.ids.iter().map(|id| (id.clone(), place(at))));
            }
        }
        let derived = lock.derived.iter().enumerate();
        places.extend(derived.filter_map(|(at, env)| Some((env.links()?.0, Place::Derived(at)))));
        Self { lock, places }
    }

    pub(crate) fn holder(&self, id: &EnvId) -> Option<Holder<'_>> {
        Some(match *self.places.get(id)? {
            Place::Package(at) => Holder::Package(&self.lock.packages[at]),
            Place::Retained(at) => Holder::Package(&self.lock.retained[at]),
            Place::Derived(at) => Holder::Derived(&self.lock.derived[at]),
        })
    }
}

impl Registry {
    pub(crate) fn lock_file(&self) -> Option<PathBuf> {
        self.project().map(|project| project.join(lock::FILE_NAME))
    }

    pub(crate) fn catalog(&self) -> Result<Arc<Catalog>> {
        self.store.check_format()?;
        match self.project() {
            Some(project) => self.project_catalog(project),
            None => Ok(Arc::new(Catalog::new(self.store.read_registry()?))),
        }
    }

    /// A catalog that has `id` if the registry does, read as cheaply as can be.
    pub(super) fn catalog_for(&self, id: &EnvId) -> Result<Arc<Catalog>> {
        if self.project.is_some() {
            return self.catalog();
        }
        self.store.check_format()?;
        Ok(Arc::new(Catalog::new(self.store.look_up(id)?)))
    }

    fn project_catalog(&self, project: &Path) -> Result<Arc<Catalog>> {
        let path = project.join(lock::FILE_NAME);
        let stamp = path.metadata().ok();
        let stamp = stamp.map(|it| (it.dev(), it.ino(), it.len(), it.ctime(), it.ctime_nsec()));
        // Never waited for: in a forked child, the thread that holds it may not exist.
        if let Ok(Some(Cached(then, catalog))) = self.shared.last_lock.try_lock().as_deref()
            && stamp == Some(*then)
        {
            return Ok(catalog.clone());
        }
        let catalog = Arc::new(Catalog::new(Lock::read(&path)?.ok_or_else(|| {
            Error::new(ErrorKind::Lock, format!("there is no {}", path.display()))
                .with_hint("run `envpull init` in that folder, or name another in ENVPULL_PROJECT")
        })?));
        // A project that was moved or cloned may find its builds in the store without a `sync`.
        // The note protects them from gc, which cannot happen in a store that is read-only.
        if self.store.home().exists() {
            let _ = self.store.remember_project(project);
        }
        if let Ok(mut last) = self.shared.last_lock.try_lock() {
            *last = stamp.map(|stamp| Cached(stamp, catalog.clone()));
        }
        Ok(catalog)
    }
}
