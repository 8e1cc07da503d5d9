//! `init`, `sync` and `update`.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use super::plan::Plan;
use super::project_file::ProjectFile;
use super::remove::Named;
use super::transaction::State;
use super::{Change, Installer, Outcome};
use crate::error::IoContext;
use crate::install::{Builder, Fetcher, Probe};
use crate::package::lock::{self, Lock};
use crate::registry::Catalog;
use crate::store::write_atomically;
use crate::{Error, ErrorKind, Result};

/// The flags of `envpull sync`.
#[derive(Clone, Copy, Debug, Default)]
pub struct SyncOptions {
    locked: bool,
    no_probe: bool,
    accept_changes: bool,
}

impl SyncOptions {
    /// Fails where the lock would have to change.
    pub fn locked(self, locked: bool) -> Self {
        Self { locked, ..self }
    }

    /// Whether a new build is played and compared with the lock's samples, as it is by default.
    pub fn probe(self, probe: bool) -> Self {
        Self { no_probe: !probe, ..self }
    }

    /// Takes a version that `envpull.toml` newly asks for even if an id then plays differently.
    pub fn accept_changes(self, accept_changes: bool) -> Self {
        Self { accept_changes, ..self }
    }
}

/// The flags of `envpull update`.
#[derive(Clone, Copy, Debug, Default)]
pub struct UpdateOptions {
    accept_changes: bool,
}

impl UpdateOptions {
    /// Takes a new build even if an id then plays differently, or its tag has moved.
    pub fn accept_changes(self, accept_changes: bool) -> Self {
        Self { accept_changes }
    }
}

impl Installer {
    /// Makes `folder` a project, and gives the installer for it.
    ///
    /// It gets an `envpull.lock`, and an `envpull.toml` unless it has one. Nothing is installed.
    pub fn init(&self, folder: impl AsRef<Path>) -> Result<Self> {
        let folder = folder.as_ref();
        fs::create_dir_all(folder).doing("create", folder)?;
        let project = self.in_project(folder);
        let (_activity, path) = (project.begin()?, folder.join(lock::FILE_NAME));
        let _alone = self.job.store.lock(&project.registry_name(), &self.job.progress)?;
        if path.exists() {
            return Err(Error::new(
                ErrorKind::AlreadyExists,
                format!("{} already exists", path.display()),
            )
            .with_hint("`envpull sync` installs what it pins"));
        }
        // What an existing envpull.toml asks for is left for `sync` to resolve.
        let empty = Lock::default();
        ProjectFile::read(&project.registry, &empty)?.create()?;
        write_atomically(&path, empty.to_toml().as_bytes())?;
        Ok(project)
    }

    /// Builds whatever the registry pins and the store lacks, or holds damaged.
    ///
    /// In a project, it first brings the lock in line with `envpull.toml`, moving as little as it can.
    pub fn sync(&self, options: SyncOptions) -> Result<Vec<Change>> {
        // A project is known by its lock, which is what this writes when it is missing.
        if self.registry.project().is_none()
            && self.registry.follows_working_folder()
            && ProjectFile::is_in(Path::new("."))?
        {
            return self.in_project(".").sync(options);
        }
        if options.locked && self.registry.project().is_none() {
            let message = format!("there is no {} here or in a folder above", lock::FILE_NAME);
            return Err(
                Error::new(ErrorKind::Lock, message).with_hint("`envpull init` starts a project")
            );
        }
        let probe = if options.no_probe { Probe::Never } else { Probe::NewBuilds };
        let fetcher = Fetcher::new(&self.job, &self.registry);
        self.transact(|state| {
            if options.locked {
                self.check_lock(state)?;
            }
            let (needed, accept_changes) = (all_keys(&state.lock), options.accept_changes);
            let mut plan = Plan { probe, needed, accept_changes, ..Plan::keeping(state) };
            let catalog = Catalog::new(state.lock.clone());
            let builder = Builder { fetcher: &fetcher, catalog: &catalog, probe };
            for package in &state.lock.packages {
                if package.options.editable {
                    plan.unlocked.insert(package.source.key());
                } else if self.registry.project().is_some()
                    && is_still_wanted(package, &plan, &state.lock)
                {
                    builder.check_folders(package)?;
                }
            }
            let (lock, mut changes) = self.carry_out(plan, &state.lock, &fetcher)?;
            if options.locked && lock != state.lock {
                return Err(out_of_date("it does not match the packages that it names"));
            }
            changes.extend(self.restore_retained(&lock, probe, &fetcher)?);
            Ok((lock, changes))
        })
    }

    fn check_lock(&self, state: &State) -> Result<()> {
        if state.is_unwritten {
            return Err(Error::new(ErrorKind::Lock, format!("{} does not exist", self.registry))
                .with_hint("run `envpull sync` without --locked to write it"));
        }
        let ((requested, derived), locked) = (state.wanted(), &state.lock.requested);
        let mut names = requested.keys().chain(locked.keys());
        match names.find(|name| requested.get(*name) != locked.get(*name)) {
            Some(name) => Err(out_of_date(&format!("it and envpull.toml differ about {name}"))),
            None if derived != state.lock.derived => {
                Err(out_of_date("envpull.toml has other [[env]] tables"))
            }
            None => Ok(()),
        }
    }

    fn restore_retained(
        &self,
        lock: &Lock,
        probe: Probe,
        fetcher: &Fetcher,
    ) -> Result<Vec<Change>> {
        let catalog = Catalog::new(lock.clone());
        let builder = Builder { fetcher, catalog: &catalog, probe };
        let mut changes = Vec::new();
        for package in &lock.retained {
            match builder.restore(package) {
                Ok(mut installed) => {
                    super::behaviour::keep_samples(self, &mut installed, false, &builder)?;
                    changes
                        .extend(installed.is_new.then(|| Change::new(Outcome::Installed, package)));
                }
                Err(error)
                    if error.kind() == ErrorKind::Checksum
                        && (package.folder(None).is_some() || !package.pins.with.is_empty()) =>
                {
                    let id = &package.ids[0];
                    let warning = format!(
                        "{id} cannot be built again, since files that went into {package} have changed; `envpull remove {id}` drops it"
                    );
                    self.job.progress.warn(warning);
                }
                Err(error) => return Err(error),
            }
        }
        Ok(changes)
    }

    /// Moves `source`, or every package, to the newest version that is asked for.
    pub fn update(&self, source: Option<&str>, options: UpdateOptions) -> Result<Vec<Change>> {
        let fetcher = Fetcher::new(&self.job, &self.registry);
        self.transact(|state| {
            let keys = match source.map(|typed| self.named(typed, &state.lock)).transpose()? {
                Some(Named::Package(key)) => HashSet::from([key]),
                Some(Named::Id(id)) => {
                    let message =
                        format!("{id} is derived or retained, so it has no newer version");
                    return Err(Error::new(ErrorKind::NotInstalled, message));
                }
                None => all_keys(&state.lock),
            };
            let (needed, accept_changes) = (keys.clone(), options.accept_changes);
            let mut plan = Plan { needed, accept_changes, ..Plan::keeping(state) };
            keys.iter().for_each(|key| plan.unlock(key, &state.lock));
            self.carry_out(plan, &state.lock, &fetcher)
        })
    }
}

fn all_keys(lock: &Lock) -> HashSet<String> {
    lock.packages.iter().map(|package| package.source.key()).collect()
}

/// False where the user has just taken the package out of `envpull.toml`, or made it editable.
fn is_still_wanted(package: &lock::Package, plan: &Plan, lock: &Lock) -> bool {
    let name = package.source.to_string();
    plan.requested.get(&name) == lock.requested.get(&name)
}

fn out_of_date(why: &str) -> Error {
    Error::new(ErrorKind::Lock, format!("{} is out of date: {why}", lock::FILE_NAME))
        .with_hint("run `envpull sync` without --locked, and commit the result")
}
