//! What follows the `@` of a source.

use std::fmt;
use std::str::FromStr;

use envpull_base::{Error, ErrorKind, Result};
use semver::{Version, VersionReq};

use super::spelling::Parsed;
use crate::id::{serde_as_text, trim_typed};

/// Which state of a repository is meant.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Reference {
    /// A tag, a branch or the start of a commit: only the repository can tell which.
    Named(String),
    Commit(Commit),
    /// A range over the repository's release tags.
    Range(VersionReq),
}

impl Reference {
    pub(super) fn parse(text: &str) -> Parsed<Self> {
        let text = trim_typed(text);
        if text.starts_with(['^', '~', '=', '<', '>']) || text.contains('*') {
            // Tags are written `v1.2`, so people write ranges that way too.
            let bare = |clause: &str| match clause.split_once('v') {
                Some((operator, version)) if !operator.contains(char::is_alphanumeric) => {
                    format!("{operator}{version}")
                }
                _ => clause.into(),
            };
            let range = text.split(',').map(bare).collect::<Vec<_>>().join(",").parse();
            return range.map(Self::Range).map_err(|why| format!("its range is broken: {why}"));
        }
        if let Ok(commit) = text.parse() {
            return Ok(Self::Commit(commit));
        }
        // The rules of `git check-ref-format`, and nothing that could be an option or end a source.
        let is_part =
            |part: &str| !part.is_empty() && !part.starts_with('.') && !part.ends_with(".lock");
        let is_name = text.split('/').all(is_part)
            && !text.starts_with('-')
            && !text.ends_with('.')
            && !text.contains("..")
            && !text.contains("@{")
            && !text
                .contains(|c: char| c.is_control() || c.is_whitespace() || "~^:?[\\#".contains(c));
        if !is_name {
            return Err("what follows `@` is not a tag, a branch, a commit or a range".into());
        }
        Ok(Self::Named(text.into()))
    }
}

impl FromStr for Reference {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text)
            .map_err(|why| Error::new(ErrorKind::InvalidSource, format!("`@{text}`: {why}")))
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Named(name) => name.fmt(formatter),
            Self::Commit(commit) => commit.fmt(formatter),
            Self::Range(range) => range.to_string().replace(' ', "").fmt(formatter),
        }
    }
}

/// The whole name of a commit: 40 hexadecimal digits in lower case.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Commit(String);

impl Commit {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Enough of it for a message.
    pub fn short(&self) -> &str {
        &self.0[..10]
    }
}

impl FromStr for Commit {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if text.len() != 40 || !text.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            let message = format!("`{text}` is not a commit's 40 hexadecimal digits");
            return Err(Error::new(ErrorKind::InvalidSource, message));
        }
        Ok(Self(text.to_ascii_lowercase()))
    }
}

impl fmt::Display for Commit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

serde_as_text!(Commit);

/// The version that a tag such as `v1.2.0`, `1.2.0` or `v1.2` names.
pub fn tag_version(tag: &str) -> Option<Version> {
    let number = tag.strip_prefix(['v', 'V']).unwrap_or(tag);
    number.parse().or_else(|_| format!("{number}.0").parse()).ok()
}
