//! `posix_spawn` with chosen descriptors. The standard library would fork for that, and a fork
//! costs a large host, such as one that holds a model, far more than the child does.

use std::ffi::{CString, OsString, c_char, c_int};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use std::{io, ptr};

use rustix::process::Pid;

/// Starts `program` in a new process group, with every signal blocked until it chooses otherwise.
/// `args` begins with its name, and `variables` are of the form `NAME=value`.
pub(super) fn spawn(
    program: &Path,
    args: Vec<OsString>,
    variables: Vec<OsString>,
    descriptors: &[(RawFd, BorrowedFd<'_>)],
) -> io::Result<Pid> {
    let program = CString::new(program.as_os_str().as_bytes())?;
    let (args, variables) = (c_strings(args)?, c_strings(variables)?);
    let (args, variables) = (pointers(&args), pointers(&variables));
    let moved = |&(to, from): &(RawFd, BorrowedFd<'_>)| Ok((to, out_of_the_way(from)?));
    let descriptors = descriptors.iter().map(moved).collect::<io::Result<Vec<_>>>()?;

    let (mut actions, mut attributes) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    let (actions, attributes) = (actions.as_mut_ptr(), attributes.as_mut_ptr());
    let (mut all_signals, mut pid) = (MaybeUninit::uninit(), 0);
    let flags = libc::POSIX_SPAWN_SETPGROUP | libc::POSIX_SPAWN_SETSIGMASK;
    // SAFETY: each object is initialised before use and destroyed once, both lists end in a null,
    // and all that they point to outlives the call.
    unsafe {
        checked(libc::posix_spawnattr_init(attributes))?;
        let spawned = checked(libc::posix_spawn_file_actions_init(actions)).and_then(|()| {
            libc::sigfillset(all_signals.as_mut_ptr());
            libc::posix_spawnattr_setsigmask(attributes, all_signals.as_ptr());
            libc::posix_spawnattr_setflags(attributes, flags as libc::c_short);
            let planned = descriptors.iter().try_for_each(|(to, from)| {
                checked(libc::posix_spawn_file_actions_adddup2(actions, from.as_raw_fd(), *to))
            });
            let spawned = planned.and_then(|()| {
                let (path, args, variables) = (program.as_ptr(), args.as_ptr(), variables.as_ptr());
                checked(libc::posix_spawn(&mut pid, path, actions, attributes, args, variables))
            });
            libc::posix_spawn_file_actions_destroy(actions);
            spawned
        });
        libc::posix_spawnattr_destroy(attributes);
        spawned?;
    }
    Pid::from_raw(pid).ok_or_else(|| io::Error::other("the new process has no id"))
}

/// A copy of `file` at a number that none of a child's own descriptors will take.
pub(super) fn out_of_the_way(file: impl AsFd) -> io::Result<OwnedFd> {
    Ok(rustix::io::fcntl_dupfd_cloexec(file, super::contract::LAST_FD + 1)?)
}

fn c_strings(texts: Vec<OsString>) -> io::Result<Vec<CString>> {
    texts.into_iter().map(|text| Ok(CString::new(text.into_vec())?)).collect()
}

fn pointers(texts: &[CString]) -> Vec<*mut c_char> {
    texts.iter().map(|text| text.as_ptr().cast_mut()).chain([ptr::null_mut()]).collect()
}

fn checked(code: c_int) -> io::Result<()> {
    if code == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(code)) }
}
