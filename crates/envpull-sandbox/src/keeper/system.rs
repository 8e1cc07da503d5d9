//! The system calls that the standard library lacks.

use std::ffi::{c_int, c_uint, c_ulong};
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitStatus, exit};

use crate::contract::NOTICE_FD;

const IS_LINUX: bool = cfg!(target_os = "linux");
const SIGHUP: c_int = 1;
const SIGINT: c_int = 2;
const SIGKILL: c_int = 9;
const SIGALRM: c_int = 14;
const SIGTERM: c_int = 15;
const SIGCHLD: c_int = if IS_LINUX { 17 } else { 20 };
const SIG_SETMASK: c_int = if IS_LINUX { 2 } else { 3 };
const TIOCNOTTY: c_ulong = if IS_LINUX { 0x5422 } else { 0x2000_7471 };
const WNOHANG: c_int = 1;

/// A `sigset_t`, as large as that of any platform.
#[repr(C)]
pub struct Signals([u64; 16]);

unsafe extern "C" {
    safe fn alarm(seconds: c_uint) -> c_uint;
    safe fn kill(process: c_int, signal: c_int) -> c_int;
    safe fn raise(signal: c_int) -> c_int;
    safe fn sigaddset(set: &mut Signals, signal: c_int) -> c_int;
    safe fn signal(signal: c_int, handler: Option<extern "C" fn(c_int)>) -> usize;
    safe fn sigprocmask(how: c_int, set: &Signals, old: Option<&mut Signals>) -> c_int;
    safe fn sigwait(set: &Signals, signal: &mut c_int) -> c_int;
    safe fn waitpid(process: c_int, status: &mut c_int, options: c_int) -> c_int;
    fn close(fd: c_int) -> c_int;
    pub fn ioctl(fd: c_int, request: c_ulong, ...) -> c_int;
}

pub enum Wake {
    Stop,
    Alarm,
    Other,
}

impl Signals {
    const NONE: Self = Self([0; 16]);

    pub fn wait(&self, for_host: bool) -> Wake {
        // Only Linux tells of a parent's death.
        if for_host && !IS_LINUX {
            ring_in_a_second();
        }
        let mut signal = 0;
        sigwait(self, &mut signal);
        match signal {
            SIGTERM | SIGINT => Wake::Stop,
            SIGALRM => Wake::Alarm,
            _ => Wake::Other,
        }
    }
}

/// Gives the signals to wait for.
pub fn become_keeper() -> Signals {
    extern "C" fn never_called(_: c_int) {}
    let mut signals = Signals::NONE;
    let wanted = [SIGHUP, SIGINT, SIGALRM, SIGTERM, SIGCHLD];
    for number in wanted {
        sigaddset(&mut signals, number);
    }
    sigprocmask(SIG_SETMASK, &signals, None);
    // A signal that is ignored may be dropped even while it is blocked.
    for number in wanted {
        signal(number, Some(never_called));
    }
    // With no terminal, a prompt fails at once where it would stop the child for ever.
    if let Ok(terminal) = File::open("/dev/tty") {
        // SAFETY: this request takes no argument.
        unsafe { ioctl(terminal.as_raw_fd(), TIOCNOTTY) };
    }
    #[cfg(target_os = "linux")]
    linux::become_keeper();
    signals
}

/// Runs in the child, before its program does.
pub fn become_child() -> io::Result<()> {
    sigprocmask(SIG_SETMASK, &Signals::NONE, None);
    close_fd(NOTICE_FD);
    #[cfg(target_os = "linux")]
    linux::die_with_keeper();
    Ok(())
}

pub fn ring_in_a_second() {
    alarm(1);
}

pub fn close_fd(fd: c_int) {
    // SAFETY: callers name only inherited descriptors, which nothing here owns.
    unsafe { close(fd) };
}

pub fn kill_process(process: u32) {
    kill(process as c_int, SIGKILL);
}

/// Kills the keeper too. The host made the group for it, so the group has no other member.
pub fn kill_own_group() {
    kill(-(std::process::id() as c_int), SIGKILL);
}

/// A child that has exited, if one has. It is an error to have no children.
pub fn next_exited() -> io::Result<Option<(u32, ExitStatus)>> {
    let mut status = 0;
    match waitpid(-1, &mut status, WNOHANG) {
        ..0 => Err(io::Error::last_os_error()),
        0 => Ok(None),
        process => Ok(Some((process as u32, ExitStatus::from_raw(status)))),
    }
}

pub fn exit_like(status: ExitStatus) -> ! {
    if let Some(number) = status.signal() {
        #[cfg(target_os = "linux")]
        linux::dump_no_core();
        signal(number, None);
        let mut others = Signals::NONE;
        for other in [SIGHUP, SIGINT, SIGALRM, SIGTERM].into_iter().filter(|&it| it != number) {
            sigaddset(&mut others, other);
        }
        sigprocmask(SIG_SETMASK, &others, None);
        raise(number);
    }
    exit(status.code().unwrap_or(1))
}

#[cfg(target_os = "linux")]
pub mod linux {
    use std::ffi::{c_int, c_long, c_ulong};
    use std::io;

    const PR_SET_PDEATHSIG: c_int = 1;
    const PR_SET_DUMPABLE: c_int = 4;
    const PR_SET_NAME: c_int = 15;
    const PR_SET_CHILD_SUBREAPER: c_int = 36;
    const PR_SET_NO_NEW_PRIVS: c_int = 38;
    const CAPABILITY_VERSION: u32 = 0x2008_0522;
    /// CHOWN, DAC_OVERRIDE and FOWNER, which Landlock bounds and without which root could not use
    /// the files that root can. The others would let it read any process's memory, and worse.
    const KEPT_CAPABILITIES: u32 = 0b1011;

    unsafe extern "C" {
        fn prctl(option: c_int, ...) -> c_int;
        pub fn syscall(number: c_long, ...) -> c_long;
        pub safe fn geteuid() -> u32;
        fn fork() -> c_int;
        safe fn _exit(status: c_int) -> !;
        safe fn capget(header: &mut [u32; 2], sets: &mut [[u32; 3]; 2]) -> c_int;
        safe fn capset(header: &mut [u32; 2], sets: &[[u32; 3]; 2]) -> c_int;
    }

    pub fn checked(result: c_int) -> io::Result<()> {
        if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
    }

    fn set(option: c_int, value: c_ulong) -> c_int {
        let unused: c_ulong = 0;
        // SAFETY: each option here takes a number, or a name that lives for ever.
        unsafe { prctl(option, value, unused, unused, unused) }
    }

    pub fn become_keeper() {
        set(PR_SET_NAME, c"envpull-keeper".as_ptr() as c_ulong);
        set(PR_SET_CHILD_SUBREAPER, 1);
        hear_of_hosts_death();
    }

    pub fn hear_of_hosts_death() {
        set(PR_SET_PDEATHSIG, super::SIGHUP as c_ulong);
    }

    pub fn die_with_keeper() {
        set(PR_SET_PDEATHSIG, super::SIGKILL as c_ulong);
    }

    /// This also keeps root from getting its capabilities back with the next program.
    pub fn forgo_new_privileges() -> io::Result<()> {
        checked(set(PR_SET_NO_NEW_PRIVS, 1))
    }

    pub fn drop_capabilities() -> io::Result<()> {
        let (mut header, mut sets) = ([CAPABILITY_VERSION, 0], [[0; 3]; 2]);
        checked(capget(&mut header, &mut sets))?;
        checked(capset(&mut header, &[sets[0].map(|set| set & KEPT_CAPABILITIES), [0; 3]]))
    }

    /// Tries what cannot be undone in a process that then exits.
    pub fn succeeds_in_a_copy(attempt: impl FnOnce() -> io::Result<()>) -> bool {
        let mut status = 1;
        // SAFETY: the keeper has one thread until it starts the child, so its fork may do anything.
        match unsafe { fork() } {
            0 => _exit(attempt().is_err().into()),
            copy => copy > 0 && super::waitpid(copy, &mut status, 0) == copy && status == 0,
        }
    }

    pub fn dump_no_core() {
        set(PR_SET_DUMPABLE, 0);
    }
}
