//! Fills a staging folder with the builder for a package's kind, and records the result.

use std::collections::HashMap;
use std::env::consts::DLL_SUFFIX;
use std::fs;
use std::path::{Path, PathBuf};

use super::builder::{Builder, Probe};
use super::contents::OWN_FILE;
use super::fetcher::{Code, Fetched};
use super::{native, python, tree};
use crate::error::IoContext;
use crate::package::definition::Definition;
use crate::package::id::EnvId;
use crate::package::lock::{Package, Pins};
use crate::package::manifest::MAX_IDS;
use crate::package::naming::Naming;
use crate::package::request::BuildOptions;
use crate::process::Confinement;
use crate::store::{Build, Record, hash_file};
use crate::{Error, ErrorKind, Kind, Result, Spec};

pub(super) struct Order<'a> {
    pub(super) builder: &'a Builder<'a>,
    pub(super) package: &'a Package,
    pub(super) fetched: Fetched,
    /// A lock's pins, which are followed exactly.
    pub(super) pins: Option<&'a Pins>,
    pub(super) out: &'a Path,
}

impl Order<'_> {
    pub(super) fn compile(self, kind: Kind) -> Result<Record> {
        let manifest = &self.fetched.manifest;
        let mut record = Record {
            kind,
            version: manifest.version.clone(),
            content: self.fetched.content.clone(),
            envs: manifest.envs.clone(),
            has_assets: !manifest.assets.is_empty(),
            probed: self.builder.probe != Probe::Never,
            ..Record::default()
        };
        if kind != Kind::Python {
            self.refuse_python_options(kind)?;
            self.name_ids(&mut record, None)?;
        }
        // Before the build, so that an edit made during it is seen afterwards.
        record.watch(self.watched(kind));
        if let Some((root, folder)) = self.folders()
            && record.has_assets
            && !self.package.options.editable
        {
            tree::copy_assets(manifest, folder, root, &self.out.join(Build::ASSETS))?;
        }
        match (kind, self.folders()) {
            (Kind::Python, _) => self.python(&mut record)?,
            (Kind::Crate | Kind::Dylib, Some((_, folder))) => self.native(folder, &mut record)?,
            _ => {}
        }
        Ok(record)
    }

    /// The root of all the files, and the package's own folder at or below it.
    fn folders(&self) -> Option<(&Path, &Path)> {
        match &self.fetched.code {
            Code::Export { root, folder, .. } => Some((root, folder)),
            Code::Folder { folder, .. } => Some((folder, folder)),
            Code::Release(_) => None,
        }
    }

    /// The files of a working copy whose edits need a new build. Python reads its code afresh.
    fn watched(&self, kind: Kind) -> Vec<PathBuf> {
        let packaging = ["pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", OWN_FILE];
        let needs_build = |path: &&Path| {
            kind != Kind::Python || packaging.iter().any(|name| path.ends_with(name))
        };
        match &self.fetched.code {
            Code::Folder { files, .. } if self.package.options.editable => {
                files.paths().filter(needs_build).map(Into::into).collect()
            }
            _ => Vec::new(),
        }
    }

    fn refuse_python_options(&self, kind: Kind) -> Result<()> {
        let given = BuildOptions { editable: false, ..self.package.options.clone() };
        if !given.are_for_python() {
            return Ok(());
        }
        let flag = given.flags().into_iter().next().unwrap_or("--constraints".into());
        let (name, kind) = (self.package.source.name(), kind.name());
        let message = format!("{flag} is only for Python packages, and {name} is a {kind} package");
        Err(Error::new(ErrorKind::Argument, message))
    }

    /// Gives the record's ids their final names, if the rule allows them and nobody holds them.
    fn name_ids(&self, record: &mut Record, distribution: Option<&str>) -> Result<()> {
        let naming = Naming {
            source: &self.package.source,
            distribution,
            adopt: self.package.options.adopt,
        };
        let ids = naming.apply(&record.envs.iter().map(|env| &*env.id).collect::<Vec<_>>())?;
        self.builder.claim(self.package, &ids)?;
        let given = record.envs.iter().map(|env| env.id.clone());
        let names: HashMap<_, _> = given.zip(ids.iter().map(EnvId::to_string)).collect();
        let rename = |id: &mut String| *id = names.get(id).unwrap_or(id).clone();
        for env in &mut record.envs {
            rename(&mut env.id);
            env.base.iter_mut().for_each(rename);
        }
        record.envs.sort_by_cached_key(|env| env.id.parse::<EnvId>().ok());
        record.unplayed.iter_mut().for_each(|unplayed| rename(&mut unplayed.id));
        Ok(())
    }

    fn native(&self, folder: &Path, record: &mut Record) -> Result<()> {
        let (job, registry) = (self.builder.fetcher.job, self.builder.fetcher.registry);
        let library = if record.kind == Kind::Dylib {
            native::take_dylib(&self.fetched.manifest.libraries, folder, self.out, job)?
        } else {
            let tree = match &self.fetched.code {
                Code::Export { root, .. } => Some(root.as_path()),
                _ => None,
            };
            let name = &self.package.source.name();
            let pinned_lock = self.pins.and_then(|pins| pins.cargo_lock.as_deref());
            let confinement = Confinement::for_package(
                registry.home(),
                self.package.grant_key(registry.project()),
            );
            let order = native::Crate {
                folder,
                tree,
                name,
                pinned_lock,
                is_local: self.package.is_local(),
                git: &self.builder.fetcher.git_for_build(self.package)?,
            };
            let built = native::build_crate(&order, self.out, &confinement, job)?;
            record.pins.cargo_lock = built.lock;
            built.library
        };
        // Another target may build from source what this one has prebuilt, under the same lock.
        if let Some(pins) = self.pins {
            record.pins = pins.clone();
        }
        let name = format!("library-{}{DLL_SUFFIX}", &hash_file(&library)?[..16]);
        fs::rename(&library, self.out.join(&name)).doing("rename", &library)?;
        record.library = Some(name);
        Ok(())
    }

    fn python(&self, record: &mut Record) -> Result<()> {
        let (fetcher, package) = (self.builder.fetcher, self.package);
        let (code, date) = match &self.fetched.code {
            Code::Export { root, folder, date, .. } => {
                (python::Code::Tree { root, folder }, Some(*date))
            }
            Code::Folder { folder, .. } if package.options.editable => {
                (python::Code::Editable(folder), None)
            }
            Code::Folder { folder, .. } => (python::Code::Tree { root: folder, folder }, None),
            Code::Release(release) => (python::Code::Release(release), None),
        };
        let spec = |env: &Definition| {
            let mut spec = Spec::default();
            env.apply_to(&mut spec);
            spec
        };
        let declared: Vec<_> =
            record.envs.iter().filter(|env| env.entry.is_some()).map(spec).collect();
        let project = fetcher.registry.project();
        let request = python::Request {
            code,
            date,
            options: &package.options,
            base: project.unwrap_or(Path::new("/")),
            pins: self.pins.and_then(|pins| pins.python.as_ref()),
            declared: &declared,
            probe: record.probed,
            is_local: package.is_local(),
        };
        // Before the build, like the content. A lock's hashes have just been checked.
        let with = match self.pins {
            Some(pins) => pins.with.clone(),
            None => fetcher.with_hashes(package)?,
        };
        let git = fetcher.git_for_build(package)?;
        let built = fetcher.at_site(&package.grant_key(project), &git, |site| {
            python::build(&request, self.out, site)
        })?;
        if built.registered.len() + record.envs.len() > MAX_IDS {
            let message = format!("{package} has more than the limit of {MAX_IDS} ids");
            return Err(Error::new(ErrorKind::Limit, message));
        }
        // Where the manifest and `register()` give the same id, the manifest's counts.
        let listed: Vec<_> = record.envs.iter().map(|env| env.id.clone()).collect();
        let registered = built.registered.into_iter().filter(|spec| !listed.contains(&spec.id));
        record.envs.extend(registered.map(Definition::from));
        record.version = built.version;
        record.python = Some(built.record);
        record.pins =
            self.pins.cloned().unwrap_or(Pins { python: Some(built.pins), cargo_lock: None, with });
        record.unplayed = built.unplayed;
        self.name_ids(record, Some(&built.name))
    }
}
