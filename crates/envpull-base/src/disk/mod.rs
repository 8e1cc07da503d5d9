//! Writes that survive a kill, and folders as git sees them.

pub mod unignored;

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use crate::Result;
use crate::error::IoContext;

/// Of a file that is being written.
const PREFIX: &str = ".envpull-";
const SUFFIX: &str = ".tmp";

/// Replaces `path` so that a reader, even after a power cut, finds the old bytes or the new.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    write_by_way_of(folder_of(path), path, bytes).doing("write", path)
}

/// The same for a user's file. It is prepared in `aside`, so that a kill leaves nothing beside it,
/// unless it could not be moved from there or would miss what its folder hands down.
pub fn write_from_aside(aside: &Path, path: &Path, bytes: &[u8]) -> Result<()> {
    if !hands_down_access(folder_of(path)) && write_by_way_of(aside, path, bytes).is_ok() {
        return Ok(());
    }
    write_atomically(path, bytes)
}

fn write_by_way_of(aside: &Path, path: &Path, bytes: &[u8]) -> io::Result<()> {
    fs::create_dir_all(aside)?;
    let mut builder = tempfile::Builder::new();
    builder.prefix(PREFIX).suffix(SUFFIX);
    let mut file = builder.permissions(PermissionsExt::from_mode(0o666)).tempfile_in(aside)?;
    // This tells `sweep` that its writer lives.
    let _ = file.as_file().try_lock();
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    File::open(folder_of(path))?.sync_all()
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| folder != &Path::new("")).unwrap_or(Path::new("."))
}

/// Whether new files in `folder` get its group, or an access list.
fn hands_down_access(folder: &Path) -> bool {
    folder.metadata().is_ok_and(|found| found.mode() & 0o2000 != 0)
        || rustix::fs::getxattr(folder, "system.posix_acl_default", &mut [0u8; 0]).is_ok()
}

/// Deletes what killed writes have left in `folder`, as far as it may.
pub fn sweep(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let (name, path) = (entry.file_name(), entry.path());
        if name.to_str().is_some_and(is_unfinished)
            && entry.file_type().is_ok_and(|kind| kind.is_file())
            && File::open(&path).is_ok_and(|file| file.try_lock_shared().is_ok())
        {
            let _ = fs::remove_file(path);
        }
    }
}

fn is_unfinished(name: &str) -> bool {
    // The first release wrote six random letters and no suffix. A word is more likely the user's.
    let is_random = |rest: &str| rest.len() == 6 && !rest.bytes().all(|it| it.is_ascii_lowercase());
    name.strip_prefix(PREFIX).is_some_and(|rest| rest.ends_with(SUFFIX) || is_random(rest))
}

/// Whether a tool has marked `folder` as its own, as cargo and Python's `venv` do.
pub(crate) fn is_generated(folder: &Path) -> bool {
    ["CACHEDIR.TAG", "pyvenv.cfg"].iter().any(|mark| folder.join(mark).exists())
}
