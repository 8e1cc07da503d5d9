//! One worker process: starting it, asking it, and telling why it ended.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use envpull_base::{Error, ErrorKind, Result};
use envpull_sdk::Value;

use super::channel::{Channel, Patience, Trouble};
use super::{Code, Program};

const NATIVE_WORKER: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/native_worker"));
/// How long a worker that has closed its socket gets to finish dying.
const GRACE: Duration = Duration::from_secs(2);

pub(super) fn system_failure(cause: io::Error) -> Error {
    Error::new(ErrorKind::Io, format!("could not connect to a worker: {cause}"))
        .with_hint("if too many files are open, raise `ulimit -n` or use fewer workers")
}

/// A worker process and the ways to it.
pub(super) struct Link {
    pub(super) channel: Channel,
    process: envpull_sandbox::Worker,
    pub(super) file: File,
    /// The process that started the worker. A forked copy must not speak on its socket.
    pub(super) host: u32,
    pub(super) ended: bool,
}

impl Link {
    pub(super) fn start(program: &Program, patience: Patience) -> Result<Self> {
        let command = match &program.code {
            Code::Interpreted(interpreter) => interpreter.command()?,
            Code::Plugin(library) => {
                let mut command = envpull_sandbox::embedded_program(NATIVE_WORKER)?;
                command.arg(library);
                command
            }
            Code::BuiltIn(_) => unreachable!("a built-in environment never gets a worker"),
        };
        program.confinement.warn_if_unenforced(&patience.progress);
        let (ours, theirs) = UnixStream::pair().map_err(system_failure)?;
        let file = envpull_sandbox::shared_file()?;
        let (inherit, progress) = ([theirs.as_fd(), file.as_fd()], &patience.progress);
        let can_ask = program.is_dynamic();
        let process = envpull_sandbox::Worker::spawn(
            command,
            &program.confinement,
            inherit,
            progress,
            can_ask,
        )?;
        let channel = Channel::new(ours, patience).map_err(system_failure)?;
        Ok(Self { channel, process, file, host: std::process::id(), ended: false })
    }

    /// Makes sure that the worker is idle, so that a request may be made.
    pub(super) fn settle(&mut self) -> Result<()> {
        if self.host != std::process::id() {
            return Err(Error::new(
                ErrorKind::Closed,
                "its worker belongs to the process before the fork",
            )
            .with_hint("make the environment after the fork"));
        }
        if self.ended {
            return Err(Error::new(ErrorKind::NeedsReset, "its worker has ended")
                .with_hint("reset the environment, which starts a new worker"));
        }
        if self.channel.is_owed() {
            // The caller gave up on this reply, so only what stops the next request matters.
            self.channel.renew();
            if let Err(error) = self.receive()
                && (self.ended || self.channel.is_owed())
            {
                return Err(error);
            }
        }
        Ok(())
    }

    pub(super) fn send(&mut self, kind: u8, request: &Value) -> Result<()> {
        self.channel.send(kind, request).map_err(|trouble| self.explain(trouble))
    }

    pub(super) fn receive(&mut self) -> Result<Value> {
        let reply = self.channel.receive(&mut self.process);
        self.process.show_output(false);
        reply.map_err(|trouble| self.explain(trouble))
    }

    pub(super) fn ask(&mut self, kind: u8, request: &Value) -> Result<Value> {
        self.settle()?;
        self.send(kind, request)?;
        self.receive()
    }

    fn explain(&mut self, trouble: Trouble) -> Error {
        let (fatal, grace) = match trouble {
            Trouble::Passing(error) => return self.process.explain(error),
            Trouble::Fatal(error) => (Some(error), Duration::ZERO),
            Trouble::Gone => (None, GRACE),
        };
        self.ended = true;
        let finished = self.process.end(grace);
        let crashed = || {
            Error::new(ErrorKind::WorkerCrashed, format!("the worker ended ({})", finished.status))
        };
        let mut error = fatal.unwrap_or_else(crashed);
        if !finished.tail.trim().is_empty() {
            error =
                error.followed_by(format_args!("Its last output:\n{}", finished.tail.trim_end()));
        }
        self.process.explain(error)
    }

    pub(super) fn hang_up(&self) {
        if self.host == std::process::id() {
            self.channel.hang_up();
        }
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.hang_up();
    }
}
