//! Makes a change to a registry happen whole or not at all, beside any number of others.

use std::fs::File;
use std::io;

use super::Installer;
use super::project_file::ProjectFile;
use crate::package::definition::Definition;
use crate::package::lock::Lock;
use crate::package::request::Requests;
use crate::store::write_atomically;
use crate::{Error, ErrorKind, Result};

/// A registry as it was read.
#[derive(PartialEq)]
pub(super) struct State {
    pub(super) lock: Lock,
    /// A project's `envpull.toml`.
    file: Option<ProjectFile>,
    /// Whether the lock on disk is missing or damaged, so that even the same one must be written.
    pub(super) is_unwritten: bool,
}

impl State {
    pub(super) fn empty() -> Self {
        Self { lock: Lock::default(), file: None, is_unwritten: true }
    }

    /// What the user wants. In a project, that may be ahead of the lock.
    pub(super) fn wanted(&self) -> (Requests, Vec<Definition>) {
        match &self.file {
            Some(file) => (file.requested.clone(), file.derived.clone()),
            None => (self.lock.requested.clone(), self.lock.derived.clone()),
        }
    }
}

impl Installer {
    /// Replaces the registry's lock with the one that `change` works out.
    ///
    /// Builds take long, so `change` first runs with no lock held. If another change lands
    /// meanwhile, it runs again under the lock, and finds its builds in the store.
    pub(super) fn transact<T>(&self, change: impl Fn(&State) -> Result<(Lock, T)>) -> Result<T> {
        let _activity = self.begin()?;
        let first = self.read_state(true)?;
        let (lock, result) = change(&first)?;
        let (requested, derived) = first.wanted();
        let is_settled = lock.requested == requested && lock.derived == derived;
        if lock == first.lock && is_settled && !first.is_unwritten {
            return Ok(result);
        }
        let _alone = self.job.store.lock(&self.registry_name(), &self.job.progress)?;
        let now = self.read_state(false)?;
        let (lock, result) = if now == first { (lock, result) } else { change(&now)? };
        self.job.progress.check_interrupt()?;
        self.write_state(&now, &lock).map(|()| result)
    }

    /// Keeps gc away. A read-only store has no gc, and can still say that nothing needs doing.
    pub(super) fn begin(&self) -> Result<Option<File>> {
        let noted = |activity| {
            let project = self.registry.project().filter(|project| project.exists());
            project.map(|project| self.job.store.remember_project(project)).transpose()?;
            Ok(Some(activity))
        };
        self.job.store.begin(&self.job.progress).and_then(noted).or_else(|error: Error| match error
            .io_kind()
        {
            Some(io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem) => Ok(None),
            _ => Err(error),
        })
    }

    pub(super) fn registry_name(&self) -> String {
        let project = self.registry.project().map(|project| project.display().to_string());
        format!("registry {}", project.unwrap_or_default())
    }

    fn read_state(&self, warn: bool) -> Result<State> {
        let store = &self.job.store;
        if let Some(path) = self.registry.lock_file() {
            if let Some(folder) = self.registry.project().filter(|folder| !folder.is_dir()) {
                let message = format!("the project {} is not a folder", folder.display());
                return Err(Error::new(ErrorKind::Lock, message)
                    .with_hint("correct ENVPULL_PROJECT, or start it with `envpull init`"));
            }
            let lock = Lock::read(&path)?;
            let is_unwritten = lock.is_none();
            let mut lock = lock.unwrap_or_default();
            lock.sort();
            let file = Some(ProjectFile::read(&self.registry, &lock)?);
            return Ok(State { lock, file, is_unwritten });
        }
        match store.read_registry() {
            Err(error) if error.kind() == ErrorKind::DamagedStore => {
                let spare = store.spare_registry();
                if warn {
                    self.job.progress.warn(match spare {
                        Some(_) => format!("{}; restoring its spare copy", error.message()),
                        None => format!("{}; every package must be pulled again", error.message()),
                    });
                }
                Ok(State { lock: spare.unwrap_or_default(), file: None, is_unwritten: true })
            }
            read => Ok(State { lock: read?, file: None, is_unwritten: false }),
        }
    }

    fn write_state(&self, old: &State, lock: &Lock) -> Result<()> {
        let (Some(file), Some(path)) = (&old.file, self.registry.lock_file()) else {
            return self.job.store.write_registry(lock);
        };
        // The lock is what `make` reads, so it goes last. After a kill between the two, `sync`
        // completes the change.
        file.write(&self.registry, lock)?;
        write_atomically(&path, lock.to_toml().as_bytes()).inspect_err(|_| file.restore())?;
        // A gc that ran while the lock did not exist has forgotten the project.
        self.job.store.remember_project(path.parent().expect("a lock is in its project"))
    }
}
