//! One system call of the child's, which waits for the broker's answer.

use std::ffi::{OsStr, c_int, c_long, c_ulong};
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::calls::{EACCES, O_CLOEXEC, PIDFD_GETFD, PIDFD_OPEN};
use crate::system::ioctl;
use crate::system::linux::syscall;

const RECEIVE: c_ulong = 0xc050_2100;
const SEND: c_ulong = 0xc018_2101;
const IS_STILL_WAITING: c_ulong = 0x4008_2102;
const ADD_DESCRIPTOR: c_ulong = 0x4018_2103;
const SET_FLAGS: c_ulong = 0x4008_2104;

/// The folder argument that means the working folder.
pub const AT_FDCWD: u64 = -100_i64 as u64;
const PATH_MAX: usize = 4096;

/// A `seccomp_notif`.
#[derive(Default)]
#[repr(C)]
struct Notice {
    id: u64,
    thread: u32,
    _flags: u32,
    number: u32,
    _processor: u32,
    _instruction: u64,
    arguments: [u64; 6],
}

/// A `seccomp_notif_resp`: the id, the result, the negated error, flags.
#[repr(C)]
struct Response(u64, i64, i32, u32);

/// A `seccomp_notif_addfd`: the id, flags, our descriptor, the child's number and flags for it.
#[repr(C)]
struct Handover(u64, u32, u32, u32, u32);

pub enum Ruling {
    /// The kernel carries the call out, under Landlock.
    GoOn,
    Done(i64),
}

pub struct Call {
    listener: Arc<OwnedFd>,
    notice: Notice,
    response: Response,
}

pub fn refusal() -> io::Error {
    io::Error::from_raw_os_error(EACCES as i32)
}

/// From Linux 6.6, the child and the broker then take turns on one CPU.
pub fn prefer_direct_handover(listener: &OwnedFd) {
    // SAFETY: this request takes a number.
    unsafe { ioctl(listener.as_raw_fd(), SET_FLAGS, 1 as c_ulong) };
}

fn request<T>(listener: &OwnedFd, request: c_ulong, argument: &mut T) -> io::Result<c_int> {
    // SAFETY: each caller in this file passes the type that its request takes.
    match unsafe { ioctl(listener.as_raw_fd(), request, std::ptr::from_mut(argument)) } {
        ..0 => Err(io::Error::last_os_error()),
        result => Ok(result),
    }
}

impl Call {
    pub fn next(listener: &Arc<OwnedFd>) -> io::Result<Self> {
        use io::ErrorKind::{Interrupted, NotFound};
        loop {
            let mut notice = Notice::default();
            match request(listener, RECEIVE, &mut notice) {
                // The second means that a signal has taken the call back.
                Err(cause) if matches!(cause.kind(), Interrupted | NotFound) => continue,
                received => received?,
            };
            let response = Response(notice.id, 0, -(EACCES as i32), 0);
            return Ok(Self { listener: listener.clone(), notice, response });
        }
    }

    pub fn number(&self) -> u32 {
        self.notice.number
    }

    pub fn arguments(&self) -> [u64; 6] {
        self.notice.arguments
    }

    pub fn finish(mut self, answer: io::Result<Ruling>) {
        let id = self.notice.id;
        self.response = match answer {
            Ok(Ruling::GoOn) => Response(id, 0, 0, 1),
            Ok(Ruling::Done(result)) => Response(id, result, 0, 0),
            Err(cause) => Response(id, 0, -cause.raw_os_error().unwrap_or(EACCES as i32), 0),
        };
    }

    /// `name` in the calling thread's folder of `/proc`.
    pub fn own(&self, name: impl AsRef<Path>) -> PathBuf {
        Path::new("/proc").join(self.notice.thread.to_string()).join(name)
    }

    /// Fails if the thread has gone, so that what was found under its id may be another's.
    fn confirm(&self) -> io::Result<()> {
        request(&self.listener, IS_STILL_WAITING, &mut { self.notice.id }).map(drop)
    }

    /// Up to `most` bytes of the child's memory.
    pub fn bytes(&self, address: u64, most: usize) -> io::Result<Vec<u8>> {
        let memory = File::open(self.own("mem"))?;
        self.confirm()?;
        let mut bytes = vec![0; most];
        let count = memory.read_at(&mut bytes, address)?;
        bytes.truncate(count);
        Ok(bytes)
    }

    /// The path at `address`, in a form that leads the broker where it leads the child.
    pub fn path(&self, folder: u64, address: u64) -> Option<PathBuf> {
        let bytes = self.bytes(address, PATH_MAX).ok()?;
        let end = bytes.iter().position(|&byte| byte == 0).filter(|&end| end > 0)?;
        Some(self.resolve(folder, &bytes[..end]))
    }

    pub fn resolve(&self, folder: u64, path: &[u8]) -> PathBuf {
        let is_working_folder = folder as c_int == AT_FDCWD as c_int;
        let start =
            if is_working_folder { "cwd".into() } else { format!("fd/{}", folder as c_int) };
        self.own(start).join(OsStr::from_bytes(path))
    }

    /// A copy of one of the child's descriptors. Docker's default filter forbids this.
    pub fn descriptor(&self, number: u64) -> io::Result<OwnedFd> {
        let made = |result: c_long| match result {
            ..0 => Err(io::Error::last_os_error()),
            // SAFETY: both calls below give a new descriptor.
            _ => Ok(unsafe { OwnedFd::from_raw_fd(result as c_int) }),
        };
        let (process, none) = (field(&self.own("status"), "Tgid:", 10)? as c_long, 0 as c_long);
        // SAFETY: both calls take numbers alone.
        let process = made(unsafe { syscall(PIDFD_OPEN as c_long, process, none) })?;
        self.confirm()?;
        let (process, number) = (process.as_raw_fd() as c_long, number as c_int as c_long);
        // SAFETY: as above.
        made(unsafe { syscall(PIDFD_GETFD as c_long, process, number, none) })
    }

    /// The `O_` flags of one of the child's descriptors.
    pub fn flags_of(&self, number: u64) -> io::Result<u32> {
        field(&self.own(format!("fdinfo/{}", number as c_int)), "flags:", 8)
    }

    /// Gives the child `file`, in place of one of its descriptors or as a new one.
    pub fn give(&self, file: OwnedFd, in_place_of: Option<u64>, flags: u32) -> io::Result<i64> {
        let (replaces, number) = (in_place_of.is_some().into(), in_place_of.unwrap_or(0) as u32);
        let ours = file.as_raw_fd() as u32;
        let mut handover = Handover(self.notice.id, replaces, ours, number, flags & O_CLOEXEC);
        request(&self.listener, ADD_DESCRIPTOR, &mut handover).map(Into::into)
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        let _ = request(&self.listener, SEND, &mut self.response);
    }
}

/// The number after `label` in one of `/proc`'s tables.
pub fn field(table: &Path, label: &str, radix: u32) -> io::Result<u32> {
    let bytes = fs::read(table)?;
    let text = String::from_utf8_lossy(&bytes);
    let value = text.lines().find_map(|line| line.strip_prefix(label));
    value.and_then(|value| u32::from_str_radix(value.trim(), radix).ok()).ok_or_else(refusal)
}
