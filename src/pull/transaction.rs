//! Reads a registry, and replaces it by one rename.

use std::collections::HashSet;
use std::io;
use std::path::Path;

use envpull_base::disk;
use envpull_fetch::Job;
use envpull_package::lock::{self, Lock, Package};
use envpull_package::merge::MergedLock;
use envpull_package::wanted::Wanted;

use super::conflict;
use super::project_file::ProjectFile;
use crate::{Error, ErrorKind, Progress, Registry, Result};

/// A registry as it was read.
#[derive(Default, PartialEq)]
pub(crate) struct Snapshot {
    pub(crate) lock: Lock,
    /// In a project, this may be ahead of the lock.
    pub(crate) wanted: Wanted,
    /// What is amiss on disk, so that even the same lock must be written.
    pub(crate) flaw: Option<Flaw>,
    /// After a merge, as in [`MergedLock`].
    pub(super) differing: HashSet<String>,
    pub(super) overruled: Vec<Package>,
    file: Option<ProjectFile>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Flaw {
    Missing,
    Conflicted,
}

/// Keeps gc away. A read-only store has no gc, and can still say that nothing needs doing.
pub(crate) fn begin(job: &Job) -> Result<Option<envpull_store::FileLock>> {
    unless_read_only(job.store.begin(&job.progress))
}

fn unless_read_only<T>(result: Result<T>) -> Result<Option<T>> {
    result.map(Some).or_else(|error| match error.io_kind() {
        Some(io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem) => Ok(None),
        _ => Err(error),
    })
}

pub(super) fn exclude_others(registry: &Registry, job: &Job) -> Result<envpull_store::FileLock> {
    let project = registry.project().map(|project| project.display().to_string());
    job.store.lock(&format!("registry {}", project.unwrap_or_default()), &job.progress)
}

/// Gives a project its two files. What an `envpull.toml` asks for is left for `sync` to resolve.
pub(crate) fn start_project(registry: &Registry, job: &Job) -> Result<()> {
    let project = registry.project().expect("only a project is started");
    let (_activity, _alone) = (begin(job)?, exclude_others(registry, job)?);
    let path = project.join(lock::FILE_NAME);
    if path.exists() {
        return Err(Error::new(
            ErrorKind::AlreadyExists,
            format!("{} already exists", path.display()),
        )
        .with_hint("`envpull sync` installs what it pins"));
    }
    ProjectFile::read(project)?.create(&job.store)?;
    job.store.write_outside(&path, Lock::default().to_toml().as_bytes())?;
    job.store.remember_project(project, Some(&Lock::default()))
}

impl Snapshot {
    pub(super) fn read(registry: &Registry, warnings: &Progress) -> Result<Self> {
        let store = registry.store();
        if let Some(project) = registry.project() {
            let read = Self::of_project(project);
            let lock = read.as_ref().ok().filter(|it| it.flaw != Some(Flaw::Missing));
            if project.is_dir() {
                unless_read_only(store.remember_project(project, lock.map(|it| &it.lock)))?;
            }
            return read;
        }
        let (lock, flaw) = match store.read_registry() {
            Err(error) if error.kind() == ErrorKind::DamagedStore => {
                let spare = store.spare_registry();
                warnings.warn(match spare {
                    Some(_) => format!("{}; restoring its spare copy", error.message()),
                    None => format!("{}; every package must be pulled again", error.message()),
                });
                (spare.unwrap_or_default(), Some(Flaw::Missing))
            }
            read => (read?, None),
        };
        Ok(Self { wanted: Wanted::of(&lock), lock, flaw, ..Self::default() })
    }

    fn of_project(project: &Path) -> Result<Self> {
        if !project.is_dir() {
            let message = format!("the project {} is not a folder", project.display());
            return Err(Error::new(ErrorKind::Lock, message)
                .with_hint("correct ENVPULL_PROJECT, or start it with `envpull init`"));
        }
        disk::sweep(project);
        let (document, mut new) =
            (Lock::document(&project.join(lock::FILE_NAME))?, Self::default());
        let file = ProjectFile::read(project)?;
        new.flaw = file.is_conflicted().then_some(Flaw::Conflicted);
        match &document {
            None => new.flaw = Some(Flaw::Missing),
            Some(document) => match conflict::merged_lock(project, document, file.wanted())? {
                None => new.lock = Lock::parse(document)?,
                Some(MergedLock { lock, differing, overruled }) => {
                    new = Self { lock, differing, overruled, flaw: Some(Flaw::Conflicted), ..new };
                }
            },
        }
        new.lock.sort();
        // With no file, the lock says what is wanted.
        new.wanted = file.wanted().cloned().unwrap_or_else(|| Wanted::of(&new.lock));
        Ok(Self { file: Some(file), ..new })
    }

    /// The lock that new builds are compared with. A pin that a merge overruled is being replaced.
    pub(super) fn old_lock(&self) -> Lock {
        let mut old = self.lock.clone();
        for package in &mut old.packages {
            let is_it = |other: &&Package| other.source.key() == package.source.key();
            if let Some(overruled) = self.overruled.iter().find(is_it) {
                package.clone_from(overruled);
            }
        }
        old
    }

    /// Whether there is nothing to write for `lock`.
    pub(super) fn holds(&self, lock: &Lock) -> bool {
        self.flaw.is_none() && self.lock == *lock && self.wanted == Wanted::of(lock)
    }

    pub(super) fn write(&self, registry: &Registry, lock: &Lock) -> Result<()> {
        let store = registry.store();
        let (Some(file), Some(project)) = (&self.file, registry.project()) else {
            return store.write_registry(lock);
        };
        // The lock is what `make` reads, so it goes last. After a kill between the two, `sync`
        // completes the change.
        file.write(store, &Wanted::of(lock))?;
        let written =
            store.write_outside(&project.join(lock::FILE_NAME), lock.to_toml().as_bytes());
        written.inspect_err(|_| file.restore(store))?;
        store.remember_project(project, Some(lock))
    }
}
