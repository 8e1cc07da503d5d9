//! What `publish` is given, and what it and `yank` answer.

use std::fmt;

use envpull_package::request::BuildOptions;

/// The flags of `envpull publish`. Those for Python packages apply to every pull by id.
#[derive(Clone, Debug, Default)]
pub struct PublishOptions {
    pub(super) build: BuildOptions,
    pub(super) accept_changes: bool,
}

impl PublishOptions {
    /// Publishes even if an id plays differently than in its last published version.
    pub fn accept_changes(self, accept_changes: bool) -> Self {
        Self { accept_changes, ..self }
    }

    /// Has it pulled with [`adopt`](crate::ops::PullOptions::adopt).
    pub fn adopt(mut self, adopt: bool) -> Self {
        self.build.adopt = adopt;
        self
    }

    /// Has it pulled [`with`](crate::ops::PullOptions::with) this requirement.
    pub fn with(mut self, requirement: impl Into<String>) -> Self {
        self.build.with.push(requirement.into());
        self
    }

    /// Has it pulled with this [`env`](crate::ops::PullOptions::env).
    pub fn env(mut self, id: impl AsRef<str>, entry: impl AsRef<str>) -> Self {
        self.build.env.insert(id.as_ref().trim().into(), entry.as_ref().trim().into());
        self
    }

    /// Has it built on this version of Python, such as `3.10`.
    pub fn python(mut self, version: impl Into<String>) -> Self {
        self.build.python = Some(version.into());
        self
    }

    /// Has it built with the dependencies of this day, such as `2021-03-01`.
    pub fn as_of(mut self, date: impl Into<String>) -> Self {
        self.build.as_of = Some(date.into());
        self
    }
}

/// What `publish` or `yank` did.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Publication {
    /// The package's source, without a version.
    pub source: String,
    /// Its version, if it has one.
    pub version: Option<String>,
    /// The name of the index.
    pub index: String,
    /// False if the index was that way already.
    pub is_new: bool,
}

impl Publication {
    pub(super) fn label(&self) -> String {
        match &self.version {
            Some(version) => format!("{} {version}", self.source),
            None => self.source.clone(),
        }
    }
}

impl fmt::Display for Publication {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} in {}", self.label(), self.index)
    }
}
