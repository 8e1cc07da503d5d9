//! Saves the files that a child wrote in its scratch folder, then removes that folder.
//!
//! The keeper does this, and the host does where the keeper was killed. Both compile this file.

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use super::contract::TEMPORARY;

/// Caches and settings that libraries write for themselves, and make again. MuJoCo's log repeats
/// what it has printed.
const DISPOSABLE: [&str; 9] = [
    "home/.cache",
    "home/.config/pulse",
    "home/.fontconfig",
    "home/.keras/keras.json",
    "home/.nv",
    "tmp/envpull-package",
    "work/MUJOCO_LOG.TXT",
    "work/_vizdoom",
    "work/_vizdoom.ini",
];

/// Removes `scratch`, and tells where its files went if it had any and `keep_in` is given.
pub(crate) fn clear(scratch: &Path, keep_in: Option<&Path>) -> Option<PathBuf> {
    let Some(keep_in) = keep_in else {
        if fs::remove_dir_all(scratch).is_err() {
            files_in(scratch);
            let _ = fs::remove_dir_all(scratch);
        }
        return None;
    };
    let mut worth_keeping = files_in(scratch).into_iter().filter(|(name, size)| {
        let is_lock = *size == 0 && name.starts_with(TEMPORARY);
        !is_lock && !DISPOSABLE.iter().any(|cache| name.starts_with(cache))
    });
    let beside = scratch.with_extension("kept");
    let moved = |(name, _): (PathBuf, u64)| move_file(&scratch.join(&name), &keep_in.join(&name));
    // A store that is full or read-only must not cost the files.
    let _ = match worth_keeping.try_for_each(moved) {
        Ok(()) => fs::remove_dir_all(scratch),
        Err(_) => fs::rename(scratch, &beside),
    };
    [beside, keep_in.to_owned()].into_iter().find(|folder| folder.exists())
}

/// What to tell the user about the files that were kept in `folder`.
pub(crate) fn notice(folder: &Path) -> String {
    let files = files_in(folder);
    let first = files.iter().filter_map(|(name, _)| name.file_name()).min().unwrap_or_default();
    let more = if files.len() > 1 { " and more" } else { "" };
    format!(
        "an environment wrote {first:?}{more} in its sandbox, which is kept in {}; to choose the \
         place, pass it a path, or run `envpull sandbox allow SOURCE --write FOLDER`",
        folder.display()
    )
}

/// The names and sizes of the plain files under `root`. Opens up the folders on the way, since
/// some tools leave them read-only.
fn files_in(root: &Path) -> Vec<(PathBuf, u64)> {
    let (mut files, mut waiting) = (Vec::new(), vec![PathBuf::new()]);
    while let Some(name) = waiting.pop() {
        let path = root.join(&name);
        let Ok(about) = path.symlink_metadata() else { continue };
        if about.is_dir() {
            let _ = fs::set_permissions(&path, PermissionsExt::from_mode(0o700));
            let entries = path.read_dir().into_iter().flatten().flatten();
            waiting.extend(entries.map(|entry| name.join(entry.file_name())));
        } else if about.is_file() {
            files.push((name, about.len()));
        }
    }
    files
}

fn move_file(from: &Path, to: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(to.parent().unwrap_or(to))?;
    fs::rename(from, to).or_else(|_| fs::copy(from, to).map(drop))
}
