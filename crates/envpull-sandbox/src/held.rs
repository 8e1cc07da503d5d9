//! Keeps the paths of a ruleset open where the file system would otherwise forget them.
//!
//! A Landlock rule belongs to an inode. 9p, which WSL uses for `/mnt/c`, makes a new inode at each
//! look-up unless the path is open somewhere, so the rule would never match.

use std::fs::{self, File};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError, Weak};

/// A file's device and inode number.
type Id = (u64, u64);

/// What must stay open for rules on `paths` to hold.
pub(crate) fn hold<'a>(paths: impl Iterator<Item = &'a PathBuf>) -> Vec<Arc<File>> {
    // The workers of a vector have the same rules, and share one descriptor for each.
    static OPEN: Mutex<Vec<(Id, Weak<File>)>> = Mutex::new(Vec::new());
    let devices = devices_of_9p();
    if devices.is_empty() {
        return Vec::new();
    }
    let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
    open.retain(|(_, file)| file.strong_count() > 0);
    let held = paths.filter_map(|path| {
        let file = Arc::new(File::options().read(true).custom_flags(libc::O_PATH).open(path).ok()?);
        let found = file.metadata().ok().filter(|found| devices.contains(&found.dev()))?;
        let id = (found.dev(), found.ino());
        let known = open.iter().filter(|pair| pair.0 == id).find_map(|pair| pair.1.upgrade());
        known.or_else(|| {
            open.push((id, Arc::downgrade(&file)));
            Some(file)
        })
    });
    held.collect()
}

/// `statfs` cannot tell, since it gives the type of the server's own file system.
fn devices_of_9p() -> Vec<u64> {
    let mounts = fs::read("/proc/self/mountinfo").unwrap_or_default();
    let device = |mount: &str| {
        let (major, minor) = mount.split(' ').nth(2)?.split_once(':')?;
        Some(rustix::fs::makedev(major.parse().ok()?, minor.parse().ok()?))
    };
    let mounts = String::from_utf8_lossy(&mounts);
    mounts.lines().filter(|mount| mount.contains(" - 9p ")).filter_map(device).collect()
}
