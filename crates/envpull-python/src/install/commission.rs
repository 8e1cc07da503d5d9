//! What a build of a Python package is given, and what it gives.

use std::path::Path;

use envpull_fetch::kinds::Trial;
use envpull_package::python::{Probed, PythonPins};
use envpull_package::release::PypiRelease;
use envpull_package::request::BuildOptions;

use super::history::GitHistory;

/// The package's own code.
#[derive(Clone, Copy)]
pub(crate) enum OwnCode<'a> {
    /// The package in `folder`, at or below `root`. Neither is written to. `history` is
    /// for a build that asks git.
    Tree { root: &'a Path, folder: &'a Path, history: Option<&'a GitHistory> },
    /// A working copy, which the build follows. Build scripts get only the `copy` of `root`.
    Editable { root: &'a Path, folder: &'a Path, copy: &'a Path, history: Option<&'a GitHistory> },
    /// A released distribution.
    Release(&'a PypiRelease),
}

/// What to build.
pub(crate) struct Commission<'a> {
    pub code: OwnCode<'a>,
    /// The commit's date. None for a folder, which gets today's dependencies, and for a release.
    pub date: Option<jiff::Timestamp>,
    /// When its Python source was last changed, which may take a fetch to tell.
    pub last_change: &'a dyn Fn() -> Option<jiff::Timestamp>,
    pub options: &'a BuildOptions,
    /// The folder that a relative path in `options.with` starts from.
    pub base: &'a Path,
    /// A lock's pins: exactly these are installed, and nothing is resolved.
    pub pins: Option<&'a PythonPins>,
    pub trial: &'a Trial<'a>,
    /// The command that pulls it, for remedies to add to.
    pub command: &'a str,
    /// Whether the package is from this machine.
    pub is_local: bool,
}

/// A finished build.
pub(crate) struct Built {
    /// The distribution's normalised name; for a bare folder, its first module's.
    pub name: String,
    /// The distribution's version, in Python's form. A bare folder has none.
    pub version: Option<String>,
    pub pins: PythonPins,
    pub probed: Probed,
}
