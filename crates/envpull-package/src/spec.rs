//! All that is known about an id without running it.

use envpull_sdk::{Map, Value};

/// Where an environment's code comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// Built into the program.
    #[default]
    Core,
    /// A Rust crate that cargo built.
    Crate,
    /// A prebuilt library.
    Dylib,
    /// A Python package.
    Python,
    /// Another environment with other settings.
    Derived,
}

impl Kind {
    /// Those that a lock or a build's record may name.
    pub(crate) const OF_PACKAGES: [Self; 4] =
        [Self::Crate, Self::Dylib, Self::Python, Self::Derived];

    /// The name in `list --json`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Core => "core",
            Self::Crate => "crate",
            Self::Dylib => "dylib",
            Self::Python => "python",
            Self::Derived => "derived",
        }
    }
}

/// A Python wrapper class, or a factory of one, that is applied inside the worker.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Wrapper {
    /// `module:Name`.
    pub entry: String,
    /// Positional arguments.
    pub args: Vec<Value>,
    /// Keyword arguments.
    pub kwargs: Map,
}

/// All that is known about an id without running it.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Spec {
    /// The whole id, such as `envpull/CartPole-v1`.
    pub id: String,
    /// Where its code comes from.
    pub kind: Kind,
    /// The package's source, in its short form.
    pub source: Option<String>,
    /// The package's version.
    pub version: Option<String>,
    /// The commit that was built.
    pub commit: Option<String>,
    /// A hash that names the exact build.
    pub build: String,
    /// For an environment that was made from an editable package, a hash of its files at that time.
    pub working_copy: Option<String>,
    /// The command that installs this version with these options. It leaves out `--constraints`,
    /// and only a lock pins the dependencies too.
    pub pull_command: Option<String>,
    /// A name that the library exports, or `module:Class`.
    pub entry: String,
    /// The kwargs that the environment is made with.
    pub kwargs: Map,
    /// The wrappers that are applied inside a Python worker, innermost first.
    pub wrappers: Vec<Wrapper>,
    /// The number of steps after which an episode is truncated.
    pub max_episode_steps: Option<u32>,
    /// The mean return at which the task counts as solved.
    pub reward_threshold: Option<f64>,
    /// Whether the same seed and actions may play differently.
    pub nondeterministic: bool,
    /// The heading under which search and the scoreboard show it.
    pub group: Option<String>,
    /// One line about it.
    pub summary: Option<String>,
    /// More about it.
    pub description: Option<String>,
    /// What kept it from playing when it was pulled: a fault, or something that it needs, such as a kwarg.
    pub obstacle: Option<String>,
}

impl Spec {
    /// Whether a Python package plays it, as one does for an id that is derived from its ids.
    pub fn is_python(&self) -> bool {
        self.kind == Kind::Python || (self.kind == Kind::Derived && self.entry.contains(':'))
    }
}

/// An entry without the `#id` that points at a registration.
pub fn entry_point(entry: &str) -> &str {
    entry.split('#').next().unwrap_or(entry)
}
