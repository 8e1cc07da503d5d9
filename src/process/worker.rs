//! A long-lived child that is talked to over two inherited descriptors.

use std::io::{self, PipeReader, Read};
use std::os::fd::{AsFd, BorrowedFd};
use std::path::Path;
use std::process::{self, Command};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{mem, thread};

use super::child::Child;
use super::tail::Tail;
use super::{Confinement, Finished};
use crate::error::IoContext;
use crate::{Error, Result};

/// Time for a worker whose socket was closed to shut its engines down.
const GRACE_ON_DROP: Duration = Duration::from_secs(2);

/// Dropping it ends the process and all that it started, and removes its scratch folder.
pub(crate) struct Worker {
    /// Taken only by `drop`.
    child: Option<Child>,
    output: Arc<Output>,
    confinement: Confinement,
    /// The process that started it. A forked copy of that has no say over it.
    host: u32,
}

impl Worker {
    /// Starts `command` in a scratch folder, with `inherit` as its descriptors 3 and 4.
    ///
    /// Of `command`, the program, arguments, folder and explicit variables count.
    pub(crate) fn spawn(
        command: Command,
        confinement: &Confinement,
        inherit: [BorrowedFd<'_>; 2],
    ) -> Result<Self> {
        let program = Path::new(command.get_program());
        let (reader, writer) = io::pipe().doing("start", program)?;
        let output = Arc::new(Output::default());
        let filled = Arc::clone(&output);
        let draining = thread::Builder::new().name("envpull-output".into()).stack_size(256 << 10);
        draining.spawn(move || filled.drain(reader)).doing("start", program)?;
        let descriptors = [writer.as_fd(), writer.as_fd(), inherit[0], inherit[1]];
        let child = Some(Child::spawn(&command, confinement, &descriptors)?);
        Ok(Self { child, output, confinement: confinement.clone(), host: process::id() })
    }

    fn own_child(&mut self) -> Option<&mut Child> {
        self.child.as_mut().filter(|_| self.host == process::id())
    }

    pub(crate) fn has_exited(&mut self) -> bool {
        self.own_child().is_none_or(Child::has_exited)
    }

    /// Waits up to `grace` for the process to exit, then kills it and all that it started.
    pub(crate) fn end(&mut self, grace: Duration) -> Finished {
        let (status, tail) = match self.own_child() {
            Some(child) => (child.end(grace), self.output.last_words()),
            None => Default::default(),
        };
        Finished { status, stdout: String::new(), tail }
    }

    /// Says how to lift the sandbox, if `error` reads like one of its denials.
    pub(crate) fn explain(&self, error: Error) -> Error {
        self.confinement.explain(error)
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.end(GRACE_ON_DROP);
        if self.host != process::id() {
            mem::forget(self.child.take());
        }
    }
}

#[derive(Default)]
struct Output {
    printed: Mutex<Printed>,
    closed: Condvar,
}

#[derive(Default)]
struct Printed {
    tail: Tail,
    is_complete: bool,
}

impl Output {
    fn printed(&self) -> MutexGuard<'_, Printed> {
        self.printed.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Reads until the end, so that printing never blocks the worker.
    fn drain(&self, mut pipe: PipeReader) {
        let mut chunk = [0; 8192];
        loop {
            match pipe.read(&mut chunk) {
                Ok(count @ 1..) => self.printed().tail.push(&chunk[..count]),
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
                _ => break,
            }
        }
        drop(pipe);
        self.printed().is_complete = true;
        self.closed.notify_all();
    }

    /// The wait is bounded, since a process that could not be killed may hold the pipe open.
    fn last_words(&self) -> String {
        let limit = Duration::from_secs(1);
        let waited = self.closed.wait_timeout_while(self.printed(), limit, |it| !it.is_complete);
        waited.unwrap_or_else(PoisonError::into_inner).0.tail.text()
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::os::unix::net::UnixStream;
    use std::os::unix::process::ExitStatusExt;

    use super::*;
    use crate::process::{embedded_program, shared_file};

    fn start(mut command: Command, script: &str) -> (Worker, UnixStream) {
        let ((ours, theirs), memory) = (UnixStream::pair().unwrap(), shared_file().unwrap());
        command.args(["-c", script]).env("GREETING", "hello");
        let inherit = [theirs.as_fd(), memory.as_fd()];
        (Worker::spawn(command, &Confinement::default(), inherit).unwrap(), ours)
    }

    #[test]
    fn it_gives_the_status_and_the_end_of_a_flood() {
        let shell = embedded_program(std::fs::read("/bin/sh").unwrap().leak()).unwrap();
        let script = "seq 200000; read name <&3; echo $GREETING $name >&2; exit 7";
        let (mut worker, mut socket) = start(shell, script);
        socket.write_all(b"world\n").unwrap();
        let finished = worker.end(Duration::from_secs(120));
        assert_eq!(finished.status.code(), Some(7), "{}", finished.tail);
        assert!(finished.tail.ends_with("199999\n200000\nhello world"), "{}", finished.tail);
        assert!(finished.tail.len() < 1000);
    }

    #[test]
    fn one_that_ignores_all_requests_is_killed() {
        let script = "trap '' TERM INT HUP; echo >&3; sleep 300";
        let (mut worker, mut socket) = start(Command::new("sh"), script);
        socket.read_exact(&mut [0]).unwrap();
        assert!(!worker.has_exited());
        assert_eq!(worker.end(Duration::ZERO).status.signal(), Some(libc::SIGKILL));
        assert_eq!(socket.read(&mut [0]).unwrap(), 0, "`sleep` no longer holds the socket");
    }
}
