//! Keeps the paths of a ruleset open where the file system would otherwise forget them.
//!
//! A Landlock rule belongs to an inode. 9p, which WSL uses for `/mnt/c`, makes a new inode at each
//! look-up unless the path is open somewhere, so the rule would never match.

use std::ffi::CString;
use std::fs::File;
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError, Weak};

const MAGIC_OF_9P: i128 = 0x0102_1997;

/// A file's device and inode number.
type Id = (u64, u64);

/// What must stay open for a rule on `path` to hold, if anything.
pub(crate) fn hold(path: &Path) -> Option<Arc<File>> {
    // The workers of a vector have the same rules, and share one descriptor for each.
    static OPEN: Mutex<Vec<(Id, Weak<File>)>> = Mutex::new(Vec::new());
    if !is_on_9p(path) {
        return None;
    }
    let file = Arc::new(File::options().read(true).custom_flags(libc::O_PATH).open(path).ok()?);
    let id = file.metadata().ok().map(|found| (found.dev(), found.ino()))?;
    let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
    open.retain(|(_, file)| file.strong_count() > 0);
    let known = open.iter().filter(|pair| pair.0 == id).find_map(|pair| pair.1.upgrade());
    known.or_else(|| {
        open.push((id, Arc::downgrade(&file)));
        Some(file)
    })
}

fn is_on_9p(path: &Path) -> bool {
    let Ok(path) = CString::new(path.as_os_str().as_bytes()) else { return false };
    let mut system = MaybeUninit::<libc::statfs>::uninit();
    // SAFETY: the path ends in a zero, and `system` is read only if the call has filled it.
    unsafe {
        libc::statfs(path.as_ptr(), system.as_mut_ptr()) == 0
            && i128::from(system.assume_init().f_type) == MAGIC_OF_9P
    }
}
