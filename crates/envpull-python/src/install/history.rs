//! What a build is told about its source's past, so that it can find its own version.
//!
//! A repository gives its tags and, at an untagged commit, its history. A folder in a clone gets the
//! clone's, without its settings or the content of other files.

use std::path::{Path, PathBuf};

use envpull_base::{Progress, Result};
use envpull_fetch::git;

use super::files;

/// The variables by which the tools that ask git take a version in its place.
pub(super) const VERSION_VARIABLES: [&str; 5] = [
    "SETUPTOOLS_SCM_PRETEND_VERSION",
    "PBR_VERSION",
    "PDM_BUILD_SCM_VERSION",
    "POETRY_DYNAMIC_VERSIONING_BYPASS",
    "UV_DYNAMIC_VERSIONING_BYPASS",
];

#[derive(Clone, Debug, Default)]
pub(crate) struct GitHistory {
    /// A `.git` folder, unless the source is in no repository.
    pub git: Option<PathBuf>,
    /// Where the source's root lies in that repository.
    pub place: PathBuf,
    /// What a lock says that the version is, which a clone's later commits must not change.
    pub version: Option<String>,
}

impl GitHistory {
    /// For the export of a whole commit in `folder`, if its build asks git. `write` fills `into`.
    pub(super) fn of_export(
        folder: &Path,
        into: PathBuf,
        write: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<Option<Self>> {
        if !asks_git(folder) {
            return Ok(None);
        }
        write(&into).map(|()| Some(Self { git: Some(into), ..Self::default() }))
    }

    /// For the `copy` of a user's `folder`, if its build asks git. It is written to `into`.
    pub(super) fn of_folder(
        folder: &Path,
        copy: &Path,
        into: PathBuf,
        progress: &Progress,
    ) -> Option<Self> {
        asks_git(copy).then(|| match git::export_clone_history(folder, copy, &into) {
            Ok(Some(place)) => Self { git: Some(into), place, version: None },
            Ok(None) => Self::default(),
            Err(error) => {
                let (folder, cause) = (folder.display(), error.message());
                progress.warn(format_args!("{folder} is built without its git history: {cause}"));
                Self::default()
            }
        })
    }
}

/// Whether the build in `folder` may take its version from git. That can cost a repository's whole
/// history, so it is fetched only where the packaging mentions a tool or a command that reads it.
pub(super) fn asks_git(folder: &Path) -> bool {
    const SIGNS: &str = "_scm -scm \"scm\" 'scm' -vcs _vcs versioneer versioning pbr dunamai \
        \"describe\" 'describe' --tags --always rev-parse rev-list";
    let read = |name| files::read_text(&files::within(folder, &folder.join(name))?);
    let mut texts = ["pyproject.toml", "setup.py", "setup.cfg"].into_iter().flat_map(read);
    texts.any(|text| text.contains("git describe") || SIGNS.split(' ').any(|it| text.contains(it)))
}
