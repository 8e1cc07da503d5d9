//! Deletes what no registry, lock or running program uses.

use std::fs::{self, File};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use envpull_base::error::IoContext;
use envpull_base::{Progress, Result, disk};
use walkdir::WalkDir;

use super::build::LEASE;
use super::{ACTIVITY, Store, children};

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
    /// With `caches`, also deletes fetched repositories and the build tools' caches. With `forget`,
    /// a project that is missing keeps nothing.
    pub fn collect_garbage(
        &self,
        caches: bool,
        forget: bool,
        progress: &Progress,
    ) -> Result<Collected> {
        self.check_format()?;
        // Nothing is being staged or registered now, so all that is unused is truly garbage.
        let _alone = self.lock(ACTIVITY, progress)?;
        let (mut used, missing) = self.used_builds()?;
        let mut collected = Collected::default();
        // A full disk is when gc is needed most, so this comes before anything that takes space.
        let bin = self.folder("tmp")?;
        for path in [children(&bin)?, children(&self.path("logs"))?].concat() {
            collected.bytes += delete(&path)?;
        }
        for folder in
            [self.path(""), self.home.clone(), self.path("projects"), self.path("retained")]
        {
            disk::sweep(&folder);
        }
        let spared = self.spare_for(missing, &used, forget, progress)?;
        used.extend(spared);
        // Moved first, so that a kill leaves no part of a folder where the whole is expected.
        let remove = |folder: &Path| {
            fs::rename(folder, bin.join("old")).doing("remove", folder)?;
            delete(&bin.join("old"))
        };
        for target in children(&self.path("builds"))? {
            for build in children(&target)? {
                if build.file_name().is_some_and(|name| used.contains(&*name.to_string_lossy())) {
                    continue;
                }
                let lease = File::options().read(true).write(true).open(build.join(LEASE));
                if lease.as_ref().is_ok_and(|lease| self.is_in_use(&build, lease)) {
                    collected.running += 1;
                } else {
                    collected.bytes += remove(&build)?;
                    collected.builds += 1;
                    let _ = fs::remove_dir(self.users_of(&build));
                }
            }
        }
        if caches && self.path("cache").exists() {
            collected.bytes += remove(&self.path("cache"))?;
        }
        Ok(collected)
    }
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
