//! An editable Python package's ids, as its working copy registers them now.
//!
//! Its `register()` calls are code like any other, so an edit to them must not wait for a pull.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use envpull_base::disk::{unignored, write_atomically};
use envpull_base::error::IoContext;
use envpull_package::id::EnvId;
use envpull_package::lock::{Holder, Package};
use envpull_package::manifest_files::read_manifest;
use envpull_package::naming::Naming;
use envpull_python::{Declared, Launch, probe};
use envpull_store::Build;
use tempfile::NamedTempFile;

use super::catalog::Catalog;
use super::holdings::Holdings;
use super::view::View;
use crate::{Progress, Result};

impl Holdings {
    pub(super) fn edited_catalog(&self) -> Result<Arc<Catalog>> {
        self.as_edited(None, None)?.map_or_else(|| self.catalog(), |edited| Ok(edited.into()))
    }

    /// The catalog as a `sync` would leave it, or `None` if nothing has been edited. Only the package
    /// `key` is looked at, if there is one. One that cannot be imported stays as it was, unless it
    /// is that one, or may have been meant to register `id`.
    pub(super) fn as_edited(
        &self,
        key: Option<&str>,
        id: Option<&EnvId>,
    ) -> Result<Option<Catalog>> {
        let locked = self.catalog()?;
        let mut edited = Vec::new();
        for (at, package) in locked.lock.packages.iter().enumerate() {
            let is_owners = |id: &EnvId| package.ids.iter().any(|it| it.has_owner(id.owner()));
            if package.options.editable && key.is_none_or(|key| key == package.source.key()) {
                match self.edited_build(package) {
                    Ok(build) => edited.extend(build.map(|build| (at, build))),
                    Err(error) if key.is_some() || id.is_some_and(is_owners) => {
                        return Err(error.context(package));
                    }
                    Err(_) => {}
                }
            }
        }
        if edited.is_empty() {
            return Ok(None);
        }
        let (mut lock, mut builds) = (locked.lock.clone(), Vec::new());
        for (at, build) in edited {
            let (package, envs) = (&mut lock.packages[at], &build.record.envs);
            // As at a pull, the holder of an id stays.
            let is_free = |id: &EnvId| match locked.holder(id) {
                Some(Holder::Package(holder)) => holder.source == package.source,
                other => other.is_none(),
            };
            package.ids =
                envs.iter().filter_map(|env| env.id.parse().ok()).filter(is_free).collect();
            package.bases = envs.iter().filter_map(|env| env.links()).collect();
            builds.push((package.build_name(self.project()), build));
        }
        let mut catalog = Catalog::new(lock);
        catalog.staged.extend(builds);
        Ok(Some(catalog))
    }

    /// The build of `package` with today's ids, if any file has changed since it was made.
    fn edited_build(&self, package: &Package) -> Result<Option<Build>> {
        let view = View::new(self, None);
        let mut build = (*view.build(package)?).clone();
        let (Some(python), Some(folder)) =
            (&build.record.python, package.source.folder(self.project()))
        else {
            return Ok(None);
        };
        let stamp = unignored::stamp(&folder, self.home())?;
        if build.record.stamp.as_ref() == Some(&stamp) {
            return Ok(None);
        }

        // Importing takes a second or more, so the answer is kept wherever the store can be written.
        let note = self.store.cache("registrations").join(package.build_name(self.project()));
        let noted = fs::read(&note).ok().and_then(|json| serde_json::from_slice(&json).ok());
        let (mut envs, modules): (Vec<_>, Vec<_>) = match noted {
            Some((then, found)) if String::eq(&then, &stamp) => found,
            _ => {
                let launch = Launch::new(&build.folder, python.clone());
                let manifest = read_manifest(&folder, &package.source.name())?;
                let confinement = view.program(package, &build).confinement;
                let log = NamedTempFile::new().doing("write", Path::new("a temporary file"))?;
                let output = (log.path(), &Progress::default());
                let declared = Declared { manifest: &manifest.envs, named: &package.options.env };
                let probed = probe(&launch, declared, false, &confinement, output);
                let found = probed.map(|it| (it.envs, it.record.modules)).map_err(|it| it.error)?;
                let json = serde_json::to_vec(&(&stamp, &found)).expect("it is plain data");
                let _ = write_atomically(&note, &json);
                found
            }
        };
        let distribution = package.ids.first().map(EnvId::owner);
        let naming = Naming { source: &package.source, distribution, adopt: package.options.adopt };
        naming.rename(&mut envs)?;
        build.record.envs = envs;
        build.record.python.iter_mut().for_each(|python| python.modules.clone_from(&modules));
        Ok(Some(build))
    }
}
