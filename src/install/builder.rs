//! From a resolved package to its build in the store: fetch, check ids, build, probe, commit.

use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::fetcher::{Code, Fetched, Fetcher};
use super::{compile, contents};
use crate::backend::python::Launch;
use crate::check;
use crate::package::id::EnvId;
use crate::package::lock::{Holder, Package, Pins};
use crate::registry::{Catalog, View};
use crate::store::{Build, Depth, Record, write_atomically};
use crate::{Error, ErrorKind, Kind, Result};

/// When a new build is played before it is committed.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Probe {
    Never,
    NewBuilds,
    /// A build that was never played is made again.
    Always,
}

pub(crate) struct Builder<'a> {
    pub(crate) fetcher: &'a Fetcher<'a>,
    /// Who holds which id, and where bases are found.
    pub(crate) catalog: &'a Catalog,
    pub(crate) probe: Probe,
}

pub(crate) struct Installed {
    pub(crate) package: Package,
    pub(crate) build: Build,
    /// Whether the store did not have it already.
    pub(crate) is_new: bool,
}

impl Builder<'_> {
    /// The build of a package that a lock pins, made again from its pins if it is not in the store.
    pub(crate) fn restore(&self, locked: &Package) -> Result<Installed> {
        let name = self.name(locked);
        let found = |build| Installed { package: locked.clone(), build, is_new: false };
        if let Ok(Some(build)) = self.usable(&name) {
            return Ok(found(build));
        }
        let _alone = self.fetcher.job.store.lock(&name, &self.fetcher.job.progress)?;
        // Another process may have built it while this one waited.
        if let Some(build) = self.usable_or_warn(&name) {
            return Ok(found(build));
        }
        if !self.fetcher.job.offline {
            // A commit that is already fetched can be built while its server is away.
            let moved = self.fetcher.check_tag(locked).err();
            moved.filter(|error| error.kind() == ErrorKind::MovedTag).map_or(Ok(()), Err)?;
        }
        let built = self.build(locked, self.fetcher.fetch(locked)?, Some(&locked.pins))?;
        // A retained package keeps only some of its ids.
        let kept = locked.options.editable
            || locked.ids.iter().all(|id| built.build.record.definition(id).is_some());
        if !kept {
            self.fetcher.job.store.discard(&built.build.folder)?;
            let message = format!("{locked} no longer has all the ids that it was locked with");
            return Err(Error::new(ErrorKind::Lock, message)
                .with_hint(format!("remove {}, then pull it again", locked.source.name())));
        }
        Ok(if locked.options.editable {
            built
        } else {
            Installed { package: locked.clone(), ..built }
        })
    }

    /// The build of a package that has just been resolved, and whose pins are not yet known.
    pub(crate) fn install(&self, draft: &Package) -> Result<Installed> {
        let store = &self.fetcher.job.store;
        let inputs = self.name(draft);
        let _alone = store.lock(&format!("draft {inputs}"), &self.fetcher.job.progress)?;
        // A build's name depends on pins that only building finds, so the last result is noted.
        let note = store.cache("drafts").join(&inputs);
        let earlier = fs::read_to_string(&note).ok().filter(|name| name.len() == inputs.len());
        if let Some((build, name)) =
            earlier.and_then(|name| Some((self.usable_or_warn(&name)?, name)))
        {
            let package = completed(draft, &build.record)?;
            if self.name(&package) == name
                && self.is_current(&package, &build)?
                && self.changed_with(&package)?.is_none()
            {
                self.claim(draft, &package.ids)?;
                return Ok(Installed { package, build, is_new: false });
            }
        }
        let built = self.build(draft, self.fetcher.fetch(draft)?, None)?;
        write_atomically(&note, self.name(&built.package).as_bytes())?;
        Ok(built)
    }

    /// An editable package with the ids of its current build, which another project that follows
    /// the same folder may have made.
    pub(crate) fn with_built_ids(&self, found: Installed) -> Result<Installed> {
        let package = completed(&found.package, &found.build.record)?;
        self.claim(&found.package, &package.ids)?;
        Ok(Installed { package, ..found })
    }

    /// Builds an editable package again, with the pins that it has.
    pub(crate) fn rebuild(&self, locked: &Package) -> Result<Installed> {
        let _alone = self.fetcher.job.store.lock(&self.name(locked), &self.fetcher.job.progress)?;
        self.build(locked, self.fetcher.fetch(locked)?, Some(&locked.pins))
    }

    /// Whether `build` is of what an editable package's working copy holds now.
    pub(crate) fn is_current(&self, package: &Package, build: &Build) -> Result<bool> {
        Ok(!package.options.editable
            || (build.record.edited_file().is_none()
                && self.fetcher.fetch(package)?.content == build.record.content))
    }

    /// Fails if a folder or a local `--with` no longer holds what was locked.
    pub(crate) fn check_folders(&self, locked: &Package) -> Result<()> {
        if locked.folder(self.fetcher.registry.project()).is_some_and(|folder| folder.exists()) {
            check_content(locked, &self.fetcher.fetch(locked)?)?;
        }
        self.check_with(locked)
    }

    /// A local `--with` that no longer holds what is pinned.
    pub(crate) fn changed_with(&self, pinned: &Package) -> Result<Option<String>> {
        let mut hashes = self.fetcher.with_hashes(pinned)?.into_iter();
        Ok(hashes.find(|(text, hash)| pinned.pins.with.get(text) != Some(hash)).map(|it| it.0))
    }

    fn check_with(&self, locked: &Package) -> Result<()> {
        let Some(text) = self.changed_with(locked)? else { return Ok(()) };
        let message = format!("the content of {text} has changed since {locked} was built with it");
        let hint = format!("take the change with `envpull update {}`", locked.source.name());
        Err(Error::new(ErrorKind::Checksum, message).with_hint(hint))
    }

    fn name(&self, package: &Package) -> String {
        package.build_name(self.fetcher.registry.project())
    }

    fn usable(&self, name: &str) -> Result<Option<Build>> {
        let Some(build) = self.fetcher.job.store.build(name)? else { return Ok(None) };
        build.verify(Depth::Changed)?;
        if let Some(record) = &build.record.python {
            Launch::new(&build.folder, record.clone()).interpreter()?;
        }
        Ok(Some(build).filter(|build| build.record.probed || self.probe != Probe::Always))
    }

    fn usable_or_warn(&self, name: &str) -> Option<Build> {
        let progress = &self.fetcher.job.progress;
        let warn = |error: &Error| progress.warn(format!("{}; building it again", error.message()));
        self.usable(name).inspect_err(warn).ok().flatten()
    }

    fn build(&self, package: &Package, fetched: Fetched, pins: Option<&Pins>) -> Result<Installed> {
        check_content(package, &fetched)?;
        if pins.is_some() {
            self.check_with(package)?;
        }
        let kind = match &fetched.code {
            Code::Export { folder, .. } | Code::Folder { folder, .. } => {
                contents::kind_of(&fetched.manifest, folder, &package.source.name())?
            }
            Code::Release(_) => Kind::Python,
        };
        let store = &self.fetcher.job.store;
        let staged = store.scratch()?;
        let order = compile::Order { builder: self, package, fetched, pins, out: staged.path() };
        let record = order.compile(kind)?;
        let package = completed(package, &record)?;
        self.play(&package, staged.path(), &record)?;
        let build = store.commit(staged, record, &self.name(&package))?;
        Ok(Installed { package, build, is_new: true })
    }

    /// Refuses ids that another package holds.
    pub(super) fn claim(&self, package: &Package, ids: &[EnvId]) -> Result<()> {
        let key = package.source.key();
        let (mut taken, mut remedy) = (String::new(), String::new());
        for id in ids {
            let holder = match self.catalog.holder(id) {
                Some(Holder::Package(other)) if other.source.key() != key => {
                    remedy = other.source.name();
                    &remedy
                }
                Some(Holder::Derived(_)) => {
                    remedy = id.to_string();
                    "a derived environment"
                }
                _ => continue,
            };
            taken.push_str(&format!("\n  {id} is held by {holder}"));
        }
        if taken.is_empty() {
            return Ok(());
        }
        let message = format!("{} has ids that are taken:{taken}", package.source.name());
        Err(Error::new(ErrorKind::IdTaken, message)
            .with_hint(format!("to replace the holder, first run `envpull remove {remedy}`")))
    }

    /// Checks a staged build against its manifest, and plays each id that its builder has not.
    fn play(&self, package: &Package, folder: &Path, record: &Record) -> Result<()> {
        let build =
            Rc::new(Build { folder: PathBuf::from(folder), record: record.clone(), lease: None });
        let view = View::new(self.fetcher.registry, Some(self.catalog));
        let (mut exported, mut unplayed) = (Vec::new(), Vec::new());
        for (id, definition) in package.ids.iter().zip(&record.envs) {
            let is_native = record.library.is_some() && definition.base.is_none();
            if is_native || definition.base.is_some() {
                unplayed.push(view.find_in(package, &build, id)?.recipe);
                exported.extend(unplayed.last().filter(|_| is_native).cloned());
            }
        }
        if self.probe == Probe::Never {
            return Ok(());
        }
        if !exported.is_empty() {
            check::match_entries(&exported)?;
        }
        let progress = &self.fetcher.job.progress;
        unplayed.iter().try_for_each(|recipe| check::probe(recipe, check::PROBE_LIMIT, progress))
    }
}

/// `draft` with what its build has told.
fn completed(draft: &Package, record: &Record) -> Result<Package> {
    let ids = record.envs.iter().map(|env| env.id.parse());
    let is_labelled = draft.tag.is_some() || draft.version.is_some();
    Ok(Package {
        version: if is_labelled { draft.version.clone() } else { record.version.clone() },
        content: Some(record.content.clone()).filter(|_| !draft.options.editable),
        kind: record.kind,
        ids: ids.collect::<Result<_>>()?,
        bases: record.envs.iter().filter_map(|env| env.links()).collect(),
        pins: record.pins.clone(),
        ..draft.clone()
    })
}

fn check_content(package: &Package, fetched: &Fetched) -> Result<()> {
    let Some(locked) = package.content.as_ref().filter(|locked| **locked != fetched.content) else {
        return Ok(());
    };
    let found = &fetched.content;
    let message = format!("the content of {package} has changed: it was {locked}, and is {found}");
    let name = package.source.name();
    Err(Error::new(ErrorKind::Checksum, message).with_hint(match fetched.code {
        Code::Folder { .. } => {
            format!(
                "take the change with `envpull update {name}`, or pull the folder with --editable"
            )
        }
        _ => format!("if you trust the change, remove {name} and pull it again"),
    }))
}
