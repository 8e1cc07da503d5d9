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
use std::sync::Mutex;
use std::thread;

use envpull_base::Result;
use envpull_base::error::{IoContext, optional};
use rustix::fs::{AtFlags, statat};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use super::damaged;

const FILE_NAME: &str = "files.json";
/// How many bytes a check reads where reading more would be felt.
const QUICK_BYTES: u64 = 16 << 20;
/// How much of each hash is kept. It guards against accidents, not against whoever can write here.
const HASH_DIGITS: usize = 16;

const FOLDERS_PER_THREAD: usize = 100;
const MAX_HELPERS: usize = 3;

/// How hard to look for damage. Every file's presence and size are always checked.
#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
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

/// The files of one folder that are worth hashing, unless one is plainly damaged.
type Suspects<'a> = Result<Vec<&'a Item<'a>>>;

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
    // On macOS `sync_all` empties the drive's whole cache, which is slow and serves for every file
    // that a plain `fsync` has handed to the drive.
    for path in &unsynced {
        File::open(path).and_then(|file| Ok(rustix::fs::fsync(file)?)).doing("write", path)?;
    }
    File::open(root).and_then(|root| root.sync_all()).doing("write", root)
}

/// Fails with the first file that is not as [`seal`] found it.
pub(super) fn verify(root: &Path, depth: Depth) -> Result<()> {
    let list = root.join(FILE_NAME);
    let text = read_text(&list)?;
    let inventory: Inventory = parse_json(&text, &list)?;
    let total = inventory.values().flatten().fold(0, |sum, item| item.1.saturating_add(sum));
    let hash_all = depth == Depth::Full || (depth == Depth::Changed && total <= QUICK_BYTES);
    let mut budget = if depth == Depth::Quick { QUICK_BYTES } else { u64::MAX };
    for (folder, suspects) in inventory.keys().zip(look_at_all(root, &inventory, hash_all)) {
        for Item(name, size, _, hash) in suspects? {
            let Some(left) = budget.checked_sub(*size) else { continue };
            budget = left;
            let path = root.join(folder).join(&**name);
            if !hash_file(&path)?.starts_with(&**hash) {
                return Err(damaged(&path, "is damaged: its content has changed"));
            }
        }
    }
    Ok(())
}

/// What [`look_at`] finds in each folder. A Python build has hundreds, so threads share them.
fn look_at_all<'a>(root: &Path, inventory: &'a Inventory, hash_all: bool) -> Vec<Suspects<'a>> {
    let mut found: Vec<_> = inventory.keys().map(|_| Ok(Vec::new())).collect();
    let waiting = Mutex::new(inventory.iter().zip(&mut found));
    let next = || waiting.lock().ok()?.next();
    let work = || {
        while let Some(((folder, items), suspects)) = next() {
            *suspects = look_at(&root.join(folder), items, hash_all);
        }
    };
    thread::scope(|scope| {
        // The caller's thread does the share of any that cannot be started.
        for _ in 0..(inventory.len() / FOLDERS_PER_THREAD).min(MAX_HELPERS) {
            let _ = thread::Builder::new().spawn_scoped(scope, work);
        }
        work();
    });
    found
}

/// Checks that each file is there with its size, and gives those whose times have changed, or all.
fn look_at<'a>(folder: &Path, items: &'a [Item], all: bool) -> Suspects<'a> {
    let (opened, mut suspects) = (present(File::open(folder), || folder.into())?, Vec::new());
    for item @ Item(name, size, time, _) in items {
        let path = || folder.join(&**name);
        let found = statat(&opened, &**name, AtFlags::empty()).map_err(io::Error::from);
        let found = present(found, path)?;
        if found.st_size as u64 != *size {
            let how = format!("is damaged: it has {} bytes, not {size}", found.st_size);
            return Err(damaged(&path(), how));
        }
        if all || nanoseconds(found.st_mtime, found.st_mtime_nsec as _) != *time {
            suspects.push(item);
        }
    }
    Ok(suspects)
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
pub fn hash_file(path: &Path) -> Result<String> {
    let mut file = File::open(path).doing("read", path)?;
    let (mut hash, mut buffer) = (Sha256::new(), [0; 1 << 15]);
    loop {
        match file.read(&mut buffer).doing("read", path)? {
            0 => return Ok(hex::encode(hash.finalize())),
            count => hash.update(&buffer[..count]),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn damage_is_named_in_any_folder_of_a_build_that_threads_share() {
        let root = tempfile::tempdir().unwrap();
        let file = |number: usize| root.path().join(format!("{number:03}/file"));
        for number in 0..3 * FOLDERS_PER_THREAD {
            fs::create_dir(file(number).parent().unwrap()).unwrap();
            fs::write(file(number), "sound").unwrap();
        }
        seal(root.path()).unwrap();
        let rewrite = |number, text| {
            fs::write(file(number), text).unwrap();
            File::open(file(number)).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
        };
        rewrite(0, "sound");
        verify(root.path(), Depth::Quick).unwrap();
        // Each comes before the last, and so is the one to be named.
        for (number, text, how) in [(299, "short", "has changed"), (150, "cut", "3 bytes, not 5")] {
            rewrite(number, text);
            let error = verify(root.path(), Depth::Quick).unwrap_err();
            assert!(error.message().starts_with(file(number).to_str().unwrap()), "{error}");
            assert!(error.message().ends_with(how), "{error}");
        }
    }
}
