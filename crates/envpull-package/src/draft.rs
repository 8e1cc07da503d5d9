//! A package that has been asked for. Building it makes it a [`Package`].

use std::fmt;

use super::lock::Package;
use super::request::{BuildOptions, Requests};
use super::source::{Commit, Source};

/// One version of a package, with all that is known of it before it is built.
#[derive(Clone, Debug)]
pub struct Draft {
    /// With no reference or version.
    pub source: Source,
    pub version: Option<String>,
    pub tag: Option<String>,
    pub commit: Option<Commit>,
    /// The hash that its files must have, where that is known.
    pub content: Option<String>,
    pub options: BuildOptions,
    pub dependencies: Requests,
}

impl Draft {
    pub fn new(source: Source) -> Self {
        Self::from(&Package::new(source))
    }

    /// The start of its entry in a lock, which has no ids or pins yet.
    pub fn to_entry(&self) -> Package {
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
