//! A long-lived child that is talked to over two inherited descriptors.

use std::io::{Read, Write};
use std::mem;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{self, Command};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use envpull_base::error::IoContext;
use envpull_base::progress::Terminal;
use envpull_base::{Error, Progress, Result};

use super::child::Child;
use super::output::Output;
use super::{Confinement, Finished, leftovers};

/// The workers of a larger vector get one pipe and no keyboard, which keeps their descriptors
/// within the usual limit.
const MAX_MEMBERS_WITH_TERMINAL: usize = 128;

/// Time for a worker whose socket was closed to shut its engines down.
const GRACE_ON_DROP: Duration = Duration::from_secs(2);

/// Dropping it ends the process and all that it started, and removes its scratch folder.
pub struct Worker {
    /// Taken only by `drop`. The copies of an environment share one worker, on any threads.
    child: Mutex<Option<Child>>,
    output: Arc<Output>,
    /// Its stdin, if it may ask for a line: it sends a byte, and gets a `u32` length and the line.
    keyboard: Option<UnixStream>,
    progress: Progress,
    is_own: bool,
    confinement: Confinement,
    /// The process that started it. A forked copy of that has no say over it.
    host: u32,
}

impl Worker {
    /// Starts `command`, with `inherit` as its descriptors 3 and 4. What it prints goes to
    /// `progress`. If it `can_ask` for lines and is the user's own, they come from there.
    ///
    /// Of `command`, the program, arguments, folder and explicit variables count.
    pub fn spawn(
        command: Command,
        confinement: &Confinement,
        inherit: [BorrowedFd<'_>; 2],
        progress: &Progress,
        can_ask: bool,
    ) -> Result<Self> {
        let program = Path::new(command.get_program());
        let is_one_of_many = progress.members() > MAX_MEMBERS_WITH_TERMINAL;
        let (output, [stdout, stderr]) = Output::start(is_one_of_many).doing("start", program)?;
        let is_own = confinement.is_own(&confinement.granted()?);
        let may_ask = can_ask && is_own && progress.has_keyboard() && !is_one_of_many;
        let (keyboard, stdin) =
            may_ask.then(UnixStream::pair).transpose().doing("start", program)?.unzip();
        let others = [stdout.as_fd(), stderr.as_fd(), inherit[0], inherit[1]].map(Some);
        let descriptors = [&[stdin.as_ref().map(AsFd::as_fd)][..], &others].concat();
        Ok(Self {
            child: Mutex::new(Some(Child::spawn(&command, confinement, &descriptors)?)),
            output,
            keyboard,
            progress: progress.clone(),
            is_own,
            confinement: confinement.clone(),
            host: process::id(),
        })
    }

    /// Shows what it has printed. While it `is_busy`, a line that is still growing waits.
    pub fn show_output(&self, is_busy: bool) {
        for (stream, text) in self.output.take(is_busy) {
            self.progress.print(stream, &text, self.is_own);
        }
    }

    /// Waits for the user to type a line if the worker has asked for one, and tells whether it had.
    pub fn pass_typed_line(&self) -> bool {
        let Some(mut keyboard) = self.keyboard.as_ref() else { return false };
        if rustix::io::ioctl_fionread(keyboard).unwrap_or(0) == 0
            || keyboard.read(&mut [0]).is_err()
        {
            return false;
        }
        let line = self.progress.read_line(|| self.show_output(false));
        let length = (line.len() as u32).to_le_bytes();
        // A worker that has gone is noticed on its own socket.
        let _ = keyboard.write_all(&[&length, line.as_bytes()].concat());
        true
    }

    fn child(&self) -> MutexGuard<'_, Option<Child>> {
        self.child.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn with_own_child<T>(&self, call: impl FnOnce(&mut Child) -> T) -> Option<T> {
        (self.host == process::id()).then(|| self.child().as_mut().map(call)).flatten()
    }

    pub fn has_exited(&self) -> bool {
        self.with_own_child(Child::has_exited).unwrap_or(true)
    }

    /// Kills the process of this id if it is one that the worker has started, and tells whether it is.
    pub fn kill_fork(&self, id: i32) -> bool {
        self.with_own_child(|child| child.kill_descendant(id)).unwrap_or(false)
    }

    /// Waits up to `grace` for the process to exit, then kills it and all that it started.
    pub fn end(&self, grace: Duration) -> Finished {
        // A debugger that waits for a line would otherwise use up the grace.
        let keyboard = self.keyboard.as_ref().filter(|_| self.host == process::id());
        let _ = keyboard.map(|keyboard| keyboard.shutdown(std::net::Shutdown::Both));
        // The folder is taken, so that a second end has nothing to tell.
        let end = |it: &mut Child| (it.end(grace), it.scratch.clear(), it.scratch.keep_in.take());
        let Some((status, kept, keep_in)) = self.with_own_child(end) else {
            return Finished::default();
        };
        let is_in_store = kept == keep_in;
        self.show_output(false);
        if let Some(kept) = kept {
            // The workers of a vector keep theirs side by side.
            let shared = kept.parent().filter(|_| is_in_store && self.progress.members() > 1);
            self.progress.tell_of_files(&leftovers::notice(shared.unwrap_or(&kept)));
        }
        Finished { status, stdout: String::new(), tail: self.output.tail() }
    }

    /// Says how to lift the sandbox, if `error` reads like one of its denials.
    pub fn explain(&self, error: Error) -> Error {
        self.confinement.explain(error)
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.end(GRACE_ON_DROP);
        if self.host != process::id() {
            mem::forget(self.child.get_mut().ok().and_then(Option::take));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::ExitStatusExt;

    use super::*;
    use crate::{embedded_program, shared_file};

    fn start(mut command: Command, script: &str) -> (Worker, UnixStream) {
        let ((ours, theirs), memory) = (UnixStream::pair().unwrap(), shared_file().unwrap());
        command.args(["-c", script]).env("GREETING", "hello");
        let inherit = [theirs.as_fd(), memory.as_fd()];
        let (confinement, progress) = (Confinement::default(), Progress::default());
        (Worker::spawn(command, &confinement, inherit, &progress, false).unwrap(), ours)
    }

    #[test]
    fn it_gives_the_status_and_the_end_of_a_flood() {
        let shell = embedded_program(std::fs::read("/bin/sh").unwrap().leak()).unwrap();
        let script = "seq 200000; read name <&3; echo $GREETING $name; exit 7";
        let (worker, mut socket) = start(shell, script);
        socket.write_all(b"world\n").unwrap();
        let finished = worker.end(Duration::from_secs(120));
        assert_eq!(finished.status.code(), Some(7), "{}", finished.tail);
        assert!(finished.tail.ends_with("199999\n200000\nhello world"), "{}", finished.tail);
        assert!(finished.tail.len() < 1000);
    }

    #[test]
    fn one_that_ignores_all_requests_is_killed() {
        let script = "trap '' TERM INT HUP; echo >&3; sleep 300";
        let (worker, mut socket) = start(Command::new("sh"), script);
        socket.read_exact(&mut [0]).unwrap();
        assert!(!worker.has_exited());
        assert_eq!(worker.end(Duration::ZERO).status.signal(), Some(libc::SIGKILL));
        assert_eq!(socket.read(&mut [0]).unwrap(), 0, "`sleep` no longer holds the socket");
    }
}
