//! Where uv works for one package.

use std::path::{Path, PathBuf};

use envpull_base::{Progress, Result};
use envpull_fetch::git::Git;
use envpull_fetch::{Fetcher, Job};

use super::history::GitHistory;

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
    /// The copies of the folders that the user has added with `--with`.
    pub folders: &'a [(PathBuf, Option<GitHistory>)],
    pub offline: bool,
    pub progress: &'a Progress,
}

pub(super) fn at_site<T>(
    fetcher: &Fetcher,
    source: &str,
    git: &Git,
    work: impl FnOnce(&Site) -> Result<T>,
) -> Result<T> {
    let Job { store, offline, progress } = fetcher.job;
    let (cache, log) = (store.cache("uv"), store.log(source)?);
    work(&Site {
        home: store.home(),
        cache: &cache,
        log: &log,
        source,
        git,
        folders: &[],
        offline: *offline,
        progress,
    })
}
