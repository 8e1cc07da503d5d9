//! What is written down about a Python package: the pins and the build.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::PathBuf;

use envpull_base::Error;
use envpull_sdk::Map;
use serde::{Deserialize, Serialize};

use super::definition::Definition;
use super::request::is_default;

/// The virtual environment's folder within a build.
pub const VENV: &str = "venv";

/// The folder within a build where the probe leaves bytecode.
pub const BYTECODE: &str = "bytecode";

/// The family of interfaces that a package was written for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Era {
    /// Any version of `gym`.
    Gym,
    /// Gymnasium, and PettingZoo on top of it.
    #[default]
    Gymnasium,
}

/// All that another machine needs, beside the package, to build the same thing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct PythonPins {
    /// The minor version of Python, such as `3.11`.
    pub python: String,
    pub era: Era,
    /// Every dependency on every platform, as `name==version ; marker`.
    pub dependencies: Vec<String>,
    /// Where the dependencies differ from those that the package declares.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<DependencyChange>,
    /// The worker's rules that the package is played with. Pins of the first release have no list,
    /// and get whichever rules apply.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repairs: Option<Vec<String>>,
    /// Whether the hashes were added to pins that had none. The build then keeps its name.
    #[serde(default, skip_serializing_if = "is_default")]
    pub hashed_later: bool,
    /// Empty in a lock of version 1.
    #[serde(default, skip_serializing_if = "is_default")]
    pub hashes: Hashes,
    #[serde(flatten)]
    pub unknown: toml::Table,
}

/// The files that may be installed for each `name==version` or `name @ address`, as `sha256:HEX`.
pub type Hashes = BTreeMap<String, BTreeSet<String>>;

impl PythonPins {
    /// The part that a build is named by.
    pub(super) fn identity(&self) -> Self {
        let hashes = if self.hashed_later { Hashes::new() } else { self.hashes.clone() };
        Self { hashes, hashed_later: false, unknown: toml::Table::new(), ..self.clone() }
    }
}

/// One way in which a build differs from what its package declares. Displays as a line of a report.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "change", rename_all = "kebab-case")]
pub enum DependencyChange {
    /// A dependency has a version of envpull's or the user's choosing.
    Overridden { declared: String, installed: String, reason: String },
    /// A dependency that is dead has a successor in its place.
    Substituted { declared: String, installed: String, reason: String },
    /// Something that the package does not declare was installed.
    Added { installed: String, reason: String },
}

impl fmt::Display for DependencyChange {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Overridden { declared, installed, reason } => {
                write!(formatter, "overrode {declared} with {installed}: {reason}")
            }
            Self::Substituted { declared, installed, reason } => {
                write!(formatter, "substituted {installed} for {declared}: {reason}")
            }
            Self::Added { installed, reason } => write!(formatter, "added {installed}: {reason}"),
        }
    }
}

/// What the store keeps beside a build, to start its workers. It belongs to one machine.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct PythonRecord {
    pub era: Era,
    /// Whether its gym is 0.26, to which the worker adds what earlier versions had.
    pub bridged: bool,
    /// The modules that register its environments.
    pub modules: Vec<String>,
    /// The dead dependencies whose successors stand in for them.
    pub substituted: Vec<String>,
    /// As in the pins, or as the probe found them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repairs: Option<Vec<String>>,
    /// The folders outside the build that workers read: Python's own, and a working copy.
    pub reads: Vec<PathBuf>,
    /// What the probe learnt about each entry point that it played.
    pub entries: BTreeMap<String, Traits>,
    /// The paths in the virtual environment that the package writes to. Each worker then plays a
    /// copy of its modules.
    #[serde(default, skip_serializing_if = "is_default")]
    pub writable: BTreeSet<String>,
    /// The paths there that it expects in its working folder.
    #[serde(default, skip_serializing_if = "is_default")]
    pub linked: BTreeSet<String>,
}

/// What only playing an entry point tells.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Traits {
    /// Whether it draws from `random` or `numpy.random`, which a process has only one of.
    pub global_randomness: bool,
    /// The dtype of each observation Box that declares none, by its path in the space.
    pub dtypes: BTreeMap<String, String>,
    /// The mode without which none of its ids played.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub render_mode: Option<String>,
}

/// Why the probe did not see an id play.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unplayed {
    /// The id as the package or its manifest spells it, before any adoption.
    pub id: String,
    /// Whether it was tried and failed; otherwise the probe's time ran out before it.
    pub failed: bool,
    /// What the caller must supply, if the id is sound otherwise.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub needs: Option<Needs>,
    /// The module whose absence is the cause.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub module: Option<String>,
    pub cause: String,
    pub remedy: String,
}

/// What an id cannot be played without.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Needs {
    Kwargs(Vec<String>),
    /// Options of its reset, as far as their names are known.
    Options(Vec<String>),
    /// Actions that are not random: it has no action space, or refuses what is drawn from it.
    Actions,
}

impl Needs {
    pub fn are_met_by(&self, kwargs: &Map) -> bool {
        matches!(self, Self::Kwargs(names) if names.iter().all(|name| kwargs.get(name).is_some()))
    }
}

/// What the probe of a build found.
pub struct Probed {
    pub record: PythonRecord,
    /// The manifest's and the registered ones, under the ids that the package gives them.
    pub envs: Vec<Definition>,
    /// The ids that it did not see play, if it was to play any.
    pub unplayed: Vec<Unplayed>,
    /// The modules whose absence kept an id from playing.
    pub missing: Vec<String>,
    /// The fault of each id that was tried and failed, but not for want of what a caller supplies.
    pub failed: Vec<Broken>,
}

/// Why a package does not play at all.
pub struct Broken {
    pub error: Error,
    /// The module whose absence is the cause.
    pub module: Option<String>,
    /// Those that it would go on to miss.
    pub ahead: Vec<String>,
    /// Whether it would be the same with any versions of its dependencies.
    pub is_lasting: bool,
    /// If it gave its ids and none played, why the others did not.
    pub others: Option<Vec<Broken>>,
}

impl From<Error> for Broken {
    fn from(error: Error) -> Self {
        Self { error, module: None, ahead: Vec::new(), is_lasting: false, others: None }
    }
}
