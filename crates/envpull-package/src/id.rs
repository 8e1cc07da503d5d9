//! Environment ids.

use std::cmp::{Ordering, Reverse};
use std::fmt;
use std::hash::{Hash, Hasher};
use std::str::FromStr;

use envpull_base::{Error, ErrorKind, Result};

/// The owner of the core environments, which may be left out of an id.
pub const CORE_OWNER: &str = "envpull";

/// The longest id, in bytes. It leaves room for a suffix in a file name.
const MAX_LENGTH: usize = 200;

/// `owner/Name-vN`. Owners compare without regard to case, and keep their spelling.
#[derive(Clone, Debug)]
pub struct EnvId {
    owner: String,
    name: String,
    version: u32,
}

impl EnvId {
    pub fn new(owner: &str, name: &str, version: u32) -> Result<Self> {
        format!("{owner}/{name}-v{version}").parse()
    }

    pub fn owner(&self) -> &str {
        &self.owner
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn version(&self) -> u32 {
        self.version
    }

    pub fn has_owner(&self, owner: &str) -> bool {
        self.owner.eq_ignore_ascii_case(owner)
    }

    pub fn is_core(&self) -> bool {
        self.has_owner(CORE_OWNER)
    }

    pub fn with_owner(&self, owner: &str) -> Result<Self> {
        Self::new(owner, &self.name, self.version)
    }

    /// Refuses an id of a user's own that has the core's owner.
    pub fn refuse_core(&self) -> Result<()> {
        if !self.is_core() {
            return Ok(());
        }
        let message = format!("{self} has the owner that is kept for the built-in environments");
        let hint = format!("give it an owner, as in `me/{}-v{}`", self.name, self.version);
        Err(Error::new(ErrorKind::WrongOwner, message).with_hint(hint))
    }

    /// The id with the next `-vN`, for a hint.
    pub fn successor(&self) -> String {
        format!("{}/{}-v{}", self.owner, self.name, u64::from(self.version) + 1)
    }

    /// The one spelling that all equal ids share.
    pub fn key(&self) -> String {
        format!("{}/{}-v{}", self.owner.to_ascii_lowercase(), self.name, self.version)
    }
}

impl FromStr for EnvId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let PartialId { owner, name, version } = text.parse()?;
        let Some(version) = version else {
            return Err(invalid(text, "it has no version")
                .with_hint(format!("end it in -v and a number, as in `{}-v0`", text.trim())));
        };
        Ok(Self { owner: owner.unwrap_or_else(|| CORE_OWNER.into()), name, version })
    }
}

impl fmt::Display for EnvId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}-v{}", self.owner, self.name, self.version)
    }
}

impl Ord for EnvId {
    fn cmp(&self, other: &Self) -> Ordering {
        let lower = |byte: u8| byte.to_ascii_lowercase();
        let owners = self.owner.bytes().map(lower).cmp(other.owner.bytes().map(lower));
        owners.then_with(|| (&self.name, self.version).cmp(&(&other.name, other.version)))
    }
}

impl PartialOrd for EnvId {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for EnvId {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for EnvId {}

impl Hash for EnvId {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key().hash(state);
    }
}

/// Stores a type as the text that it prints and parses.
macro_rules! serde_as_text {
    ($type:ty) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let text = String::deserialize(deserializer)?;
                text.parse().map_err(|error: Error| serde::de::Error::custom(error.message()))
            }
        }
    };
}
pub(super) use serde_as_text;

serde_as_text!(EnvId);

/// An id as it is typed or registered with Gymnasium, where owner and version may be left out.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PartialId {
    pub owner: Option<String>,
    pub name: String,
    pub version: Option<u32>,
}

impl PartialId {
    /// Whether this can mean `id`: no owner is the core's, and no version is any.
    pub fn matches(&self, id: &EnvId) -> bool {
        self.name == id.name
            && id.has_owner(self.owner.as_deref().unwrap_or(CORE_OWNER))
            && self.version.is_none_or(|version| version == id.version)
    }

    /// Those of `ids` that this most likely became, if it is what a package registered before it
    /// was adopted. The highest version comes first.
    pub fn adopted_among<'a>(&self, ids: impl IntoIterator<Item = &'a EnvId>) -> Vec<&'a EnvId> {
        let Self { owner, name, version } = &self.as_registered();
        let joined = owner.as_ref().map(|namespace| format!("{namespace}-{name}"));
        let letters = |text: &str| text.replace(['-', '_'], "").to_ascii_lowercase();
        let distance = |id: &EnvId| {
            let is_joined = joined.as_ref() == Some(&id.name);
            let is_akin = || owner.iter().any(|it| letters(&id.owner).starts_with(&letters(it)));
            let is_other_version = version.is_some_and(|version| version != id.version);
            (is_joined || id.name == *name).then(|| (is_other_version, !is_joined, !is_akin()))
        };
        let mut near: Vec<_> = ids.into_iter().filter_map(|id| Some((distance(id)?, id))).collect();
        near.sort_by_key(|(distance, id)| (*distance, Reverse(id.version), *id));
        let least = near.first().map(|first| first.0);
        near.into_iter().take_while(|it| Some(it.0) == least).map(|it| it.1).collect()
    }

    /// With PettingZoo's `NAME_vN` read as a name and a version.
    pub fn as_registered(&self) -> Self {
        let module = self.name.rsplit_once("_v").filter(|_| self.version.is_none());
        match module.and_then(|(name, digits)| Some((name, digits.parse().ok()?))) {
            Some((name, version)) => {
                Self { owner: self.owner.clone(), name: name.into(), version: Some(version) }
            }
            None => self.clone(),
        }
    }
}

impl FromStr for PartialId {
    type Err = Error;

    /// Gymnasium's grammar in ASCII, less the colon, which its `make` reads as a module to import.
    fn from_str(text: &str) -> Result<Self> {
        let text = trim_typed(text);
        if text.len() > MAX_LENGTH {
            let start: String = text.chars().take(40).collect();
            return Err(invalid(&format!("{start}…"), &format!("it is over {MAX_LENGTH} bytes")));
        }
        let (owner, rest) = text.split_once('/').map_or((None, text), |(a, b)| (Some(a), b));
        let is_number =
            |digits: &str| !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
        let (name, digits) = match rest.rsplit_once('-').map(|(a, b)| (a, b.strip_prefix('v'))) {
            Some((name, Some(digits))) if is_number(digits) => (name, Some(digits)),
            _ => (rest, None),
        };
        if let Some(owner) = owner {
            check_part(text, "owner", owner, "_-")?;
        }
        check_part(text, "name", name, "_-.")?;
        let version = digits.map(str::parse).transpose();
        let version = version.map_err(|_| invalid(text, "its version is too large"))?;
        Ok(Self { owner: owner.map(Into::into), name: name.into(), version })
    }
}

impl fmt::Display for PartialId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(owner) = &self.owner {
            write!(formatter, "{owner}/")?;
        }
        formatter.write_str(&self.name)?;
        self.version.map_or(Ok(()), |version| write!(formatter, "-v{version}"))
    }
}

/// `text` without the spaces, line end or byte-order mark that come along when it is pasted.
pub(super) fn trim_typed(text: &str) -> &str {
    text.trim_matches(|letter: char| letter.is_whitespace() || letter == '\u{feff}')
}

fn check_part(id: &str, part: &str, text: &str, marks: &str) -> Result<()> {
    let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || marks.contains(letter);
    if let Some(letter) = text.chars().find(|&letter| !is_allowed(letter)) {
        return Err(invalid(id, &format!("its {part} holds {letter:?}")));
    }
    match text.chars().next() {
        None => Err(invalid(id, &format!("its {part} is empty"))),
        // These would read as an option, or as a hidden or parent folder.
        Some(first @ ('-' | '.')) => Err(invalid(id, &format!("its {part} starts with {first:?}"))),
        Some(_) => Ok(()),
    }
}

fn invalid(text: &str, why: &str) -> Error {
    Error::new(ErrorKind::InvalidId, format!("`{text}` is not an environment id: {why}"))
        .with_hint("an id is owner/Name-vN, in letters, digits, `_` and `-`; a name may hold `.`")
}
