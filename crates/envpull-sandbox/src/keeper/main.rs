//! The keeper: a program that stands between the host and one child, and clears up after it.
//!
//! A host that is killed can end nothing, and a child that hangs will not end itself. So the keeper
//! starts the child, confined, and waits for it to exit, for the host's SIGTERM or for the host's
//! death. Then it kills all that is left, clears the scratch folder and ends as the child did.
//!
//! `build.rs` compiles it with no dependencies, and `child.rs` starts it as
//! `keeper HOST_PID SCRATCH FOLDER PROGRAM ARGS...`, in a process group of its own.

#[cfg(target_os = "linux")]
mod broker;
#[cfg(target_os = "linux")]
mod calls;
#[cfg(target_os = "linux")]
mod confine;
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
mod contract;
#[cfg(target_os = "linux")]
mod filter;
mod leftovers;
#[cfg(target_os = "linux")]
mod orders;
mod system;

use std::ffi::OsString;
use std::fs::File;
use std::io::Write;
use std::os::fd::FromRawFd;
use std::os::unix::process::{CommandExt, ExitStatusExt, parent_id};
use std::path::Path;
use std::process::{Command, ExitStatus, exit};
use std::time::{Duration, SystemTime};
use std::{env, fs, io};

use contract::{KEEP_IN, LAST_FD, NOTICE_FD, SHARED_MEMORY, VARIABLE_PREFIX};
use system::{Signals, Wake};

/// What a shell exits with when it cannot run a program.
const COULD_NOT_START: i32 = 127;

fn main() {
    let args: Vec<OsString> = env::args_os().skip(1).collect();
    let [host, scratch, folder, program, args @ ..] = &args[..] else { exit(2) };
    let Some(host) = host.to_str().and_then(|host| host.parse().ok()) else { exit(2) };
    // Files are dated by a coarse clock, which lags.
    let started = SystemTime::now() - Duration::from_millis(20);

    let signals = system::become_keeper();
    let mut command = Command::new(program);
    command.args(args).current_dir(folder);
    let status = match start(command, Path::new(scratch)) {
        Ok(child) => watch(child, host, &signals, started),
        Err(cause) => {
            eprintln!("could not run {}: {cause}", program.display());
            ExitStatus::from_raw(COULD_NOT_START << 8)
        }
    };
    #[cfg(target_os = "linux")]
    broker::remove_shared_memory();
    let kept = leftovers::clear(Path::new(scratch), env::var_os(KEEP_IN).as_deref().map(Path::new));
    if parent_id() != host {
        if let Some(folder) = kept {
            // SAFETY: the host passed this descriptor, and nothing else here uses it.
            let mut stderr = unsafe { File::from_raw_fd(NOTICE_FD) };
            let _ = writeln!(stderr, "warning: {}", leftovers::notice(&folder));
        }
        system::kill_own_group();
    }
    system::exit_like(status)
}

fn start(mut command: Command, scratch: &Path) -> io::Result<u32> {
    let passed = env::vars_os().filter_map(|(name, value)| {
        Some((name.to_str()?.strip_prefix(VARIABLE_PREFIX)?.to_owned(), value))
    });
    command.env_clear().envs(passed);
    // Whatever the host left open by mistake is not for the child.
    let open = fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let open: Vec<i32> =
        open.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    open.into_iter().filter(|&fd| fd > LAST_FD).for_each(system::close_fd);

    // SAFETY: this only makes system calls.
    unsafe { command.pre_exec(system::become_child) };
    let child = spawn(command, scratch)?;
    // The host learns of a crash when its socket ends, which this copy would prevent.
    (3..=LAST_FD).filter(|&fd| fd != NOTICE_FD).for_each(system::close_fd);
    Ok(child)
}

#[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
fn spawn(mut command: Command, scratch: &Path) -> io::Result<u32> {
    #[cfg(target_os = "linux")]
    if let Some(orders) = orders::Orders::from_env(scratch) {
        return confine::start(command, orders);
    }
    Ok(command.spawn()?.id())
}

/// Waits for a reason to end `child`, then ends it and all that it started.
fn watch(child: u32, host: u32, signals: &Signals, started: SystemTime) -> ExitStatus {
    let mut status = None;
    let mut is_orphaned = false;
    while status.is_none() {
        // The signal of a parent's death also comes when only the thread that started us ends.
        if !is_orphaned && parent_id() != host {
            is_orphaned = true;
            // A worker sees its socket end, and gets this long to close its engines properly.
            system::ring_in_a_second();
        }
        match signals.wait(!is_orphaned) {
            Wake::Stop => break,
            Wake::Alarm if is_orphaned => break,
            Wake::Alarm | Wake::Other => drop(reap(child, &mut status)),
        }
    }
    // A process whose parent dies becomes our child, whatever group or session it has moved to.
    while reap(child, &mut status) {
        let mut left = children();
        left.extend(status.is_none().then_some(child));
        for process in left {
            remove_shared_memory(process, started);
            system::kill_process(process);
        }
        system::ring_in_a_second();
        signals.wait(false);
    }
    status.unwrap_or_default()
}

/// Collects the children that have exited, and says whether any is left.
fn reap(child: u32, status: &mut Option<ExitStatus>) -> bool {
    loop {
        match system::next_exited() {
            Ok(Some((process, ended))) if process == child => *status = Some(ended),
            Ok(Some(_)) => {}
            Ok(None) => return true,
            Err(_) => return false,
        }
    }
}

fn children() -> Vec<u32> {
    let own = std::process::id().to_string();
    let is_child = |process: &u32| {
        let stat = fs::read(format!("/proc/{process}/stat")).unwrap_or_default();
        // The name, in brackets, may hold anything. The state and the parent follow it.
        let stat = String::from_utf8_lossy(&stat);
        stat.rsplit_once(')').and_then(|(_, rest)| rest.split_whitespace().nth(1)) == Some(&own)
    };
    processes().filter(is_child).collect()
}

fn processes() -> impl Iterator<Item = u32> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}

/// Removes the named shared memory that `process` uses and that is newer than the child, since a
/// killed engine cannot.
fn remove_shared_memory(process: u32, started: SystemTime) {
    let maps = fs::read(format!("/proc/{process}/maps")).unwrap_or_default();
    for line in String::from_utf8_lossy(&maps).lines() {
        let Some(path) = line.find('/').map(|at| Path::new(&line[at..])) else { continue };
        let is_new = || path.symlink_metadata()?.created().map(|created| created >= started);
        if path.parent() == Some(Path::new(SHARED_MEMORY)) && is_new().unwrap_or(false) {
            let _ = fs::remove_file(path);
        }
    }
}
