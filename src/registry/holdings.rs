//! Where a registry's ids are kept: in the program, and in the store or a project's lock.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use envpull_package::id::EnvId;
use envpull_package::lock::{self, Lock};
use envpull_package::manifest_files::OWN_FILE;
use envpull_package::wanted::Wanted;
use envpull_runtime::env::Recipe;
use envpull_store::Store;

use super::built_in::BuiltIn;
use super::catalog::Catalog;
use super::project::edit_behind;
use crate::{Error, ErrorKind, Result};

#[derive(Clone)]
pub(super) struct Holdings {
    pub(super) store: Store,
    pub(super) project: Option<PathBuf>,
    pub(super) shared: Arc<Common>,
}

/// What the clones of a registry have in common.
#[derive(Default)]
pub(super) struct Common {
    pub(super) built_in: BuiltIn,
    lock: Cached<Catalog>,
    wanted: Cached<Option<Wanted>>,
}

/// What was last read from a file, and the state that the file was in.
struct Cached<T>(Mutex<Option<(Stamp, Arc<T>)>>);

/// Device, inode, size and the time of the last change of any sort.
type Stamp = (u64, u64, u64, i64, i64);

/// A pull writes `envpull.toml` and then the lock, so the two may differ for this long.
const WRITING: Duration = Duration::from_secs(1);

impl<T> Default for Cached<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Cached<T> {
    fn get(&self, path: &Path, read: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        let stamp = path.metadata().ok();
        let stamp = stamp.map(|it| (it.dev(), it.ino(), it.len(), it.ctime(), it.ctime_nsec()));
        // Never waited for: in a forked child, the thread that holds it may not exist.
        if let Ok(Some((then, content))) = self.0.try_lock().as_deref()
            && stamp == Some(*then)
        {
            return Ok(content.clone());
        }
        let content = Arc::new(read()?);
        if let Ok(mut last) = self.0.try_lock() {
            *last = stamp.map(|stamp| (stamp, content.clone()));
        }
        Ok(content)
    }
}

impl Holdings {
    pub(super) fn project(&self) -> Option<&Path> {
        self.project.as_deref()
    }

    pub(super) fn home(&self) -> &Path {
        self.store.home()
    }

    pub(super) fn built_in(&self, id: &EnvId) -> Option<Recipe> {
        self.shared.built_in.get(id)
    }

    fn lock_file(&self) -> Option<PathBuf> {
        self.project().map(|project| project.join(lock::FILE_NAME))
    }

    pub(super) fn catalog(&self) -> Result<Arc<Catalog>> {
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
        self.shared.lock.get(&path, || {
            let lock = Lock::read(&path)?.ok_or_else(|| {
                let hint = match project.join(OWN_FILE).exists() {
                    true => {
                        "run `envpull sync` in that folder, to install what envpull.toml asks for"
                    }
                    false => {
                        "run `envpull init` in that folder, or name another in ENVPULL_PROJECT"
                    }
                };
                Error::new(ErrorKind::Lock, format!("there is no {}", path.display()))
                    .with_hint(hint)
            })?;
            // A project that was moved or cloned may find its builds in the store without a `sync`.
            // The note protects them from gc, which cannot happen in a store that is read-only.
            if self.store.home().exists() {
                let _ = self.store.remember_project(project, Some(&lock));
            }
            Ok(Catalog::new(lock))
        })
    }

    pub(super) fn wanted(&self) -> Result<Arc<Option<Wanted>>> {
        let Some(project) = self.project() else { return Ok(Arc::default()) };
        self.shared.wanted.get(&project.join(OWN_FILE), || Wanted::read(project))
    }

    /// Fails if the lock would play `id` otherwise than the project's `envpull.toml` now says.
    pub(super) fn refuse_edited(&self, id: &EnvId) -> Result<()> {
        let Some(project) = self.project().filter(|_| self.built_in(id).is_none()) else {
            return Ok(());
        };
        let (path, start) = (project.join(OWN_FILE), Instant::now());
        loop {
            let (catalog, wanted) = (self.catalog()?, self.wanted()?);
            let edit = Option::as_ref(&wanted).and_then(|it| edit_behind(it, id, &catalog));
            let Some(subject) = edit else { return Ok(()) };
            let age = path.metadata().and_then(|it| it.modified()).ok().map(|it| it.elapsed());
            if !matches!(age, Some(Ok(age)) if age < WRITING) || start.elapsed() > WRITING {
                let message = format!("{} and its lock differ about {subject}", path.display());
                return Err(Error::new(ErrorKind::Lock, message)
                    .with_hint("run `envpull sync` to take up the edit"));
            }
            std::thread::sleep(WRITING / 50);
        }
    }
}

/// Which registry this is, as lookup errors name it.
impl std::fmt::Display for Holdings {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.lock_file() {
            Some(lock) => write!(formatter, "the project's {}", lock.display()),
            None => write!(formatter, "the user-wide registry in {}", self.home().display()),
        }
    }
}
