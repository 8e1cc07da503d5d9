//! All that one process may reach: its grants, and what its caller lends it.

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};

use super::grants::Grant;

/// The most paths that the keeper is told of one by one.
const MAX_BROKERED: usize = 1024;

#[derive(Default)]
pub(super) struct Reach {
    /// The needs of the process, the user's grants, and the lent paths that a rule can name.
    pub(super) grant: Grant,
    /// The paths that the user has granted.
    pub(super) granted: BTreeSet<PathBuf>,
    /// The paths that the caller lends, as it named them.
    pub(super) lent: Vec<PathBuf>,
    /// The real paths of those that the keeper must open on behalf of the process.
    pub(super) brokered: Vec<PathBuf>,
    /// What stays closed although a folder above it is lent.
    pub(super) spared: Vec<PathBuf>,
    /// The caller's working folder.
    pub(super) folder: Option<PathBuf>,
    /// Whether the process starts there, and not in its scratch folder.
    pub(super) works_in_folder: bool,
    /// The folders whose entries appear in its scratch working folder. An earlier one wins.
    pub(super) mirrored: Vec<PathBuf>,
    /// Whether it plays an environment, as opposed to building one.
    pub(super) plays: bool,
    /// Whether its package is the user's own.
    pub(super) is_own: bool,
    /// The folder under which the files that it leaves are kept.
    pub(super) keep_in: Option<PathBuf>,
}

impl Reach {
    /// Lets the process read, write and create `named`, and tells whether it may. The home folder,
    /// its hidden folders and `store` are never lent.
    pub(super) fn lend(&mut self, named: &Path, store: &Path) -> bool {
        let Some(real) = real_path(named) else { return false };
        let home = env::home_dir();
        let (real_home, store) = (home.as_deref().and_then(real_path), real_path(store));
        let is_private = |home: &PathBuf| {
            let inside = [named, &real].into_iter().filter_map(|path| path.strip_prefix(home).ok());
            inside.map(|inside| inside.as_os_str().as_encoded_bytes()).any(|inside| {
                inside.is_empty() || (inside.starts_with(b".") && !inside.starts_with(b"../"))
            })
        };
        if real.parent().is_none()
            || home.iter().chain(&real_home).any(is_private)
            || store.as_ref().is_some_and(|store| real.starts_with(store))
        {
            return false;
        }
        self.spared = real_home.into_iter().chain(store).collect();
        let holds_spared = self.spared.iter().any(|spared| spared.starts_with(&real));
        if !holds_spared && real.exists() {
            self.grant.write.insert(real.clone());
        }
        // A rule for a file ends when another file takes its name.
        if (holds_spared || !real.is_dir()) && self.brokered.len() < MAX_BROKERED {
            self.brokered.push(real);
        }
        self.lent.push(named.to_owned());
        true
    }

    /// Chooses where the process works, if the user's grants cover the caller's folder.
    pub(super) fn follow_grants(&mut self, granted: &Grant, has_caller: bool) {
        self.granted = granted.read.union(&granted.write).cloned().collect();
        let Some(folder) = &self.folder else { return };
        let covers = |paths: &BTreeSet<PathBuf>| {
            paths.iter().filter_map(|path| real_path(path)).any(|path| folder.starts_with(path))
        };
        if has_caller && (granted.off || covers(&granted.write)) {
            self.works_in_folder = true;
        } else if granted.off || covers(&self.granted) {
            self.mirrored.push(folder.clone());
        }
    }
}

/// `path` with no links or `..`. Its end need not exist.
pub(super) fn real_path(path: &Path) -> Option<PathBuf> {
    let (start, real) = path.ancestors().find_map(|it| Some((it, it.canonicalize().ok()?)))?;
    let rest = path.strip_prefix(start).ok().filter(|rest| rest.iter().all(|part| part != ".."))?;
    Some(real.iter().chain(rest).collect())
}
