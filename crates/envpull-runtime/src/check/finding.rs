//! What `check` reports.

use std::fmt;

use envpull_base::text::printable;
use envpull_base::{Error, ErrorKind, Result};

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
    /// A Python package gives through envpull what it gives when it is called directly.
    Direct,
    /// A copy or a checkpoint goes on exactly as its original does.
    Copies,
    /// A port gives what its original gives, for the same seeds and actions.
    Against,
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
            Self::Direct => "direct",
            Self::Copies => "copies",
            Self::Against => "against",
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
    /// A breach of `rule`.
    pub fn broken(id: Option<&str>, rule: Rule, message: impl fmt::Display) -> Self {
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

/// What a check of one package or id found.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// The ids that were played.
    pub ids: Vec<String>,
    /// For each of them, the first breach of each rule.
    pub findings: Vec<Finding>,
}

impl Report {
    /// The ids that break no rule.
    pub fn sound_ids(&self) -> impl Iterator<Item = &str> {
        let is_sound = |id: &&str| self.broken().all(|finding| finding.id.as_deref() != Some(id));
        self.ids.iter().map(String::as_str).filter(is_sound)
    }

    /// Fails if any rule is broken.
    pub fn verdict(&self) -> Result<()> {
        let mut rules: Vec<_> = self.broken().map(|finding| finding.rule.name()).collect();
        rules.sort_unstable();
        rules.dedup();
        if rules.is_empty() {
            return Ok(());
        }
        Err(Error::new(ErrorKind::Nonconforming, format!("broken rules: {}", rules.join(", "))))
    }

    fn broken(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.is_broken)
    }
}
