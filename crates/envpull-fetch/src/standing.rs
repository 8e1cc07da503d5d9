//! Follows the user's word from a request to its dependencies, to give each package its [`Clearance`].

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::Path;

use envpull_base::Result;
use envpull_package::draft::Draft;
use envpull_package::source::{GitSource, Repository, Source};

use super::git::{self, Clearance};

/// The repository that a `--with` names, if it names one.
pub type RepositoryIn = fn(&str) -> Option<Repository>;

enum Standing {
    /// The user asked for it, or a package did whose access serves it.
    Served,
    /// Only a package that may not reach it asked for it.
    NamedBy(String),
}

pub struct Standings<'a> {
    home: &'a Path,
    project: Option<&'a Path>,
    repository_in: RepositoryIn,
    /// By the key of each repository that has been asked for.
    known: RefCell<HashMap<String, Standing>>,
}

impl<'a> Standings<'a> {
    pub(super) fn new(
        home: &'a Path,
        project: Option<&'a Path>,
        repository_in: RepositoryIn,
    ) -> Self {
        Self { home, project, repository_in, known: RefCell::default() }
    }

    /// Notes that `dependent` asks for `source`, or with none that the user does.
    pub fn note(&self, dependent: Option<&Draft>, source: &Source) -> Result<()> {
        let repository = match source {
            Source::Git(git) => &git.repository,
            Source::Folder(_) | Source::Pypi(_) | Source::Id(..) => return Ok(()),
        };
        match dependent {
            Some(dependent) if !self.of_package(dependent)?.serves(repository) => {
                let standing = Standing::NamedBy(dependent.source.grant_key(self.project));
                self.known.borrow_mut().entry(repository.key()).or_insert(standing);
            }
            _ => drop(self.known.borrow_mut().insert(repository.key(), Standing::Served)),
        }
        Ok(())
    }

    /// For a package and all that it names. What the user gave it `--with` counts as named.
    pub(super) fn of_package(&self, package: &Draft) -> Result<Clearance> {
        let (project, with) = (self.project, package.options.with.iter());
        let with = with.filter_map(|text| (self.repository_in)(text)).collect();
        match (&package.source, package.source.folder(project)) {
            (Source::Git(source), _) => self.of_source(source, with),
            (_, Some(folder)) => self.of_clone(&package.source.grant_key(project), &folder, with),
            (Source::Folder(_) | Source::Pypi(_) | Source::Id(..), None) => {
                Clearance::of_package(self.home, &package.source.grant_key(project), &with)
            }
        }
    }

    pub(super) fn of_source(
        &self,
        source: &GitSource,
        mut named: Vec<Repository>,
    ) -> Result<Clearance> {
        let (home, repository) = (self.home, &source.repository);
        let package = Source::Git(source.clone()).key();
        if let Some(folder) = repository.folder() {
            return self.of_clone(&package, &folder, named);
        }
        match self.known.borrow().get(&repository.key()) {
            Some(Standing::NamedBy(dependent)) => {
                return Clearance::of_dependency(home, &package, repository, dependent);
            }
            // It is only retained, and a project's lock may be a stranger's.
            None if self.project.is_some() => {}
            _ => named.push(repository.clone()),
        }
        Clearance::of_package(home, &package, &named)
    }

    /// A clone is its origin's work. Any other folder is the user's own.
    fn of_clone(&self, package: &str, folder: &Path, named: Vec<Repository>) -> Result<Clearance> {
        let Some(origin) = git::remote_origin(folder) else { return Ok(Clearance::User) };
        Clearance::of_package(self.home, package, named.iter().chain([&origin]))
    }
}
