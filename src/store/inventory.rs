//! The list of a build's files, by which damage is found and named.
//!
//! A Python build has thousands, and each `make` and repeated `pull` looks at them all. So they are
//! grouped by folder, which spares the kernel a walk down the whole path for each.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{iter, thread};

use rustix::fs::{AtFlags, statat};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use super::{damaged, optional};
use crate::Result;
use crate::error::IoContext;

const FILE_NAME: &str = "files.json";
/// How many bytes a check reads where reading more would be felt.
const QUICK_BYTES: u64 = 16 << 20;
/// How much of each hash is kept. It guards against accidents, not against whoever can write here.
const HASH_DIGITS: usize = 16;

const FOLDERS_PER_THREAD: usize = 100;

/// How hard to look for damage. Every file's presence and size are always checked.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Depth {
    /// Hashes the files whose time has changed, up to a budget. A copied store has new times.
    Quick,
    /// Hashes every file whose time has changed, and the whole of a small build.
    Changed,
    /// Hashes every file.
    Full,
}

/// Name, size, time of last change in nanoseconds, and the start of its SHA-256.
#[derive(Serialize, Deserialize)]
struct Item<'a>(#[serde(borrow)] Cow<'a, str>, u64, i64, #[serde(borrow)] Cow<'a, str>);

/// By folder. The build's own sorts first, so a budget goes to the record and the library.
type Inventory<'a> = BTreeMap<String, Vec<Item<'a>>>;

/// Lists the files in `root`, and makes them all last through a power cut.
pub(super) fn seal(root: &Path) -> Result<()> {
    let (mut inventory, mut unsynced) = (Inventory::new(), vec![root.join(FILE_NAME)]);
    // Python rewrites its caches whenever their sources' times change.
    for entry in WalkDir::new(root).into_iter().filter_entry(|it| it.file_name() != "__pycache__") {
        let entry = entry.map_err(io::Error::from).doing("list", root)?;
        let path = entry.path();
        let relative = path.strip_prefix(root).ok().and_then(Path::to_str);
        if let Some(relative) = relative.filter(|_| entry.file_type().is_file()) {
            let (folder, name) = relative.rsplit_once('/').unwrap_or(("", relative));
            let (found, hash) = (path.metadata().doing("read", path)?, hash_file(path)?);
            let (name, hash) = (name.to_owned().into(), hash[..HASH_DIGITS].to_owned().into());
            let item = Item(name, found.len(), changed(&found), hash);
            inventory.entry(folder.into()).or_default().push(item);
        }
        if !entry.path_is_symlink() {
            unsynced.push(entry.into_path());
        }
    }
    let list = serde_json::to_vec(&inventory).expect("the list is plain data");
    fs::write(&unsynced[0], list).doing("write", &unsynced[0])?;
    // For many files, one flush of the whole disk is quicker than one for each.
    #[cfg(target_os = "linux")]
    if unsynced.len() > 64 {
        let flush = File::open(root).and_then(|root| Ok(rustix::fs::syncfs(root)?));
        return flush.doing("write", root);
    }
    let flush = |path: &Path| File::open(path).and_then(|it| it.sync_all()).doing("write", path);
    unsynced.iter().try_for_each(|path| flush(path))
}

/// Fails with the first file that is not as [`seal`] found it.
pub(super) fn verify(root: &Path, depth: Depth) -> Result<()> {
    let list = root.join(FILE_NAME);
    let text = read_text(&list)?;
    let inventory: Inventory = parse_json(&text, &list)?;
    let total = inventory.values().flatten().fold(0, |sum, item| item.1.saturating_add(sum));
    let hash_all = depth == Depth::Full || (depth == Depth::Changed && total <= QUICK_BYTES);
    if !hash_all && is_untouched(root, &inventory) {
        return Ok(());
    }
    let mut budget = if depth == Depth::Quick { QUICK_BYTES } else { u64::MAX };
    for (folder, items) in inventory {
        let folder = root.join(folder);
        let opened = present(File::open(&folder), || folder.clone())?;
        for Item(name, size, time, hash) in items {
            let path = || folder.join(&*name);
            let found = statat(&opened, &*name, AtFlags::empty()).map_err(io::Error::from);
            let found = present(found, path)?;
            if found.st_size as u64 != size {
                let how = format!("is damaged: it has {} bytes of {size}", found.st_size);
                return Err(damaged(&path(), how));
            }
            let is_touched = nanoseconds(found.st_mtime, found.st_mtime_nsec as _) != time;
            if (hash_all || is_touched) && size <= budget {
                budget -= size;
                if !hash_file(&path())?.starts_with(&*hash) {
                    return Err(damaged(&path(), "is damaged: its content has changed"));
                }
            }
        }
    }
    Ok(())
}

/// Whether every file has its size and time. A Python build has thousands, so threads share them.
fn is_untouched(root: &Path, inventory: &Inventory) -> bool {
    let (folders, next) = (Vec::from_iter(inventory), AtomicUsize::new(0));
    let is_same = |&(folder, items): &(&String, &Vec<Item>)| {
        let Ok(opened) = File::open(root.join(folder)) else { return false };
        items.iter().all(|Item(name, size, time, _)| {
            statat(&opened, &**name, AtFlags::empty()).is_ok_and(|found| {
                let changed = nanoseconds(found.st_mtime, found.st_mtime_nsec as _);
                (found.st_size as u64, changed) == (*size, *time)
            })
        })
    };
    let look = || iter::from_fn(|| folders.get(next.fetch_add(1, Ordering::Relaxed))).all(is_same);
    thread::scope(|scope| {
        let helpers = (folders.len() / FOLDERS_PER_THREAD).min(3);
        let spawn = |_| thread::Builder::new().spawn_scoped(scope, look).ok();
        let helpers: Vec<_> = (0..helpers).filter_map(spawn).collect();
        look() && helpers.into_iter().all(|helper| helper.join().unwrap_or(false))
    })
}

fn present<T>(found: io::Result<T>, path: impl Fn() -> std::path::PathBuf) -> Result<T> {
    match optional(found) {
        Ok(Some(found)) => Ok(found),
        Ok(None) => Err(damaged(&path(), "is missing")),
        Err(cause) => Err(cause).doing("read", &path()),
    }
}

/// A file that a build must have.
pub(super) fn read_text(path: &Path) -> Result<String> {
    let bytes = present(fs::read(path), || path.into())?;
    String::from_utf8(bytes).map_err(|_| damaged(path, "is damaged: it is not text"))
}

pub(super) fn parse_json<'a, T: Deserialize<'a>>(text: &'a str, path: &Path) -> Result<T> {
    serde_json::from_str(text).map_err(|cause| damaged(path, format!("is damaged: {cause}")))
}

pub(super) fn changed(file: &Metadata) -> i64 {
    nanoseconds(file.mtime(), file.mtime_nsec())
}

fn nanoseconds(seconds: i64, part: i64) -> i64 {
    seconds.wrapping_mul(1_000_000_000).wrapping_add(part)
}

/// The SHA-256 of a file, in hexadecimal.
pub(crate) fn hash_file(path: &Path) -> Result<String> {
    let mut file = File::open(path).doing("read", path)?;
    let (mut hash, mut buffer) = (Sha256::new(), [0; 1 << 15]);
    loop {
        match file.read(&mut buffer).doing("read", path)? {
            0 => return Ok(hex::encode(hash.finalize())),
            count => hash.update(&buffer[..count]),
        }
    }
}
