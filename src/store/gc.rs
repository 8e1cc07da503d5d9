//! Deletes what no registry, lock or running program uses.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::{self, File};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::build::LEASE;
use super::{Store, write_atomically};
use crate::error::{IoContext, optional};
use crate::package::lock::{self, Lock};
use crate::text::digest;
use crate::{Progress, Result};

/// The lock that every change shares, and that `gc` holds alone.
pub(super) const ACTIVITY: &str = "activity";

/// What `gc` did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Collected {
    /// The number of builds that were deleted.
    pub builds: usize,
    /// The number of builds that were spared only because a running program uses them.
    pub running: usize,
    /// The disk space that was freed, caches included.
    pub bytes: u64,
}

impl Store {
    /// Notes that the lock in `project` uses this store, so that `gc` spares its builds.
    pub(crate) fn remember_project(&self, project: &Path) -> Result<()> {
        let bytes = project.as_os_str().as_bytes();
        let note = self.path("projects").join(&digest(bytes)[..32]);
        if fs::read(&note).is_ok_and(|noted| noted == bytes) {
            return Ok(());
        }
        write_atomically(&note, bytes)
    }

    /// With `caches`, also deletes fetched repositories and the build tools' caches.
    pub(crate) fn collect_garbage(&self, caches: bool, progress: &Progress) -> Result<Collected> {
        self.check_format()?;
        // Nothing is being staged or registered now, so all that is unused is truly garbage.
        let _alone = self.lock(ACTIVITY, progress)?;
        let used = self.used_builds()?;
        let mut collected = Collected::default();
        // A full disk is when gc is needed most, so this comes before anything that takes space.
        let bin = self.folder("tmp")?;
        let mut leftovers = [children(&bin)?, children(&self.path("logs"))?].concat();
        for folder in [self.path(""), self.home.clone(), self.path("projects")] {
            leftovers.extend(children(&folder)?.into_iter().filter(|path| is_unfinished(path)));
        }
        for path in leftovers {
            collected.bytes += delete(&path)?;
        }
        // Moved first, so that a kill leaves no part of a folder where the whole is expected.
        let remove = |folder: &Path| {
            fs::rename(folder, bin.join("old")).doing("remove", folder)?;
            delete(&bin.join("old"))
        };
        for target in children(&self.path("builds"))? {
            for build in children(&target)? {
                if build.file_name().is_some_and(|name| used.contains(name)) {
                    continue;
                }
                let lease = File::options().read(true).write(true).open(build.join(LEASE));
                if lease.as_ref().is_ok_and(|lease| lease.try_lock().is_err()) {
                    collected.running += 1;
                } else {
                    collected.bytes += remove(&build)?;
                    collected.builds += 1;
                }
            }
        }
        if caches && self.path("cache").exists() {
            collected.bytes += remove(&self.path("cache"))?;
        }
        Ok(collected)
    }

    fn used_builds(&self) -> Result<HashSet<OsString>> {
        let mut used = HashSet::new();
        let mut add = |lock: Lock, project: Option<&Path>| {
            used.extend(lock.builds().map(|package| package.build_name(project).into()));
        };
        add(self.read_registry()?, None);
        for note in children(&self.path("projects"))?.iter().filter(|path| !is_unfinished(path)) {
            let project = PathBuf::from(OsString::from_vec(fs::read(note).doing("read", note)?));
            // No lock can be at such a path, whereas one that cannot be read may only be out of reach.
            if project.is_file()
                || project.is_relative()
                || project.as_os_str().as_bytes().contains(&0)
            {
                fs::remove_file(note).doing("remove", note)?;
                continue;
            }
            let unknown = "nothing was deleted, since a project's builds cannot be told";
            match Lock::read(&project.join(lock::FILE_NAME))
                .map_err(|error| error.context(unknown))?
            {
                Some(lock) => add(lock, Some(&project)),
                None => fs::remove_file(note).doing("remove", note)?,
            }
        }
        Ok(used)
    }
}

/// Whether a kill during [`write_atomically`] left this file.
fn is_unfinished(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_bytes().starts_with(b".envpull-"))
}

fn children(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = optional(fs::read_dir(folder)).doing("list", folder)?;
    entries.into_iter().flatten().map(|entry| Ok(entry.doing("list", folder)?.path())).collect()
}

/// Deletes a file or folder, and gives the bytes that this freed.
fn delete(path: &Path) -> Result<u64> {
    let mut bytes = 0;
    for entry in WalkDir::new(path).follow_root_links(false).into_iter().flatten() {
        match entry.metadata() {
            // A build script may have left a folder that cannot be emptied as it is.
            Ok(found) if found.is_dir() => {
                let _ = fs::set_permissions(entry.path(), PermissionsExt::from_mode(0o700));
            }
            Ok(found) if found.nlink() == 1 => bytes += found.len(),
            _ => {}
        }
    }
    let removed = if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) };
    removed.doing("remove", path).map(|()| bytes)
}
