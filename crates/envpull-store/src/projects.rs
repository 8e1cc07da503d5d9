//! Which projects use the store, and which of their builds nothing could make again.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use envpull_base::disk::write_atomically;
use envpull_base::error::{IoContext, optional};
use envpull_base::text::{counted, digest};
use envpull_base::{Progress, Result};
use envpull_package::lock::{self, Lock};

use super::{Store, children};

/// Builds, by name.
type Names = BTreeSet<String>;

/// A project whose lock is not where it was. It may only have been renamed, or its disk be away.
pub(super) struct Missing {
    project: PathBuf,
    note: PathBuf,
}

impl Store {
    /// Notes that the lock in `project` uses this store, so that `gc` spares its builds.
    pub fn remember_project(&self, project: &Path, lock: Option<&Lock>) -> Result<()> {
        let bytes = project.as_os_str().as_bytes();
        let note = self.path("projects").join(&digest(bytes)[..32]);
        if let Some(lock) = lock {
            // A folder no longer holds what a retained build was made from.
            let only_here = lock.retained.iter().filter(|package| package.has_local_files());
            let names: Vec<_> = only_here.map(|it| it.build_name(Some(project))).collect();
            write_if_other(&self.retained_of(&note), names.join("\n").as_bytes())?;
        }
        write_if_other(&note, bytes)
    }

    fn retained_of(&self, note: &Path) -> PathBuf {
        self.path("retained").join(note.file_name().unwrap_or_default())
    }

    /// The builds of the registry and of each project that is there, and the other projects.
    pub(super) fn used_builds(&self) -> Result<(Names, Vec<Missing>)> {
        let (mut used, mut missing) = (Names::new(), Vec::new());
        used.extend(self.read_registry()?.builds().map(|package| package.build_name(None)));
        for note in children(&self.path("projects"))? {
            if note.file_name().is_some_and(|name| name.as_bytes().starts_with(b".")) {
                continue;
            }
            let project = PathBuf::from(OsString::from_vec(fs::read(&note).doing("read", &note)?));
            // No lock can be at such a path, whereas one that cannot be read may only be out of reach.
            let is_no_place = project.is_file()
                || project.is_relative()
                || project.as_os_str().as_bytes().contains(&0);
            let unknown = "nothing was deleted, since a project's builds cannot be told";
            let read = (!is_no_place).then(|| Lock::read(&project.join(lock::FILE_NAME)));
            match read.transpose().map_err(|error| error.context(unknown))?.flatten() {
                Some(lock) => {
                    used.extend(lock.builds().map(|package| package.build_name(Some(&project))));
                    // On a full disk, the list stays as it was.
                    let _ = self.remember_project(&project, Some(&lock));
                }
                None => missing.push(Missing { project, note }),
            }
        }
        Ok((used, missing))
    }

    /// The builds that only `missing` projects keep. One that keeps none is forgotten.
    pub(super) fn spare_for(
        &self,
        missing: Vec<Missing>,
        used: &Names,
        forget: bool,
        progress: &Progress,
    ) -> Result<Names> {
        let (mut unused, mut spared) = (Names::new(), Names::new());
        for target in children(&self.path("builds"))? {
            let builds = children(&target)?;
            let names = builds.iter().filter_map(|build| Some(build.file_name()?.to_str()?.into()));
            unused.extend(names.filter(|name: &String| !used.contains(name) && !forget));
        }
        for Missing { project, note } in missing {
            let (list, mut kept) = (self.retained_of(&note), unused.clone());
            match optional(fs::read_to_string(&list)).doing("read", &list)? {
                Some(names) => kept.retain(|name| names.lines().any(|line| line == name)),
                // The first release kept no list, so any that is unused by now may be the one.
                None => {
                    drop(write_if_other(&list, Vec::from_iter(kept.clone()).join("\n").as_bytes()))
                }
            }
            if kept.is_empty() {
                fs::remove_file(&note).doing("remove", &note)?;
                optional(fs::remove_file(&list)).doing("remove", &list)?;
                continue;
            }
            progress.warn(format!(
                "spared {} that the missing project {} may have no other copy of; if it has moved, \
                 run `envpull sync` there, and if it is gone, `envpull gc --forget`",
                counted(kept.len(), "build"),
                project.display()
            ));
            spared.extend(kept);
        }
        Ok(spared)
    }
}

fn write_if_other(path: &Path, bytes: &[u8]) -> Result<()> {
    if fs::read(path).is_ok_and(|old| old == bytes) {
        Ok(())
    } else {
        write_atomically(path, bytes)
    }
}
