//! Which repositories are fetched with the user's credentials.
//!
//! A package's build can read all that the package names. So what a stranger names is fetched as
//! the stranger could fetch it, unless the user has approved it.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use envpull_base::{Error, ErrorKind, Result};
use envpull_package::request::shell_word;
use envpull_package::source::Repository;
use envpull_sandbox::grants::Grants;

#[derive(Clone)]
pub enum Clearance {
    /// For what the user names: every repository.
    User,
    Package(Arc<Bounds>),
}

pub struct Bounds {
    /// What the user's grants call the package.
    package: String,
    owners: BTreeSet<String>,
    approved: BTreeSet<String>,
    /// The package's own repository, and the package whose grant it needs, if the user lacks one.
    awaited: Option<(String, String)>,
}

impl Clearance {
    /// The repositories that `package` has been granted, and those of whoever owns one of `named`.
    pub(crate) fn of_package<'a>(
        home: &Path,
        package: &str,
        named: impl IntoIterator<Item = &'a Repository>,
    ) -> Result<Self> {
        Ok(Self::Package(Arc::new(Bounds::new(home, package, named)?)))
    }

    /// For a package in `repository`, which `dependent` names and may not reach.
    pub(crate) fn of_dependency(
        home: &Path,
        package: &str,
        repository: &Repository,
        dependent: &str,
    ) -> Result<Self> {
        let awaited = Some((repository.key(), dependent.into()));
        Ok(Self::Package(Arc::new(Bounds { awaited, ..Bounds::new(home, package, [])? })))
    }

    pub fn serves(&self, repository: &Repository) -> bool {
        let Self::Package(bounds) = self else { return true };
        // No credentials lead there, and only a package from this machine may name one.
        repository.is_local()
            || bounds.owners.contains(&repository.owner_key())
            || bounds.approved.contains(&repository.key())
    }

    /// Adds the remedy to a failure that credentials might have prevented.
    pub(super) fn explain(&self, repository: &Repository, error: Error) -> Error {
        use ErrorKind::{Authentication, Network, RepositoryNotFound};
        let Self::Package(bounds) = self else { return error };
        if self.serves(repository)
            || !matches!(error.kind(), Authentication | Network | RepositoryNotFound)
        {
            return error;
        }
        let package = match &bounds.awaited {
            Some((own, dependent)) if *own == repository.key() => dependent,
            _ => &bounds.package,
        };
        let name = repository.name();
        let message = format!(
            "{name} was tried without your credentials, since it is {package} that names it: {}",
            error.message()
        );
        Error::new(error.kind(), message).with_hint(format!(
            "if it is private, and that package may read it, run `envpull sandbox allow {} \
             --repository {}`",
            shell_word(package),
            shell_word(&name)
        ))
    }
}

impl Bounds {
    fn new<'a>(
        home: &Path,
        package: &str,
        named: impl IntoIterator<Item = &'a Repository>,
    ) -> Result<Self> {
        Ok(Self {
            package: package.into(),
            owners: named.into_iter().map(Repository::owner_key).collect(),
            approved: Grants::load(home)?.of(package).repositories,
            awaited: None,
        })
    }
}
