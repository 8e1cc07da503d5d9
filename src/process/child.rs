//! A confined process together with all that it starts.

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{self, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, io, thread};

use rustix::process::{Pid, Signal, kill_process_group};
use tempfile::TempDir;

use super::{Confinement, sandbox, surroundings};
use crate::error::IoContext;
use crate::{Error, ErrorKind, Result};

pub(super) struct Child {
    process: process::Child,
    _scratch: TempDir,
}

impl Child {
    pub(super) fn spawn(
        wanted: &Command,
        confinement: &Confinement,
        [stdout, stderr]: [Stdio; 2],
        inherit: &[BorrowedFd<'_>],
    ) -> Result<Self> {
        let scratch = tempfile::Builder::new().prefix("envpull-").tempdir();
        let scratch = scratch.doing("create a folder in", &env::temp_dir())?;
        let mut grant = confinement.resolve()?;
        grant.write.insert(scratch.path().to_owned());
        let mut command = Command::new(wanted.get_program());
        command.args(wanted.get_args());
        command.current_dir(wanted.get_current_dir().unwrap_or(scratch.path()));
        if !grant.off {
            command.env_clear().envs(surroundings::variables(&grant)).env("HOME", scratch.path());
            link_home(confinement, scratch.path())?;
        }
        command.env("TMPDIR", scratch.path());
        for (name, value) in wanted.get_envs() {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command.stdin(Stdio::null()).stdout(stdout).stderr(stderr).process_group(0);
        let program = Path::new(wanted.get_program());
        let rules = sandbox::rules(&grant)?;
        let inherit: Vec<_> = inherit
            .iter()
            .map(out_of_the_way)
            .collect::<io::Result<_>>()
            .doing("start", program)?;
        // SAFETY: only system calls are made.
        unsafe {
            command.pre_exec(move || {
                #[cfg(target_os = "linux")]
                if let Some(rules) = &rules {
                    rustix::thread::set_no_new_privs(true)?;
                    if libc::syscall(libc::SYS_landlock_restrict_self, rules.as_raw_fd(), 0) != 0 {
                        return Err(io::Error::last_os_error());
                    }
                }
                for (from, to) in inherit.iter().zip(3..) {
                    libc::dup2(from.as_raw_fd(), to);
                }
                Ok(())
            });
        }
        let process = command.spawn().map_err(|cause| {
            let message = format!("could not run {}: {cause}", program.display());
            Error::new(ErrorKind::MissingTool, message)
        })?;
        Ok(Self { process, _scratch: scratch })
    }

    pub(super) fn has_exited(&mut self) -> bool {
        !matches!(self.process.try_wait(), Ok(None))
    }

    pub(super) fn wait(&mut self) -> ExitStatus {
        let status = self.process.wait().unwrap_or_default();
        let _ = kill_process_group(Pid::from_child(&self.process), Signal::KILL);
        status
    }

    pub(super) fn end(&mut self, grace: Duration) -> ExitStatus {
        let start = Instant::now();
        while !self.has_exited() && start.elapsed() < grace {
            thread::sleep(Duration::from_micros(200));
        }
        let _ = kill_process_group(Pid::from_child(&self.process), Signal::KILL);
        self.wait()
    }
}

/// Makes what the user granted in their home folder appear at the same place in the scratch one,
/// where `~` leads.
fn link_home(confinement: &Confinement, scratch: &Path) -> Result<()> {
    let (granted, Some(home)) = (confinement.granted()?, env::home_dir()) else { return Ok(()) };
    for path in granted.read.union(&granted.write) {
        let Ok(inside) = path.strip_prefix(&home) else { continue };
        let link = scratch.join(inside);
        if let (false, Some(parent)) = (link.exists(), link.parent()) {
            let linked = fs::create_dir_all(parent);
            linked.and_then(|()| std::os::unix::fs::symlink(path, &link)).doing("create", &link)?;
        }
    }
    Ok(())
}

/// A copy of `file` at a number that none of a child's own descriptors will take.
pub(super) fn out_of_the_way(file: impl AsFd) -> io::Result<OwnedFd> {
    Ok(rustix::io::fcntl_dupfd_cloexec(file, 10)?)
}
