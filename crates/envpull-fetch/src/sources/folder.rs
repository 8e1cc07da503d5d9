//! A folder on this machine, whose one version is what it holds now.

use std::path::{Path, PathBuf};

use envpull_base::{Error, ErrorKind, Result};
use envpull_package::draft::Draft;
use envpull_package::manifest::Manifest;
use envpull_package::manifest_files::read_manifest;
use envpull_package::request::Request;
use envpull_package::source::Source;

use super::Provider;
use crate::fetcher::{Checkout, Fetcher, Material};
use crate::kinds::PackageBuilder;
use crate::tree::Folder;

pub struct FromFolder<'a> {
    pub fetcher: &'a Fetcher<'a>,
    pub source: &'a Source,
    /// The kind of the package in a folder, which says which of its files count.
    pub kind_of: fn(&Manifest, &Path, &str) -> Result<&'static dyn PackageBuilder>,
}

impl FromFolder<'_> {
    fn path(&self) -> Result<PathBuf> {
        self.source.folder(self.fetcher.project).filter(|folder| folder.is_dir()).ok_or_else(|| {
            let message = format!("there is no folder {}", self.source.name());
            Error::new(ErrorKind::RepositoryNotFound, message)
        })
    }
}

impl Provider for FromFolder<'_> {
    fn pin(&self, _: &Request) -> Result<Draft> {
        Ok(Draft::new(self.source.clone()))
    }

    fn manifest(&self, _: &Draft) -> Result<Manifest> {
        read_manifest(&self.path()?, &self.source.name())
    }

    fn locate(&self, _: &Draft, dependency: Source) -> Option<Source> {
        Some(match (self.source, dependency) {
            (Source::Folder(folder), Source::Folder(path)) => {
                Source::Folder(folder.join(path)).as_locked(self.fetcher.project)
            }
            (_, other) => other,
        })
    }

    fn fetch(&self, draft: &Draft) -> Result<Checkout> {
        let (path, manifest) = (self.path()?, self.manifest(draft)?);
        // Before the files are listed: the folder may be a whole home, named by mistake.
        let builder = (self.kind_of)(&manifest, &path, &self.source.name())?;
        let folder =
            Folder { path: &path, manifest: &manifest, skipped: &self.fetcher.own_paths() };
        let files = builder.files(&folder)?;
        let content = folder.content(&files, draft.content.as_deref())?;
        Ok(Checkout { material: Material::Folder { folder: path, files }, manifest, content })
    }
}
