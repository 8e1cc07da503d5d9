//! A confined process together with all that it starts, held through its keeper.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{self, Command, ExitStatus};
use std::time::{Duration, Instant};
use std::{env, thread};

use rustix::io::retry_on_intr;
use rustix::process::{
    Pid, Signal, WaitId, WaitIdOptions, WaitIdStatus, WaitOptions, kill_process,
    kill_process_group, waitid, waitpid,
};
use tempfile::TempDir;

use super::contract::{CONFINED, LAST_FD, OFFLINE, RULES_FD, VARIABLE_PREFIX};
use super::grants::Grant;
use super::{Confinement, memory, sandbox, spawn, surroundings};
use crate::error::IoContext;
use crate::{Error, ErrorKind, Result};

static KEEPER: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/keeper"));

/// How long the keeper may take to clear up, as it would over a process that cannot be killed.
const CLEARING_LIMIT: Duration = Duration::from_secs(10);

pub(super) struct Child {
    keeper: Pid,
    /// Known once the keeper is collected, after which its id may be another's.
    status: Option<ExitStatus>,
    /// The keeper removes it, unless the keeper is killed.
    _scratch: TempDir,
}

impl Child {
    /// `descriptors` become 1, 2, and so on up to 4.
    pub(super) fn spawn(
        command: &Command,
        confinement: &Confinement,
        descriptors: &[BorrowedFd<'_>],
    ) -> Result<Self> {
        let name = Path::new(command.get_program());
        let unnamed = memory::is_unnamed(name).then(|| File::open(name));
        let unnamed = unnamed.transpose().doing("open", name)?;
        let program = match unnamed {
            Some(_) => memory::path_of(LAST_FD),
            None => find_program(name)?,
        };
        let scratch = scratch_folder()?;
        let mut grant = confinement.resolve()?;
        grant.write.insert(scratch.path().to_owned());
        if !grant.off {
            link_home(&confinement.granted()?, scratch.path())?;
        }
        let rules = sandbox::rules(&grant)?;

        let nothing = File::open("/dev/null").doing("open", Path::new("/dev/null"))?;
        let mut table = [nothing.as_fd(); LAST_FD as usize + 1];
        table[1..=descriptors.len()].copy_from_slice(descriptors);
        for (at, file) in [
            (RULES_FD, rules.as_ref().map(AsFd::as_fd)),
            (LAST_FD, unnamed.as_ref().map(AsFd::as_fd)),
        ] {
            table[at as usize] = file.unwrap_or(nothing.as_fd());
        }
        let mut variables = variables(command, &grant, scratch.path());
        variables.extend(rules.is_some().then(|| format!("{CONFINED}=1").into()));
        let is_offline = !grant.network && surroundings::display_port().is_none();
        variables.extend(is_offline.then(|| format!("{OFFLINE}=1").into()));
        let host = process::id().to_string();
        let folder = command.get_current_dir().unwrap_or(scratch.path());
        let own = [Path::new("envpull-keeper"), Path::new(&host), scratch.path(), folder, &program];
        let args = own.map(Path::as_os_str).into_iter().chain(command.get_args());

        let keeper = memory::executable(KEEPER)?;
        let table: Vec<_> = (0..).zip(table).collect();
        let keeper = spawn::spawn(&keeper, args.map(Into::into).collect(), variables, &table);
        Ok(Self { keeper: keeper.doing("start", name)?, status: None, _scratch: scratch })
    }

    pub(super) fn has_exited(&mut self) -> bool {
        self.status.is_some() || !matches!(self.peek(), Ok(None))
    }

    /// Leaves the keeper to be collected, so that its id stays ours.
    fn peek(&self) -> rustix::io::Result<Option<WaitIdStatus>> {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT | WaitIdOptions::NOHANG;
        waitid(WaitId::Pid(self.keeper), options)
    }

    /// Waits up to `grace` for the process to exit, then kills it and all that it started.
    pub(super) fn end(&mut self, grace: Duration) -> ExitStatus {
        if let Some(status) = self.status {
            return status;
        }
        if !self.exits_within(grace) {
            let _ = kill_process(self.keeper, Signal::TERM);
            self.exits_within(CLEARING_LIMIT);
        }
        // A host that ignores SIGCHLD has no keeper left to collect, and no claim on its id.
        if self.peek().is_ok() {
            // Whatever is in the group now has escaped a keeper that was killed, or is not on Linux.
            let _ = kill_process_group(self.keeper, Signal::KILL);
        }
        let collected = retry_on_intr(|| waitpid(Some(self.keeper), WaitOptions::empty()));
        let raw = collected.ok().flatten().map_or(0, |(_, status)| status.as_raw());
        *self.status.insert(ExitStatus::from_raw(raw))
    }

    fn exits_within(&mut self, limit: Duration) -> bool {
        self.wait_while(|waited| waited < limit)
    }

    /// Says whether the process exited before `is_patient`, given the time so far, said no.
    pub(super) fn wait_while(&mut self, mut is_patient: impl FnMut(Duration) -> bool) -> bool {
        let start = Instant::now();
        while !self.has_exited() {
            if !is_patient(start.elapsed()) {
                return false;
            }
            let pause = start.elapsed() / 16;
            thread::sleep(pause.clamp(Duration::from_micros(50), Duration::from_millis(10)));
        }
        true
    }
}

fn find_program(name: &Path) -> Result<PathBuf> {
    let found = which::which(name).ok().and_then(|path| std::path::absolute(path).ok());
    found.ok_or_else(|| {
        let message = format!("could not run {}: there is no such program", name.display());
        Error::new(ErrorKind::MissingTool, message)
    })
}

pub(super) const SCRATCH_PREFIX: &str = "envpull-";

fn scratch_folder() -> Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(SCRATCH_PREFIX).permissions(PermissionsExt::from_mode(0o700));
    builder.tempdir().doing("create a folder in", &env::temp_dir())
}

/// The child's environment, in the form in which the keeper takes it.
fn variables(command: &Command, grant: &Grant, scratch: &Path) -> Vec<OsString> {
    let mut all = BTreeMap::new();
    if grant.off {
        all.extend(env::vars_os());
    } else {
        all.extend(surroundings::variables(grant));
        all.insert("HOME".into(), scratch.into());
    }
    all.insert("TMPDIR".into(), scratch.into());
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => all.insert(name.into(), value.into()),
            None => all.remove(name),
        };
    }
    let joined = |(name, value)| [VARIABLE_PREFIX.into(), name, "=".into(), value].into_iter();
    all.into_iter().map(|variable| joined(variable).collect()).collect()
}

/// Makes what the user granted in their home folder appear at the same place in the scratch one,
/// where `~` leads.
fn link_home(granted: &Grant, scratch: &Path) -> Result<()> {
    let Some(home) = env::home_dir() else { return Ok(()) };
    let mut linked: Option<&Path> = None;
    for path in granted.read.union(&granted.write) {
        let Ok(inside) = path.strip_prefix(&home) else { continue };
        // Parents come first, and nothing may be made through their links.
        if inside == Path::new("") || linked.is_some_and(|parent| path.starts_with(parent)) {
            continue;
        }
        let link = scratch.join(inside);
        let folder = fs::create_dir_all(link.parent().unwrap_or(scratch));
        folder.and_then(|()| symlink(path, &link)).doing("create", &link)?;
        linked = Some(path);
    }
    Ok(())
}
