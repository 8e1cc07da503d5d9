//! Where a package comes from.

mod git;
mod paths;
pub mod pypi;
mod reference;
mod repository;
mod spelling;
#[cfg(test)]
mod tests;

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use envpull_base::{Error, ErrorKind, Result};

pub use self::git::GitSource;
pub use self::paths::folded;
pub(crate) use self::pypi::PypiSource;
pub use self::reference::{Commit, Reference, tag_version};
pub use self::repository::{Repository, redact};
use self::spelling::{Parsed, split_off};
use super::id::{PartialId, serde_as_text, trim_typed};

/// The longest source, in bytes.
const MAX_LENGTH: usize = 4096;

/// Where a package comes from. It prints as text that parses back to it, without credentials.
///
/// A match that decides its identity, owner, version or trust names every variant, so that a new one
/// cannot pass unconsidered.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    Git(GitSource),
    Folder(PathBuf),
    Pypi(PypiSource),
    /// Whichever package an index lists for the id.
    Id(PartialId, Option<Reference>),
}

impl Source {
    /// The short form, without a reference or a version: what users see.
    pub fn name(&self) -> String {
        match self {
            Self::Git(git) => format!("{}{}", git.repository.name(), git.fragment()),
            Self::Folder(_) => self.to_string(),
            Self::Pypi(pypi) => format!("pypi:{}", pypi.name),
            Self::Id(id, _) => id.to_string(),
        }
    }

    /// The package's identity, which every way of writing its address shares.
    pub fn key(&self) -> String {
        match self {
            Self::Git(git) => format!("{}{}", git.repository.key(), git.fragment()),
            Self::Folder(_) | Self::Pypi(_) | Self::Id(..) => self.name(),
        }
    }

    /// The owner that the package's ids must carry, where the source has one.
    pub fn owner(&self) -> Option<String> {
        match self {
            Self::Git(git) => git.repository.owner(),
            Self::Folder(_) | Self::Pypi(_) | Self::Id(..) => None,
        }
    }

    pub fn reference(&self) -> Option<&Reference> {
        match self {
            Self::Git(GitSource { reference, .. }) | Self::Id(_, reference) => reference.as_ref(),
            Self::Folder(_) | Self::Pypi(_) => None,
        }
    }

    /// A Python release's extras. Other sources have none.
    pub fn extras(&self) -> &[String] {
        if let Self::Pypi(pypi) = self { &pypi.extras } else { &[] }
    }

    /// The same Python release with these extras too.
    pub fn with_extras(&self, more: &[String]) -> Self {
        let mut source = self.clone();
        if let Self::Pypi(PypiSource { extras, .. }) = &mut source {
            extras.extend_from_slice(more);
            extras.sort();
            extras.dedup();
        }
        source
    }

    /// The same package at another reference. Folders and Python releases have none.
    pub fn with_reference(&self, new: Option<Reference>) -> Self {
        let mut source = self.clone();
        match &mut source {
            Self::Git(GitSource { reference, .. }) | Self::Id(_, reference) => *reference = new,
            Self::Folder(_) | Self::Pypi(_) => {}
        }
        source
    }
}

impl FromStr for Source {
    type Err = Error;

    /// Goes by the text alone, so `examples/maze` is an id here. The fetcher's `locate` also looks
    /// at the disk.
    fn from_str(text: &str) -> Result<Self> {
        let text = trim_typed(text);
        if text.len() > MAX_LENGTH {
            let message = format!("a source may be {MAX_LENGTH} bytes long, not {}", text.len());
            return Err(Error::new(ErrorKind::InvalidSource, message));
        }
        parse(text).map_err(|why| {
            let message = format!("`{}` is not a source: {why}", redact(text));
            Error::new(ErrorKind::InvalidSource, message).with_hint(
                "sources look like github.com/alice/mazes@v1.2.0, ./mazes, pypi:minigrid or \
                 alice/Maze-v0",
            )
        })
    }
}

fn parse(text: &str) -> Parsed<Source> {
    if text.is_empty() {
        return Err("it is empty".into());
    }
    if text.starts_with('-') {
        return Err("it starts with `-`".into());
    }
    if text.contains(char::is_control) {
        return Err("it holds a control character".into());
    }
    if text.starts_with(['.', '/', '~']) {
        return Ok(folder(text));
    }
    if let Some((_, requirement)) =
        text.split_once(':').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("pypi"))
    {
        return PypiSource::parse(requirement).map(Source::Pypi);
    }
    if repository::is_address(text) {
        let source = Source::Git(GitSource::parse(text)?);
        // Locks keep the printed form, so one that would be read back as another is of no use.
        let printed = source.to_string();
        let reread = GitSource::parse(&printed).map(Source::Git);
        if printed.starts_with("pypi:") || reread.as_ref() != Ok(&source) {
            return Err("it can be read in more than one way".into());
        }
        return Ok(source);
    }
    let (id, reference) = split_off(text, '@');
    match id.parse::<PartialId>() {
        Ok(id) if id.owner.is_some() || id.version.is_some() => {
            Ok(Source::Id(id, reference.map(Reference::parse).transpose()?))
        }
        _ => Ok(folder(text)),
    }
}

fn folder(text: &str) -> Source {
    let start = if text.starts_with(['/', '~']) || text.starts_with("..") { "" } else { "./" };
    Source::Folder(PathBuf::from(format!("{start}{text}")).components().collect())
}

impl fmt::Display for Source {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let at = self.reference().map(|reference| format!("@{reference}")).unwrap_or_default();
        match self {
            Self::Git(git) => write!(formatter, "{}{at}{}", git.repository, git.fragment()),
            Self::Folder(path) => {
                let path = path.to_string_lossy();
                let start = if path.starts_with(['.', '/', '~']) { "" } else { "./" };
                // A space at the very end would be trimmed.
                let end = if path.ends_with(trim_typed(&path)) { "" } else { "/" };
                write!(formatter, "{start}{path}{end}")
            }
            Self::Pypi(pypi) => write!(formatter, "pypi:{}", pypi.requirement()),
            Self::Id(id, _) => write!(formatter, "{id}{at}"),
        }
    }
}

serde_as_text!(Source);
