//! Starts the child in its sandbox: namespaces where they can be had, the filter, then Landlock.

use std::ffi::{c_char, c_int, c_long, c_ulong};
use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::mpsc;
use std::{io, ptr, thread};

use crate::contract::{RULES_FD, SHARED_MEMORY};
use crate::orders::Orders;
use crate::system::linux::{self, checked, geteuid, syscall};
use crate::{broker, filter, system};

const LANDLOCK_ADD_RULE: c_long = 445;
const LANDLOCK_RESTRICT_SELF: c_long = 446;

unsafe extern "C" {
    safe fn getegid() -> u32;
    safe fn unshare(flags: c_int) -> c_int;
    fn mount(
        source: *const c_char,
        target: *const c_char,
        kind: *const c_char,
        flags: c_ulong,
        options: *const c_char,
    ) -> c_int;
}

pub fn start(mut command: Command, mut orders: Orders) -> io::Result<u32> {
    if let Some(rights) = orders.memory_rights {
        let own_memory = || own_memory(&orders);
        // Ubuntu lets a process enter the namespaces, and only then refuses what they are for.
        if linux::succeeds_in_a_copy(own_memory) {
            own_memory()?;
            linux::hear_of_hosts_death();
            allow(&File::open(SHARED_MEMORY)?, rights)?;
            orders.writable.push(SHARED_MEMORY.into());
        }
    }
    let orders: &'static Orders = Box::leak(Box::new(orders));
    // SAFETY: this only makes system calls.
    unsafe { command.pre_exec(bind_by_rules) };
    // A filter binds one thread and what that starts, so the keeper's other threads stay free.
    let (tell, told) = mpsc::channel();
    thread::Builder::new().spawn(move || {
        let started = linux::forgo_new_privileges()
            .and_then(|()| filter::install(orders, broker::is_possible()))
            .and_then(|listener| Ok((listener, command.spawn()?.id())));
        let _ = tell.send(started);
        // The child dies with the thread that started it.
        loop {
            thread::park();
        }
    })?;
    let (listener, child) = told.recv().map_err(io::Error::other)??;
    if let Some(listener) = listener {
        thread::Builder::new().spawn(move || broker::serve(listener, orders))?;
    }
    Ok(child)
}

/// Gives this process, and so the child, an empty `/dev/shm`, and System V memory of its own.
fn own_memory(orders: &Orders) -> io::Result<()> {
    const NEW_MOUNTS: c_int = 0x0002_0000;
    const NEW_IPC: c_int = 0x0800_0000;
    const NEW_USERS: c_int = 0x1000_0000;
    /// `MS_REC | MS_SLAVE`: mounts still come in, as an automounter's must, and none goes out.
    const ONE_WAY: c_ulong = 0x4000 | 0x8_0000;
    /// `MS_NOSUID | MS_NODEV`.
    const PLAIN_FILES: c_ulong = 2 | 4;

    let (user, group) = (geteuid(), getegid());
    // An X client and its server pass images through System V memory.
    let wanted = if orders.has_display() { NEW_MOUNTS } else { NEW_MOUNTS | NEW_IPC };
    // In a namespace of users, root would lose its rights to the files of others.
    if user == 0 {
        checked(unshare(wanted))?;
    } else {
        checked(unshare(wanted | NEW_USERS))?;
        fs::write("/proc/self/setgroups", "deny")?;
        fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
        fs::write("/proc/self/gid_map", format!("{group} {group} 1"))?;
    }
    let (none, tmpfs) = (ptr::null(), c"tmpfs".as_ptr());
    // SAFETY: each argument is null or ends in a zero.
    unsafe {
        checked(mount(none, c"/".as_ptr(), none, ONE_WAY, none))?;
        checked(mount(tmpfs, c"/dev/shm".as_ptr(), tmpfs, PLAIN_FILES, none))
    }
}

fn allow(folder: &File, rights: u64) -> io::Result<()> {
    const PATH_BENEATH: c_long = 1;
    #[repr(C, packed)]
    struct Rule(u64, c_int);
    let (rules, rule) = (c_long::from(RULES_FD), Rule(rights, folder.as_raw_fd()));
    // SAFETY: the kernel copies the rule during the call.
    let result =
        unsafe { syscall(LANDLOCK_ADD_RULE, rules, PATH_BENEATH, &raw const rule, 0 as c_long) };
    checked(result as c_int)
}

/// Runs in the child, before its program does.
fn bind_by_rules() -> io::Result<()> {
    linux::drop_capabilities()?;
    // SAFETY: the call takes two numbers.
    let result = unsafe { syscall(LANDLOCK_RESTRICT_SELF, c_long::from(RULES_FD), 0 as c_long) };
    system::close_fd(RULES_FD);
    checked(result as c_int)
}
