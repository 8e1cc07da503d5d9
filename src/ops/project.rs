//! `init`, `sync` and `update`.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use envpull_base::error::IoContext;
use envpull_package::lock::{self, Lock};
use envpull_package::wanted::Wanted;

use super::remove::Meant;
use super::{Change, Installer};
use crate::pull::transaction::{self, Flaw, Snapshot};
use crate::pull::{Plan, Probe};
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

    /// Whether a new build is played and compared with the lock's fingerprints, as it is by default.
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
        transaction::start_project(&project.registry, &project.job).map(|()| project)
    }

    /// Builds whatever the registry pins and the store lacks, or holds damaged.
    ///
    /// In a project, it first brings the lock in line with `envpull.toml`, moving as little as it can.
    pub fn sync(&self, options: SyncOptions) -> Result<Vec<Change>> {
        if options.locked && self.registry.project().is_none() {
            let message = format!("there is no {} here or in a folder above", lock::FILE_NAME);
            return Err(
                Error::new(ErrorKind::Lock, message).with_hint("`envpull init` starts a project")
            );
        }
        let (_, changes) = self.start().apply(|state| {
            let mut plan = Plan::keeping(state);
            plan.probe = if options.no_probe { Probe::Never } else { Probe::NewBuilds };
            (plan.needed, plan.accept_changes) = (all_keys(&state.lock), options.accept_changes);
            let editable = state.lock.packages.iter().filter(|package| package.options.editable);
            plan.unlocked.extend(editable.map(|package| package.source.key()));
            (plan.verifies, plan.needs_every_id) = (true, options.locked);
            if options.locked {
                self.check_lock(state)?;
                let locked = state.lock.clone();
                plan.veto = Box::new(move |lock| match *lock == locked {
                    true => Ok(()),
                    false => Err(out_of_date("it does not match the packages that it names")),
                });
            }
            Ok(plan)
        })?;
        Ok(changes)
    }

    fn check_lock(&self, state: &Snapshot) -> Result<()> {
        let (Wanted { requested, derived }, locked) = (&state.wanted, &state.lock.requested);
        let mut names = requested.keys().chain(locked.keys());
        match (state.flaw, names.find(|name| requested.get(*name) != locked.get(*name))) {
            (Some(Flaw::Missing), _) => {
                Err(Error::new(ErrorKind::Lock, format!("{} does not exist", self.registry))
                    .with_hint("run `envpull sync` without --locked to write it"))
            }
            (Some(Flaw::Conflicted), _) => Err(out_of_date("the project has a merge conflict")),
            (_, Some(name)) => {
                Err(out_of_date(&format!("it and envpull.toml differ about {name}")))
            }
            _ if *derived != state.lock.derived => {
                Err(out_of_date("envpull.toml has other [[env]] tables"))
            }
            _ => Ok(()),
        }
    }

    /// Moves `source`, or every package, to the newest version that is asked for.
    pub fn update(&self, source: Option<&str>, options: UpdateOptions) -> Result<Vec<Change>> {
        let (_, changes) = self.start().apply(|state| {
            let keys = match source.map(|typed| self.named(typed, &state.lock)).transpose()? {
                Some(Meant::Package(key)) => HashSet::from([key]),
                Some(Meant::Id(id)) => {
                    let message =
                        format!("{id} is derived or retained, so it has no newer version");
                    return Err(Error::new(ErrorKind::NotInstalled, message));
                }
                None => all_keys(&state.lock),
            };
            let mut plan = Plan::keeping(state);
            keys.iter().for_each(|key| plan.unlock(key));
            plan.needed.extend(keys);
            plan.accept_changes = options.accept_changes;
            Ok(plan)
        })?;
        Ok(changes)
    }
}

fn all_keys(lock: &Lock) -> HashSet<String> {
    lock.packages.iter().map(|package| package.source.key()).collect()
}

fn out_of_date(why: &str) -> Error {
    Error::new(ErrorKind::Lock, format!("{} is out of date: {why}", lock::FILE_NAME))
        .with_hint("run `envpull sync` without --locked, and commit the result")
}
