//! Builds a Python package into a virtual environment of its own.

mod attempt;
mod backend;
mod decoy;
mod direct;
mod files;
mod frontend;
mod hashes;
mod interpreter;
mod linked;
mod listing;
mod plan;
mod program;
mod release;
mod requirement;
mod resolve;
mod settings;
mod stage;
mod survey;
mod uv;
mod venv;

use std::path::Path;

pub(crate) use self::attempt::build;
pub(crate) use self::backend::asks_git;
pub(crate) use self::direct::{local_package, named_repository, with_path};
pub(crate) use self::hashes::add_hashes;
pub(crate) use self::program::installed as installed_uv;
pub(crate) use self::release::{Release, release};
pub(crate) use self::requirement::read_constraints;
pub(crate) use self::settings::IndexSettings;
use crate::install::git::Git;
use crate::package::python::{Broken, Pins, Probed, Record};
use crate::package::request::BuildOptions;
use crate::{Progress, Result};

/// Where a build works, and whom it tells.
pub(crate) struct Site<'a> {
    /// The store's home: it has the user's grants.
    pub home: &'a Path,
    /// A folder that lasts between builds and may be deleted at any time: `store.cache("uv")`.
    pub cache: &'a Path,
    /// The file that takes the tools' output.
    pub log: &'a Path,
    /// The source's identity, which names it in messages and grants.
    pub source: &'a str,
    /// Has only those of the user's credentials that may serve what this package names.
    pub git: &'a Git,
    pub offline: bool,
    pub progress: &'a Progress,
}

/// The package's own code.
#[derive(Clone, Copy)]
pub(crate) enum OwnCode<'a> {
    /// The package in `folder`, at or below `root`. Neither is written to. `history` is the `.git`
    /// folder of `root`, for a build that [asks git](asks_git).
    Tree { root: &'a Path, folder: &'a Path, history: Option<&'a Path> },
    /// A working copy, which the build follows. Build scripts get only the `copy`.
    Editable { folder: &'a Path, copy: &'a Path },
    /// A released distribution.
    Release(&'a Release),
}

/// What to build.
pub(crate) struct Commission<'a> {
    pub code: OwnCode<'a>,
    /// The commit's date. None for a folder, which gets today's dependencies, and for a release.
    pub date: Option<jiff::Timestamp>,
    pub options: &'a BuildOptions,
    /// The folder that a relative path in `options.with` starts from.
    pub base: &'a Path,
    /// A lock's pins: exactly these are installed, and nothing is resolved.
    pub pins: Option<&'a Pins>,
    pub trial: &'a Trial<'a>,
    /// Whether the package is from this machine.
    pub is_local: bool,
}

/// Plays the build that a record describes, and logs to a file. Its verdict chooses among plans.
pub(crate) type Trial<'a> = dyn Fn(Record, &Path) -> Result<Probed, Broken> + 'a;

/// A finished build.
pub(crate) struct Built {
    /// The distribution's normalised name; for a bare folder, its first module's.
    pub name: String,
    /// The distribution's version, in Python's form. A bare folder has none.
    pub version: Option<String>,
    pub pins: Pins,
    pub probed: Probed,
}

/// Whether `folder` looks like a Python package.
pub(crate) fn is_package(folder: &Path) -> bool {
    ["pyproject.toml", "setup.py", "setup.cfg", "requirements.txt"]
        .iter()
        .any(|name| folder.join(name).is_file())
}
