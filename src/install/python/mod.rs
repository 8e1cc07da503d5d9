//! Builds a Python package into a virtual environment of its own, and finds its ids.

use std::path::Path;

use crate::package::python::{Options, Pins, Record, Unplayed};
use crate::{Error, ErrorKind, Progress, Result, Spec};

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
    pub offline: bool,
    pub progress: &'a Progress,
}

/// The package's own code.
#[derive(Clone, Copy)]
pub(crate) enum Code<'a> {
    /// The package in `folder`, at or below `root`. Neither is written to.
    Tree { root: &'a Path, folder: &'a Path },
    /// A working copy, which the build follows.
    Editable(&'a Path),
    /// A released distribution.
    Release(&'a Release),
}

/// One version of a released distribution.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Release {
    /// The normalised name.
    pub name: String,
    pub extras: Vec<String>,
    pub version: String,
    /// When it was uploaded, where the registry tells.
    pub date: Option<jiff::Timestamp>,
    /// A SHA-256 in hex of the release's content, the same on every platform.
    pub hash: String,
}

/// What to build.
pub(crate) struct Request<'a> {
    pub code: Code<'a>,
    /// The commit's date. None for a folder, which gets today's dependencies, and for a release.
    pub date: Option<jiff::Timestamp>,
    pub options: &'a Options,
    /// The folder that a relative path in `options.with` starts from.
    pub base: &'a Path,
    /// A lock's pins: exactly these are installed, and nothing is resolved.
    pub pins: Option<&'a Pins>,
    /// The manifest's environments that have an `entry`. They are probed with the registered ones.
    pub declared: &'a [Spec],
    pub probe: bool,
}

/// A finished build.
pub(crate) struct Built {
    /// The distribution's normalised name; for a bare folder, its first module's.
    pub name: String,
    /// The distribution's version, in Python's form. A bare folder has none.
    pub version: Option<String>,
    /// What the package registers, under the ids that it gives them. Fields about the package,
    /// such as `source` and `build`, are left empty. The kwargs survive a trip through JSON.
    pub registered: Vec<Spec>,
    /// The ids that the probe did not see play. Empty without a probe.
    pub unplayed: Vec<Unplayed>,
    pub pins: Pins,
    pub record: Record,
}

/// Whether `folder` looks like a Python package.
pub(crate) fn is_package(folder: &Path) -> bool {
    ["pyproject.toml", "setup.py", "setup.cfg", "requirements.txt"]
        .iter()
        .any(|name| folder.join(name).is_file())
}

/// The requirements in a constraints file, for [`Options::constraints`].
pub(crate) fn read_constraints(_file: &Path) -> Result<Vec<String>> {
    Err(unbuilt())
}

/// Finds the release that a requirement such as `name[extra]==1.2` means.
pub(crate) fn release(_requirement: &str, _options: &Options, _site: &Site) -> Result<Release> {
    Err(unbuilt())
}

/// Fills the empty folder `out`, which may then be renamed, copied and made read-only.
pub(crate) fn build(_request: &Request, _out: &Path, _site: &Site) -> Result<Built> {
    Err(unbuilt())
}

fn unbuilt() -> Error {
    Error::new(ErrorKind::Build, "Python packages cannot be built yet")
}
