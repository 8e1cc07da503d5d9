//! Where uv keeps what it has downloaded. It locks files there, which some clusters' disks cannot.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use envpull_base::Result;
use envpull_base::error::IoContext;
use envpull_store::can_lock;
use tempfile::TempDir;

use super::files::user_folder;

#[derive(Clone, Copy)]
pub(super) enum Cache {
    Shared,
    /// For source archives. In the user's own cache, uv may have built them already.
    Sources,
    None,
}

pub(super) struct Caches {
    pub shared: PathBuf,
    sources: PathBuf,
    /// Holds those that end with the build.
    passing: TempDir,
}

impl Caches {
    /// `lasting` and `work` are in the store. Where that has no locks, the folder for temporary
    /// files stands in, and only for one build: a cleaner of old files would hollow out a cache.
    pub(super) fn new(lasting: &Path, work: &Path) -> Result<Self> {
        let has_locks = can_lock(work);
        let parent = if has_locks { work.into() } else { env::temp_dir() };
        let passing = tempfile::Builder::new().prefix("caches").tempdir_in(&parent);
        let passing = passing.doing("create a folder in", &parent)?;
        let own = if has_locks { lasting } else { passing.path() };

        let named = env::var_os("UV_CACHE_DIR").and_then(|path| std::path::absolute(path).ok());
        let usual = user_folder("XDG_CACHE_HOME", ".cache").map(|cache| cache.join("uv"));
        let disk = |path: &Path| path.metadata().ok().map(|metadata| metadata.dev());
        // Links into the store can lead only from its own disk.
        let is_of_use = |path: &PathBuf| {
            fs::create_dir_all(path).is_ok() && (!has_locks || disk(path) == disk(lasting))
        };
        let users = named.or_else(|| usual.filter(is_of_use));
        let users = users.filter(|path| fs::create_dir_all(path).is_err() || can_lock(path));
        let shared = users.unwrap_or_else(|| own.join("shared"));
        fs::create_dir_all(&shared).doing("create", &shared)?;
        Ok(Self { shared, sources: own.join("sources"), passing })
    }

    pub(super) fn folder(&self, cache: Cache) -> Result<PathBuf> {
        let parent = self.passing.path();
        let folder = match cache {
            Cache::Shared => self.shared.clone(),
            Cache::Sources => self.sources.clone(),
            Cache::None => tempfile::tempdir_in(parent).doing("create a folder in", parent)?.keep(),
        };
        fs::create_dir_all(&folder).doing("create", &folder).map(|()| folder)
    }
}
