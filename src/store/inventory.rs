//! The list of a build's files, by which damage is found and named.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use super::{damaged, optional};
use crate::Result;
use crate::error::IoContext;

const FILE_NAME: &str = "files.json";
/// How many bytes a check reads where reading more would be felt.
const QUICK_BYTES: u64 = 16 << 20;
/// Above this many files, one flush of the whole disk is quicker than one for each.
const FEW_FILES: usize = 64;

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

/// Path, size, time of last change, and SHA-256.
#[derive(Serialize, Deserialize)]
struct Item(String, u64, (i64, i64), String);

/// Lists the files in `folder`, and makes them all last through a power cut.
pub(super) fn seal(folder: &Path) -> Result<()> {
    let (mut items, mut unsynced) = (Vec::new(), vec![folder.join(FILE_NAME)]);
    // Files before folders, so that a quick check spends its budget on the record and the library.
    let walk = WalkDir::new(folder).sort_by_key(|entry| entry.file_type().is_dir());
    // Python rewrites its caches whenever their sources' times change.
    for entry in walk.into_iter().filter_entry(|entry| entry.file_name() != "__pycache__") {
        let entry = entry.map_err(io::Error::from).doing("list", folder)?;
        let path = entry.path();
        let name = path.strip_prefix(folder).ok().and_then(Path::to_str);
        if let Some(name) = name.filter(|_| entry.file_type().is_file()) {
            let found = path.metadata().doing("read", path)?;
            items.push(Item(name.into(), found.len(), changed(&found), hash_file(path)?));
        }
        if !entry.path_is_symlink() {
            unsynced.push(entry.into_path());
        }
    }
    let list = serde_json::to_vec(&items).expect("the list is plain data");
    fs::write(&unsynced[0], list).doing("write", &unsynced[0])?;
    #[cfg(target_os = "linux")]
    if unsynced.len() > FEW_FILES {
        let flush = File::open(folder).and_then(|folder| Ok(rustix::fs::syncfs(folder)?));
        return flush.doing("write", folder);
    }
    let flush =
        |path: &Path| File::open(path).and_then(|file| file.sync_all()).doing("write", path);
    unsynced.iter().try_for_each(|path| flush(path))
}

/// Fails with the first file that is not as [`seal`] found it.
pub(super) fn verify(folder: &Path, depth: Depth) -> Result<()> {
    let items: Vec<Item> = super::build::read_json(&folder.join(FILE_NAME))?;
    let is_small = items.iter().fold(0, |sum, item| item.1.saturating_add(sum)) <= QUICK_BYTES;
    let hash_all = depth == Depth::Full || (depth == Depth::Changed && is_small);
    let mut budget = if depth == Depth::Quick { QUICK_BYTES } else { u64::MAX };
    for Item(name, size, time, hash) in items {
        let path = folder.join(name);
        let found = optional(path.metadata()).doing("read", &path)?;
        let found = found.ok_or_else(|| damaged(&path, "is missing"))?;
        if found.len() != size {
            return Err(damaged(
                &path,
                format!("is damaged: it has {} bytes of {size}", found.len()),
            ));
        }
        if (hash_all || changed(&found) != time) && size <= budget {
            budget -= size;
            if hash_file(&path)? != hash {
                return Err(damaged(&path, "is damaged: its content has changed"));
            }
        }
    }
    Ok(())
}

pub(super) fn changed(file: &Metadata) -> (i64, i64) {
    (file.mtime(), file.mtime_nsec())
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
