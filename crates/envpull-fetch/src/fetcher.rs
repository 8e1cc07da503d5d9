//! What the sources and builders of one operation share, and what passes from one to the other.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use envpull_base::{Error, Result};
use envpull_package::draft::Draft;
use envpull_package::manifest::Manifest;
use envpull_package::manifest_files::OWN_FILE;
use envpull_package::release::PypiRelease;
use envpull_package::source::{Repository, Source};
use jiff::Timestamp;
use tempfile::TempDir;

use super::git::Git;
use super::index::Lookup;
use super::job::Job;
use super::standing::{RepositoryIn, Standings};
use super::tree::Files;

pub struct Fetcher<'a> {
    pub job: &'a Job,
    /// The folder that paths in the lock are relative to.
    pub project: Option<&'a Path>,
    /// With all of the user's credentials. `standings` say which of them a package may use.
    pub git: Git,
    pub standings: Standings<'a>,
    pub indexes: Lookup,
    /// Addresses as they were typed, by key. They may hold credentials, which are stored nowhere.
    pub typed: HashMap<String, Repository>,
    /// The releases that have been found, by their exact sources.
    pub releases: RefCell<HashMap<String, PypiRelease>>,
}

/// One version's code, ready to be built.
pub struct Checkout {
    pub material: Material,
    pub manifest: Manifest,
    pub content: String,
}

pub enum Material {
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
    Release(PypiRelease),
}

impl Checkout {
    /// The root of all the files, and the package's own folder at or below it.
    pub fn folders(&self) -> Option<(&Path, &Path)> {
        match &self.material {
            Material::Export { root, folder, .. } => Some((root, folder)),
            Material::Folder { folder, .. } => Some((folder, folder)),
            Material::Release(_) => None,
        }
    }

    /// Adds the remedy to a failure that names a file which the build did not get.
    pub fn explain(&self, error: Error) -> Error {
        match &self.material {
            Material::Folder { folder, files } => files.explain(folder, error),
            _ => error,
        }
    }
}

impl<'a> Fetcher<'a> {
    pub fn new(job: &'a Job, project: Option<&'a Path>, repository_in: RepositoryIn) -> Self {
        let (typed, releases) = Default::default();
        let (git, standings) =
            (Git::new(job), Standings::new(job.store.home(), project, repository_in));
        Self { job, project, git, standings, indexes: Lookup::new(job), typed, releases }
    }

    /// Reaches the repository of `source` by this very address, with any credentials in it. Gives
    /// what it means, since an address from a browser does not say where its branch ends.
    pub fn use_address(&mut self, source: Source) -> Source {
        let Source::Git(git) = &source else { return source };
        self.typed.insert(git.repository.key(), git.repository.clone());
        self.git.with_whole_reference(git).map_or(source, Source::Git)
    }

    /// Git with those of the user's credentials that may serve what the build of `draft` names.
    pub fn git_for_build(&self, draft: &Draft) -> Result<Git> {
        Ok(self.git.with(self.standings.of_package(draft)?))
    }

    /// What envpull itself writes, which is no part of a folder that holds it.
    pub fn own_paths(&self) -> Vec<PathBuf> {
        let home = self.job.store.home().canonicalize().ok();
        home.into_iter().chain(self.project.map(|project| project.join(OWN_FILE))).collect()
    }
}
