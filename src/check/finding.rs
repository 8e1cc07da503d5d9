//! What `check` reports.

use std::fmt;

use crate::text::printable;

/// A rule that every environment should keep.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Rule {
    /// Ids read `owner/Name-vN`, and carry the owner of their source.
    Naming,
    /// The manifest can be read, and the library exports what it names.
    Manifest,
    /// The environment can be created, reset and stepped.
    Plays,
    /// Observations lie within their space.
    Spaces,
    /// No observation is NaN, and every reward is finite.
    Nan,
    /// The same seed and actions give the same episode.
    SeedRepeats,
    /// Different seeds give different episodes.
    SeedIgnored,
    /// Environments in one process do not affect each other.
    Independence,
    /// Episodes end, and have an agent to act until they do.
    Endings,
    /// Each declared render mode draws, and drawing changes nothing.
    Frames,
}

impl Rule {
    /// The name that the command prints, such as `seed-repeats`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Naming => "naming",
            Self::Manifest => "manifest",
            Self::Plays => "plays",
            Self::Spaces => "spaces",
            Self::Nan => "nan",
            Self::SeedRepeats => "seed-repeats",
            Self::SeedIgnored => "seed-ignored",
            Self::Independence => "independence",
            Self::Endings => "endings",
            Self::Frames => "frames",
        }
    }
}

/// A rule that is broken, or may be.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// The environment, unless the finding is about its whole package.
    pub id: Option<String>,
    /// Which rule.
    pub rule: Rule,
    /// What was seen, and where. It is safe to print.
    pub message: String,
    /// False where a sound environment could look the same, so that only its author can tell.
    pub is_broken: bool,
}

impl Finding {
    pub(crate) fn broken(id: Option<&str>, rule: Rule, message: impl fmt::Display) -> Self {
        let message = printable(&message.to_string()).into_owned();
        Self { id: id.map(Into::into), rule, message, is_broken: true }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.id.iter().try_for_each(|id| write!(formatter, "{id}: "))?;
        let verdict = if self.is_broken { "broken" } else { "warning" };
        write!(formatter, "{verdict} [{}]: {}", self.rule.name(), self.message)
    }
}
