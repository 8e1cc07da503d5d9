//! What the sources and builders of one operation share, and what passes from one to the other.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use tempfile::TempDir;

use super::git::Git;
use super::index::Lookup;
use super::job::Job;
use super::python::{Release, Site};
use super::standing::Standings;
use super::tree::Files;
use crate::package::draft::Draft;
use crate::package::manifest::Manifest;
use crate::package::manifest_files::OWN_FILE;
use crate::package::source::{Repository, Source};
use crate::{Error, Result};

pub(crate) struct Fetcher<'a> {
    pub(crate) job: &'a Job,
    /// The folder that paths in the lock are relative to.
    pub(super) project: Option<&'a Path>,
    /// With all of the user's credentials. `standings` say which of them a package may use.
    pub(super) git: Git,
    pub(super) standings: Standings<'a>,
    pub(crate) indexes: Lookup,
    /// Addresses as they were typed, by key. They may hold credentials, which are stored nowhere.
    pub(super) typed: HashMap<String, Repository>,
    /// The releases that have been found, by their exact sources.
    pub(super) releases: RefCell<HashMap<String, Release>>,
}

/// One version's code, ready to be built.
pub(crate) struct Checkout {
    pub(super) material: Material,
    pub(crate) manifest: Manifest,
    pub(crate) content: String,
}

pub(super) enum Material {
    /// Files that are envpull's own copy. The package is in `folder`, at or below `root`.
    Export {
        root: PathBuf,
        folder: PathBuf,
        date: Timestamp,
        _scratch: TempDir,
    },
    /// A user's folder, of which only `files` count.
    Folder {
        folder: PathBuf,
        files: Files,
    },
    Release(Release),
}

impl Checkout {
    /// The root of all the files, and the package's own folder at or below it.
    pub(super) fn folders(&self) -> Option<(&Path, &Path)> {
        match &self.material {
            Material::Export { root, folder, .. } => Some((root, folder)),
            Material::Folder { folder, .. } => Some((folder, folder)),
            Material::Release(_) => None,
        }
    }

    /// Adds the remedy to a failure that names a file which the build did not get.
    pub(crate) fn explain(&self, error: Error) -> Error {
        match &self.material {
            Material::Folder { folder, files } => files.explain(folder, error),
            _ => error,
        }
    }
}

impl<'a> Fetcher<'a> {
    pub(crate) fn new(job: &'a Job, project: Option<&'a Path>) -> Self {
        let (typed, releases) = Default::default();
        let (git, standings) = (Git::new(job), Standings::new(job.store.home(), project));
        Self { job, project, git, standings, indexes: Lookup::new(job), typed, releases }
    }

    /// Reaches the repository of `source` by this very address, with any credentials in it. Gives
    /// what it means, since an address from a browser does not say where its branch ends.
    pub(crate) fn use_address(&mut self, source: Source) -> Source {
        let Source::Git(git) = &source else { return source };
        self.typed.insert(git.repository.key(), git.repository.clone());
        self.git.with_whole_reference(git).map_or(source, Source::Git)
    }

    /// Git with those of the user's credentials that may serve what the build of `draft` names.
    pub(super) fn git_for_build(&self, draft: &Draft) -> Result<Git> {
        Ok(self.git.with(self.standings.of_package(draft)?))
    }

    /// What envpull itself writes, which is no part of a folder that holds it.
    pub(super) fn own_paths(&self) -> Vec<PathBuf> {
        let home = self.job.store.home().canonicalize().ok();
        home.into_iter().chain(self.project.map(|project| project.join(OWN_FILE))).collect()
    }

    pub(super) fn at_site<T>(
        &self,
        source: &str,
        git: &Git,
        work: impl FnOnce(&Site) -> Result<T>,
    ) -> Result<T> {
        let Job { store, offline, progress } = self.job;
        let (cache, log) = (store.cache("uv"), store.log(source)?);
        work(&Site {
            home: store.home(),
            cache: &cache,
            log: &log,
            source,
            git,
            offline: *offline,
            progress,
        })
    }
}
