//! Where a package comes from.

mod paths;
pub mod pypi;
mod reference;
mod repository;
#[cfg(test)]
mod tests;

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};

pub use self::paths::folded;
pub(crate) use self::pypi::PypiSource;
pub use self::reference::{Commit, Reference, tag_version};
pub use self::repository::{Repository, redact};
use envpull_base::{Error, ErrorKind, Result};

use super::id::{PartialId, serde_as_text, trim_typed};

/// The longest source, in bytes.
const MAX_LENGTH: usize = 4096;

/// What would end a path inside a source.
const DELIMITERS: &AsciiSet = &CONTROLS.add(b' ').add(b'%').add(b'@').add(b'#').add(b'?').add(b'&');

/// Where a package comes from. It prints as text that parses back to it, without credentials.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    Git(GitSource),
    Folder(PathBuf),
    Pypi(PypiSource),
    /// Whichever package an index lists for the id.
    Id(PartialId, Option<Reference>),
}

/// A package in a git repository.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct GitSource {
    pub repository: Repository,
    pub reference: Option<Reference>,
    /// A relative path with `/` between its parts, none of which is `..`.
    pub subdirectory: Option<String>,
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
            _ => self.name(),
        }
    }

    /// The owner that the package's ids must carry, where the source has one.
    pub fn owner(&self) -> Option<String> {
        match self {
            Self::Git(git) => git.repository.owner(),
            _ => None,
        }
    }

    pub fn reference(&self) -> Option<&Reference> {
        match self {
            Self::Git(GitSource { reference, .. }) | Self::Id(_, reference) => reference.as_ref(),
            _ => None,
        }
    }

    /// The same package at another reference. Folders and Python releases have none.
    pub fn with_reference(&self, new: Option<Reference>) -> Self {
        let mut source = self.clone();
        if let Self::Git(GitSource { reference, .. }) | Self::Id(_, reference) = &mut source {
            *reference = new;
        }
        source
    }
}

impl FromStr for Source {
    type Err = Error;

    /// Goes by the text alone, so `examples/maze` is an id here. `install::git::locate` also looks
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

/// A value, or why the text is not one.
type Parsed<T> = Result<T, String>;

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

impl GitSource {
    fn parse(text: &str) -> Parsed<Self> {
        let (address, fragment) = split_off(text, '#');
        // The reference may follow the fragment, since `SOURCE@REF` holds for any source.
        let (fragment, late_reference) = split_off(fragment.unwrap_or_default(), '@');
        let mut source = repository::parse(address)?;
        if let Some(reference) = late_reference {
            if source.reference.is_some() {
                return Err("it has two references".into());
            }
            source.reference = Some(Reference::parse(reference)?);
        }
        for (key, value) in fragment.split('&').filter_map(|pair| pair.split_once('=')) {
            match key.to_ascii_lowercase().as_str() {
                "subdirectory" => source.subdirectory = subdirectory(value)?,
                // pip's name for the package, which the manifest gives anyway.
                "egg" => {}
                _ => return Err(format!("only `subdirectory=` may follow `#`, not `{key}=`")),
            }
        }
        Ok(source)
    }

    fn fragment(&self) -> String {
        let fragment = |path| format!("#subdirectory={}", utf8_percent_encode(path, DELIMITERS));
        self.subdirectory.as_deref().map(fragment).unwrap_or_default()
    }
}

fn subdirectory(encoded: &str) -> Parsed<Option<String>> {
    let path = decode(encoded)?;
    let parts: Vec<_> = path.split(['/', '\\']).filter(|part| !["", "."].contains(part)).collect();
    if parts.contains(&"..") || path.starts_with('/') {
        return Err("its subdirectory leads out of the repository".into());
    }
    Ok((!parts.is_empty()).then(|| parts.join("/")))
}

fn decode(encoded: &str) -> Parsed<String> {
    match percent_decode_str(encoded).decode_utf8() {
        Ok(text) if !text.contains(char::is_control) => Ok(text.into()),
        _ => Err("a `%` code in it stands for no printable character".into()),
    }
}

fn split_off(text: &str, mark: char) -> (&str, Option<&str>) {
    text.split_once(mark).map_or((text, None), |(before, after)| (before, Some(after)))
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
