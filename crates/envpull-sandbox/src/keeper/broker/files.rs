//! Opens, creates, moves and removes the files that the child may use, but that no rule can name.
//!
//! Landlock's rules hold for all beneath something that exists. They cannot name a file that is yet
//! to be written, a folder less one part, or those files in `/dev/shm` that the child made.

use std::collections::BTreeSet;
use std::ffi::{CString, OsString, c_char, c_int, c_long, c_uint};
use std::os::fd::{FromRawFd, OwnedFd};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{DirBuilderExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{fs, io};

use super::call::{AT_FDCWD, Call, Ruling};
use super::pinned::Pinned;
use crate::calls::*;
use crate::contract::SHARED_MEMORY;
use crate::orders::Orders;
use crate::system::linux::{checked, syscall};

const AT_REMOVEDIR: u64 = 0x200;
const RENAME_NOREPLACE: u64 = 1;
const PERMISSIONS: u64 = 0o777;

unsafe extern "C" {
    fn open(path: *const c_char, flags: c_int, ...) -> c_int;
}

/// What the child has made under names that were free, and so is its own.
static CREATED: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

fn created() -> MutexGuard<'static, BTreeSet<PathBuf>> {
    CREATED.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn remove_shared_memory() {
    for path in created().iter().filter(|path| path.parent() == Some(SHARED_MEMORY.as_ref())) {
        let _ = fs::remove_file(path);
    }
}

/// `None` leaves the call to Landlock.
pub fn answer(call: &Call, orders: &Orders) -> Option<io::Result<Ruling>> {
    let at = |folder, address| FolderEntry::at(&call.path(folder, address)?, orders);
    let here = |address| at(AT_FDCWD, address);
    let [a, b, c, d, e, _] = call.arguments();
    let done = match call.number() {
        OPEN => return open_for(call, call.path(AT_FDCWD, a)?, b as u32, c, orders),
        OPENAT => return open_for(call, call.path(a, b)?, c as u32, d, orders),
        CREAT => {
            let flags = O_CREAT | O_WRONLY | O_TRUNC;
            return open_for(call, call.path(AT_FDCWD, a)?, flags, b, orders);
        }
        MKDIR => make_folder(here(a)?, b),
        MKDIRAT => make_folder(at(a, b)?, c),
        UNLINK => remove(here(a)?, false),
        RMDIR => remove(here(a)?, true),
        UNLINKAT => remove(at(a, b)?, c & AT_REMOVEDIR != 0),
        RENAME => rename(here(a)?, here(b)?, 0),
        RENAMEAT => rename(at(a, b)?, at(c, d)?, 0),
        RENAMEAT2 if e <= RENAME_NOREPLACE => rename(at(a, b)?, at(c, d)?, e),
        LINK => link(here(a)?, here(b)?),
        LINKAT if e as u32 == 0 => link(at(a, b)?, at(c, d)?),
        _ => None,
    };
    Some(done?.map(|()| Ruling::Done(0)))
}

/// What the child may do with a path.
#[derive(Clone, Copy, PartialEq)]
enum Right {
    /// Everything, and Landlock agrees.
    Writable,
    /// Everything, through the broker.
    Lent,
    /// To create it. Whatever already has that name is somebody else's.
    New,
    /// To create it as a folder, since something lent lies below.
    OnTheWay,
    /// To list it. It is lent, but holds something that is spared.
    Listing,
}

fn right_to(real: &Path, orders: &Orders) -> Option<Right> {
    let holds = |root: &&PathBuf| {
        let spares = |spared: &PathBuf| spared.starts_with(root) && real.starts_with(spared);
        real.starts_with(root) && !orders.spared.iter().any(spares)
    };
    let is_memory = orders.must_share_memory() && real.parent() == Some(SHARED_MEMORY.as_ref());
    if orders.is_writable(real.parent()?) {
        Some(Right::Writable)
    } else if orders.lent.iter().any(|root| holds(&root)) {
        let holds_spared = orders.spared.iter().any(|spared| spared.starts_with(real));
        Some(if holds_spared { Right::Listing } else { Right::Lent })
    } else if real.ancestors().any(|path| created().contains(path)) {
        Some(Right::Lent)
    } else if orders.lent.iter().any(|lent| lent.starts_with(real)) {
        Some(Right::OnTheWay)
    } else {
        (is_memory || orders.lent.iter().any(|lent| is_companion(real, lent))).then_some(Right::New)
    }
}

/// Whether `path` is to `lent` as `out.npy` or `out.csv.tmp` are to `out` and `out.csv`. Nothing
/// that Python would import counts.
fn is_companion(path: &Path, lent: &Path) -> bool {
    let rest = path.as_os_str().as_bytes().strip_prefix(lent.as_os_str().as_bytes());
    let is_code = |end: &str| path.extension().is_some_and(|extension| extension == end);
    matches!(rest, Some([b'.' | b'_' | b'-', ..]))
        && path.parent() == lent.parent()
        && !["py", "pyc", "pth", "so"].into_iter().any(is_code)
}

/// A name in a folder, with which the child may do something.
struct FolderEntry {
    folder: Pinned,
    name: OsString,
    right: Right,
    /// The same name in the scratch folder, by which the child knows it.
    stand_in: Option<PathBuf>,
}

impl FolderEntry {
    fn at(path: &Path, orders: &Orders) -> Option<Self> {
        let (folder, name) = (Pinned::new(path.parent()?).ok()?, path.file_name()?.to_owned());
        let named = folder.real.join(&name);
        let is_the_childs = named.symlink_metadata().is_ok_and(|about| !about.is_symlink());
        if let Some((_, meant)) = orders.stand_ins.iter().find(|pair| pair.0 == folder.real)
            && !is_the_childs
            && let Ok(folder) = Pinned::new(meant)
            && let Some(right) = right_to(&folder.real.join(&name), orders)
            && right != Right::Writable
        {
            return Some(Self { folder, name, right, stand_in: Some(named) });
        }
        Some(Self { right: right_to(&named, orders)?, folder, name, stand_in: None })
    }

    fn path(&self) -> PathBuf {
        self.folder.path().join(&self.name)
    }

    fn c_path(&self) -> io::Result<CString> {
        Ok(CString::new(self.path().into_os_string().into_vec())?)
    }

    fn is_changeable(&self) -> bool {
        matches!(self.right, Right::Writable | Right::Lent)
    }

    fn may_receive(&self) -> bool {
        self.is_changeable() || self.right == Right::New
    }

    fn note_created(&self) {
        let real = self.folder.real.join(&self.name);
        if let Some(stand_in) = &self.stand_in {
            let _ = symlink(&real, stand_in);
        }
        if self.right == Right::New {
            created().insert(real);
        }
    }

    fn note_removed(&self) {
        created().remove(&self.folder.real.join(&self.name));
    }
}

/// The file that `path` means to the child, if that holds the name of one of its own threads.
fn thread_name(call: &Call, path: &Path) -> Option<PathBuf> {
    let thread = path.to_str()?.strip_prefix("/proc/self/task/")?.strip_suffix("/comm")?;
    Some(call.own(format!("task/{}/comm", thread.parse::<u32>().ok()?)))
}

fn open_for(
    call: &Call,
    mut path: PathBuf,
    mut flags: u32,
    mode: u64,
    orders: &Orders,
) -> Option<io::Result<Ruling>> {
    if let Some(name) = thread_name(call, &path).filter(|_| orders.names_threads) {
        let opened = fs::File::options().read(true).write(true).open(name);
        return Some(opened.and_then(|file| call.give(file.into(), None, flags)).map(Ruling::Done));
    }
    let is_exclusive = flags & (O_CREAT | O_EXCL) == O_CREAT | O_EXCL;
    match Pinned::new(&path) {
        // Opening a pipe or a device could keep the broker waiting.
        Ok(found) if !found.file.metadata().is_ok_and(|it| it.is_file() || it.is_dir()) => {
            return None;
        }
        Ok(found) if flags & O_NOFOLLOW == 0 && !is_exclusive => {
            right_to(&found.real, orders).filter(|&right| right != Right::Writable)?;
            path = found.real;
        }
        Err(_) if flags & O_CREAT == 0 => return None,
        _ => {}
    }
    let entry = FolderEntry::at(&path, orders).filter(|_| flags & O_PATH == 0)?;
    match entry.right {
        Right::Lent | Right::Listing => {}
        Right::New if flags & O_CREAT != 0 && (is_exclusive || !entry.path().exists()) => {
            flags |= O_EXCL;
        }
        _ => return None,
    }
    let opened = entry.c_path().and_then(|path| {
        let ours = (flags | O_NOFOLLOW | O_CLOEXEC) as c_int;
        // SAFETY: the path ends in a zero, and a result that is not negative is a new descriptor.
        unsafe {
            match open(path.as_ptr(), ours, (mode & PERMISSIONS) as c_uint) {
                ..0 => Err(io::Error::last_os_error()),
                file => Ok(OwnedFd::from_raw_fd(file)),
            }
        }
    });
    let opened = opened.inspect(|_| entry.note_created());
    Some(opened.and_then(|file| call.give(file, None, flags)).map(Ruling::Done))
}

fn make_folder(entry: FolderEntry, mode: u64) -> Option<io::Result<()>> {
    let may_hold_code = entry.right == Right::New && !entry.name.as_bytes().contains(&b'.');
    (entry.right != Right::Writable && !may_hold_code).then(|| {
        let made = fs::DirBuilder::new().mode((mode & PERMISSIONS) as u32).create(entry.path());
        made.inspect(|()| entry.note_created())
    })
}

fn remove(entry: FolderEntry, is_folder: bool) -> Option<io::Result<()>> {
    let remove = if is_folder { fs::remove_dir } else { fs::remove_file };
    (entry.right == Right::Lent).then(|| remove(entry.path()).inspect(|()| entry.note_removed()))
}

fn rename(from: FolderEntry, to: FolderEntry, flags: u64) -> Option<io::Result<()>> {
    let flags = if to.right == Right::New { RENAME_NOREPLACE } else { flags } as c_long;
    (from.is_changeable() && to.may_receive()).then(|| {
        let (old, new, none) = (from.c_path()?, to.c_path()?, AT_FDCWD as c_long);
        // SAFETY: both paths end in a zero.
        checked(unsafe {
            syscall(RENAMEAT2 as c_long, none, old.as_ptr(), none, new.as_ptr(), flags) as c_int
        })?;
        from.note_removed();
        to.note_created();
        Ok(())
    })
}

fn link(from: FolderEntry, to: FolderEntry) -> Option<io::Result<()>> {
    (from.is_changeable() && to.may_receive())
        .then(|| fs::hard_link(from.path(), to.path()).inspect(|()| to.note_created()))
}
