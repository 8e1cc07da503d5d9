//! A package that has been asked for. Building it makes it a [`Package`].

use std::fmt;

use super::lock::Package;
use super::request::{BuildOptions, Requests};
use super::source::{Commit, Source};

/// One version of a package, with all that is known of it before it is built.
#[derive(Clone, Debug)]
pub(crate) struct Draft {
    /// With no reference or version.
    pub(crate) source: Source,
    pub(crate) version: Option<String>,
    pub(crate) tag: Option<String>,
    pub(crate) commit: Option<Commit>,
    /// The hash that its files must have, where that is known.
    pub(crate) content: Option<String>,
    pub(crate) options: BuildOptions,
    pub(crate) dependencies: Requests,
}

impl Draft {
    pub(crate) fn new(source: Source) -> Self {
        Self::from(&Package::new(source))
    }

    /// The start of its entry in a lock, which has no ids or pins yet.
    pub(crate) fn to_entry(&self) -> Package {
        let Self { source, version, tag, commit, content, options, dependencies } = self.clone();
        Package { version, tag, commit, content, options, dependencies, ..Package::new(source) }
    }
}

impl From<&Package> for Draft {
    fn from(package: &Package) -> Self {
        Self {
            source: package.source.clone(),
            version: package.version.clone(),
            tag: package.tag.clone(),
            commit: package.commit.clone(),
            content: package.content.clone(),
            options: package.options.clone(),
            dependencies: package.dependencies.clone(),
        }
    }
}

impl fmt::Display for Draft {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_entry().fmt(formatter)
    }
}
