//! A folder on this machine, whose one version is what it holds now.

use std::path::PathBuf;

use super::Provider;
use crate::install::fetcher::{Checkout, Fetcher, Material};
use crate::install::kinds;
use crate::install::tree::Folder;
use crate::package::draft::Draft;
use crate::package::manifest::Manifest;
use crate::package::manifest_files::read_manifest;
use crate::package::request::Request;
use crate::package::source::Source;
use crate::{Error, ErrorKind, Result};

pub(super) struct FromFolder<'a> {
    pub(super) fetcher: &'a Fetcher<'a>,
    pub(super) source: &'a Source,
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
        let builder = kinds::of_folder(&manifest, &path, &self.source.name())?;
        let folder =
            Folder { path: &path, manifest: &manifest, skipped: &self.fetcher.own_paths() };
        let files = builder.files(&folder)?;
        let content = folder.content(&files, draft.content.as_deref())?;
        Ok(Checkout { material: Material::Folder { folder: path, files }, manifest, content })
    }
}
