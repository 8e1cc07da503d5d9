//! One build: a folder that appears whole, by a rename, and is named by what went into it.

use std::collections::{BTreeMap, BTreeSet};
use std::env::consts::{ARCH, OS};
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use envpull_base::Result;
use envpull_base::error::{IoContext, optional};
use envpull_package::definition::Definition;
use envpull_package::id::EnvId;
use envpull_package::lock::{self, Pins};
use envpull_package::python;
use envpull_package::spec::Kind;
use rustix::fs::{CWD, RenameFlags, renameat_with};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::inventory::{self, Depth};
use super::{Store, damaged, locks, write_atomically};

const RECORD: &str = "build.json";
/// An empty file on which every user of the build holds a shared lock.
pub(super) const LEASE: &str = "lease";

/// What a build says about itself.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Record {
    #[serde(with = "lock::kind")]
    pub kind: Kind,
    /// The package's own version, as its manifest or its distribution gives it.
    pub version: Option<String>,
    /// The hash of the files that were built.
    pub content: String,
    /// In the order of their ids.
    pub envs: Vec<Definition>,
    /// The library's file name, which holds its hash: a loader never opens one path twice.
    pub library: Option<String>,
    pub has_assets: bool,
    pub python: Option<python::PythonRecord>,
    pub pins: Pins,
    pub probed: bool,
    /// The ids that the probe did not see play, under their final names.
    pub unplayed: Vec<python::Unplayed>,
    /// For an editable library: when each file of the working copy had last changed.
    pub watched: BTreeMap<PathBuf, i64>,
    /// For an editable package: the state of its whole working copy.
    pub stamp: Option<String>,
}

impl Record {
    pub fn definition(&self, id: &EnvId) -> Option<&Definition> {
        let order = |env: &Definition| env.id.parse::<EnvId>().ok().as_ref().cmp(&Some(id));
        self.envs.binary_search_by(order).ok().map(|at| &self.envs[at])
    }

    pub fn watch(&mut self, files: impl IntoIterator<Item = PathBuf>) {
        let stamp = |path: PathBuf| Some((inventory::changed(&path.metadata().ok()?), path));
        self.watched =
            files.into_iter().filter_map(stamp).map(|(time, path)| (path, time)).collect();
    }

    /// A file of the working copy that has changed since it was built.
    pub fn edited_file(&self) -> Option<&Path> {
        let now = |path: &Path| path.metadata().ok().as_ref().map(inventory::changed);
        let edited = self.watched.iter().find(|(path, then)| now(path) != Some(**then));
        edited.map(|(path, _)| path.as_path())
    }
}

/// An open build, which `gc` spares while it lives.
#[derive(Clone, Debug)]
pub struct Build {
    pub folder: PathBuf,
    pub record: Record,
    pub lease: Option<Arc<File>>,
}

impl Build {
    /// The folder within a build that holds the package's assets.
    pub const ASSETS: &str = "assets";

    pub fn verify(&self, depth: Depth) -> Result<()> {
        inventory::verify(&self.folder, depth)
    }

    /// Whether [`mark`](Self::mark) was called with `name` on this very build.
    pub fn is_marked(&self, name: &str) -> bool {
        self.folder.join("marks").join(name).exists()
    }

    pub fn mark(&self, name: &str) -> Result<()> {
        write_atomically(&self.folder.join("marks").join(name), b"")
    }
}

impl Store {
    /// Machines of several kinds can share a store.
    fn build_folder(&self, name: &str) -> PathBuf {
        self.path("builds").join(format!("{ARCH}-{OS}")).join(name)
    }

    pub fn has(&self, name: &str) -> bool {
        self.build_folder(name).exists()
    }

    /// Notes which build the inputs called `draft` came to, since its name also covers its pins.
    pub fn note_draft(&self, draft: &str, name: &str) -> Result<()> {
        write_atomically(&self.cache("drafts").join(draft), name.as_bytes())
    }

    pub fn built_from(&self, draft: &str) -> Option<String> {
        let name = fs::read_to_string(self.cache("drafts").join(draft)).ok();
        name.filter(|name| name.len() == draft.len())
    }

    /// Opens a build, if the store has it. This needs no write access.
    pub fn build(&self, name: &str) -> Result<Option<Build>> {
        let folder = self.build_folder(name);
        // The lease comes first: gc moves a build away only while it holds the lease alone.
        let lease = File::open(folder.join(LEASE)).ok().filter(|file| {
            let locked = file.lock_shared();
            if locked.as_ref().is_err_and(locks::is_unsupported) {
                // One who may only read the store can leave no trace in it.
                let _ = locks::note_use(&self.users_of(&folder));
            }
            locked.is_ok()
        });
        if lease.is_none() && optional(folder.metadata()).doing("read", &folder)?.is_none() {
            return Ok(None);
        }
        let path = folder.join(RECORD);
        let record = inventory::parse_json(&inventory::read_text(&path)?, &path)?;
        Ok(Some(Build { folder, record, lease: lease.map(Arc::new) }))
    }

    /// Whether a running program uses the build in `folder`. If not, none can begin to use it
    /// while `lease` is open, where the file system has locks.
    pub(super) fn is_in_use(&self, folder: &Path, lease: &File) -> bool {
        match lease.try_lock() {
            Err(TryLockError::Error(cause)) if locks::is_unsupported(&cause) => {
                locks::is_used(&self.users_of(folder)).unwrap_or(true)
            }
            locked => locked.is_err(),
        }
    }

    /// Where the users of a build leave claims, on a file system without locks.
    pub(super) fn users_of(&self, build: &Path) -> PathBuf {
        self.path("locks").join(build.file_name().unwrap_or_default()).with_extension("users")
    }

    /// Publishes `staged` as the build `name`, in place of any that has the name.
    pub fn commit(&self, staged: TempDir, record: Record, name: &str) -> Result<Build> {
        let (from, to) = (staged.path(), self.build_folder(name));
        let json = serde_json::to_vec(&record).expect("a record is plain data");
        fs::write(from.join(RECORD), json).doing("write", &from.join(RECORD))?;
        // Programs that use the build that is replaced go on holding a lease on its successor.
        if fs::hard_link(to.join(LEASE), from.join(LEASE)).is_err() {
            fs::write(from.join(LEASE), "").doing("write", &from.join(LEASE))?;
        }
        inventory::seal(from)?;

        let parent = to.parent().expect("a build is inside the store");
        fs::create_dir_all(parent).doing("create", parent)?;
        // A worker's sandbox admits it to the very folder that it started in, whatever its name.
        let is_in_use =
            || File::open(to.join(LEASE)).is_ok_and(|lease| self.is_in_use(&to, &lease));
        let is_refilled =
            record.python.is_some() && is_in_use() && refill(&to, from).doing("replace", &to)?;
        // An exchange leaves no moment without a build, but network file systems have none.
        if !is_refilled && !exchange(from, &to) {
            self.discard(&to)?;
            fs::rename(from, &to).doing("create", &to)?;
        }
        File::open(parent).and_then(|parent| parent.sync_all()).doing("write", parent)?;
        self.build(name)?.ok_or_else(|| damaged(&to, "is missing"))
    }

    /// Deletes a folder so that a kill leaves either all of it in place or none.
    pub fn discard(&self, folder: &Path) -> Result<()> {
        if folder.exists() {
            let bin = self.scratch()?;
            fs::rename(folder, bin.path().join("old")).doing("remove", folder)?;
        }
        Ok(())
    }
}

/// Whether the two could be exchanged.
fn exchange(one: &Path, other: &Path) -> bool {
    renameat_with(CWD, one, CWD, other, RenameFlags::EXCHANGE).is_ok()
}

/// Gives `old` what `new` holds, unless the file system cannot exchange. A kill among these few
/// renames leaves a build that is named as damaged, and that the next pull mends.
fn refill(old: &Path, new: &Path) -> io::Result<bool> {
    let folder = File::open(old)?;
    // Two at once would mix their files. A file system that cannot lock a folder cannot exchange.
    if folder.lock().is_err() || !exchange(&new.join(RECORD), &old.join(RECORD)) {
        return Ok(false);
    }
    let entries = fs::read_dir(new)?.chain(fs::read_dir(old)?);
    let names = entries.map(|entry| Ok(entry?.file_name())).collect::<io::Result<BTreeSet<_>>>()?;
    for name in names.into_iter().filter(|name| name != RECORD && name != LEASE) {
        let (new, old) = (new.join(&name), old.join(&name));
        match (new.exists(), old.exists()) {
            (true, true) if exchange(&new, &old) => {}
            (true, _) => fs::rename(new, old)?,
            (false, _) => fs::rename(old, new)?,
        }
    }
    folder.sync_all().map(|()| true)
}
