//! Paths as users write them.

use std::path::{Path, PathBuf};

/// `path` with the home folder in place of a leading `~`.
pub fn expand_home(path: &Path) -> PathBuf {
    let in_home = path.strip_prefix("~").ok().and_then(|rest| Some(dirs::home_dir()?.join(rest)));
    in_home.unwrap_or(path.into())
}
