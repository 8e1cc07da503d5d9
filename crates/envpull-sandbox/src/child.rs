//! A confined process together with all that it starts, held through its keeper.

use std::fs::File;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{self, Command, ExitStatus};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{io, thread};

use envpull_base::error::IoContext;
use envpull_base::{Error, ErrorKind, Result};
use rustix::io::retry_on_intr;
use rustix::process::{
    Pid, Signal, WaitId, WaitIdOptions, WaitIdStatus, WaitOptions, kill_process,
    kill_process_group, waitid, waitpid,
};

use super::contract::{LAST_FD, NOTICE_FD, RULES_FD};
use super::scratch::Scratch;
use super::{Confinement, memory, orders, sandbox, spawn};

static KEEPER: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/keeper"));

/// How long the keeper may take to clear up, as it would over a process that cannot be killed.
const CLEARING_LIMIT: Duration = Duration::from_secs(10);

pub(super) struct Child {
    keeper: Pid,
    /// Known once the keeper is collected, after which its id may be another's.
    status: Option<ExitStatus>,
    pub(super) scratch: Scratch,
    _held: Vec<Arc<File>>,
}

impl Child {
    /// `descriptors` become 0, 1, and so on up to 4. One that is missing is `/dev/null`.
    pub(super) fn spawn(
        command: &Command,
        confinement: &Confinement,
        descriptors: &[Option<BorrowedFd<'_>>],
    ) -> Result<Self> {
        let name = Path::new(command.get_program());
        let unnamed = memory::is_unnamed(name).then(|| File::open(name));
        let unnamed = unnamed.transpose().doing("open", name)?;
        let program = match unnamed {
            Some(_) => memory::path_of(LAST_FD),
            None => find_program(name)?,
        };
        let mut reach = confinement.resolve()?;
        let scratch = Scratch::new(&reach)?;
        reach.grant.write.insert(scratch.path.clone());
        let sandbox::Restrictions { ruleset: rules, held } = sandbox::rules(&reach.grant)?;

        let nothing = File::open("/dev/null").doing("open", Path::new("/dev/null"))?;
        let stderr =
            scratch.keep_in.as_ref().and_then(|_| spawn::out_of_the_way(io::stderr()).ok());
        let mut table = [None; LAST_FD as usize + 1];
        table[..descriptors.len()].copy_from_slice(descriptors);
        table[RULES_FD as usize] = rules.as_ref().map(AsFd::as_fd);
        table[NOTICE_FD as usize] = stderr.as_ref().map(AsFd::as_fd);
        table[LAST_FD as usize] = unnamed.as_ref().map(AsFd::as_fd);
        let table = table.map(|file| file.unwrap_or(nothing.as_fd()));

        let variables = orders::for_child(command, &reach, &scratch, confinement.origin());
        let variables = orders::for_keeper(variables, &reach, &scratch, rules.is_some());
        let host = process::id().to_string();
        let folder = orders::working_folder(command, &reach, &scratch);
        let own = [Path::new("envpull-keeper"), Path::new(&host), &scratch.path, &folder, &program];
        let args = own.map(Path::as_os_str).into_iter().chain(command.get_args());

        let keeper = memory::executable(KEEPER)?;
        let table: Vec<_> = (0..).zip(table).collect();
        let keeper = spawn::spawn(&keeper, args.map(Into::into).collect(), variables, &table);
        Ok(Self { keeper: keeper.doing("start", name)?, status: None, scratch, _held: held })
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

    /// Kills the process of this id if it is in the keeper's group, and tells whether it is. The id
    /// is the child's word, so it may be anyone's.
    pub(super) fn kill_descendant(&mut self, id: i32) -> bool {
        let id = Some(id).filter(|&id| id > 0 && !self.has_exited()).and_then(Pid::from_raw);
        let is_ours =
            |id: &Pid| *id != self.keeper && rustix::process::getpgid(Some(*id)) == Ok(self.keeper);
        id.filter(is_ours).is_some_and(|id| kill_process(id, Signal::KILL).is_ok())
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
