//! What holds wherever an index lives: which files count, and how many there may be.

use envpull_base::{Error, ErrorKind, Result};
use envpull_index::layout;
use envpull_index::settings::Location;
use envpull_package::source::{Repository, Source};

/// The most entries in one index, and the most bytes in them all.
const MAX_ENTRIES: usize = 100_000;
const MAX_BYTES: usize = 256 << 20;

pub(super) fn repository(source: &Source) -> Result<&Repository> {
    match source {
        Source::Git(git) => Ok(&git.repository),
        _ => Err(Error::new(ErrorKind::Index, format!("{source} is not a git repository"))),
    }
}

pub(super) fn is_local(location: &Location) -> bool {
    match location {
        Location::Git(source) => repository(source).is_ok_and(Repository::is_local),
        Location::Folder(_) => true,
        Location::Http(_) => false,
    }
}

pub(super) fn is_index_file(path: &str) -> bool {
    path == layout::HEADER || layout::is_entry(path)
}

pub(super) fn check_extent(entries: usize, bytes: usize) -> Result<()> {
    if entries <= MAX_ENTRIES && bytes <= MAX_BYTES {
        return Ok(());
    }
    let message =
        format!("it is over the limit of {MAX_ENTRIES} entries or {} MiB", MAX_BYTES >> 20);
    Err(Error::new(ErrorKind::Limit, message))
}
