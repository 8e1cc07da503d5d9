//! One worker process: starting it, asking it, and telling why it ended.

use std::fmt;
use std::fs::File;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use envpull_base::{Error, ErrorKind, Result};
use envpull_sandbox::Worker;
use envpull_sdk::{Map, Value};

use super::channel::{Channel, Patience, Trouble};
use super::errors::system_failure;
use super::{Code, Program, wire};

const NATIVE_WORKER: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/native_worker"));
/// How long a worker that has closed its socket gets to finish dying.
const GRACE: Duration = Duration::from_secs(2);

/// A worker process and the ways to it.
pub(super) struct Link {
    pub(super) channel: Channel,
    /// The worker that was started, which its copies share.
    process: Arc<Worker>,
    role: Role,
    pub(super) file: Arc<File>,
    /// What answers its callbacks, and its first row in the whole vector.
    pub(super) callbacks: Option<(Callbacks, usize)>,
    pub(super) has_called_back: bool,
    /// The process that started the worker. A forked copy must not speak on its socket.
    pub(super) host: u32,
    pub(super) ended: bool,
}

#[derive(Clone, Copy)]
enum Role {
    /// The worker that was started, or a copy on one of its threads.
    Whole,
    /// A fork, and the process id that it claims.
    Fork(i32),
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
        let process = Worker::spawn(command, &program.confinement, inherit, progress, can_ask)?;
        let channel = Channel::new(ours, patience).map_err(system_failure)?;
        Ok(Self {
            channel,
            process: Arc::new(process),
            role: Role::Whole,
            file: Arc::new(file),
            callbacks: None,
            has_called_back: false,
            host: std::process::id(),
            ended: false,
        })
    }

    /// Another link to the same processes.
    fn beside(&self, channel: Channel, file: Arc<File>) -> Self {
        let (process, callbacks) = (self.process.clone(), self.callbacks.clone());
        Self { channel, process, file, callbacks, ..*self }
    }

    /// Has the worker copy itself onto `file`, and gives the link to the copy; or what is in the way.
    pub(super) fn fork(&mut self, file: File) -> Result<Result<Self, String>> {
        let (ours, theirs) = UnixStream::pair().map_err(system_failure)?;
        let channel = Channel::new(ours, self.channel.patience.apart()).map_err(system_failure)?;
        if let Value::Text(obstacle) = self.ask(wire::COPY, &Value::Null)? {
            return Ok(Err(obstacle));
        }
        let sent = self.channel.send_descriptors(wire::FORK, [theirs.as_fd(), file.as_fd()]);
        sent.map_err(|trouble| self.explain(trouble))?;
        let role = match self.receive()? {
            Value::Text(obstacle) => return Ok(Err(obstacle)),
            id => id.to().map_or(Role::Whole, Role::Fork),
        };
        let mut copy = self.beside(channel, Arc::new(file));
        copy.role = role;
        // It says when it is ready, and only its first use waits for that.
        copy.channel.expect_greeting();
        Ok(Ok(copy))
    }

    /// A fork ends with the worker that was started, though nobody may have asked it anything since.
    pub(super) fn has_ended(&self) -> bool {
        self.ended || self.process.has_exited()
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
        loop {
            let reply = self.channel.receive(&self.process);
            self.process.show_output(false);
            match reply {
                Err(Trouble::Calls(message)) => self.call_back(message)?,
                reply => return reply.map_err(|trouble| self.explain(trouble)),
            }
        }
    }

    #[cold]
    fn call_back(&mut self, message: Value) -> Result<()> {
        self.has_called_back = true;
        let line = self.channel.lend().map_err(system_failure);
        let answer = match (self.callbacks.clone(), line) {
            (Some((callbacks, first)), Ok(line)) => {
                let line = self.beside(line, self.file.clone());
                let (answer, line) = callbacks.answer(first, message, line);
                let is_idle = line.is_some_and(|it| !(it.ended || it.channel.is_owed()));
                is_idle.then_some(answer)
            }
            _ => None,
        };
        let Some(answer) = answer else {
            let message = "the worker called a function of the caller's, and that was cut off";
            return Err(self.explain(Trouble::Fatal(Error::new(ErrorKind::Protocol, message))));
        };
        // The worker waits for an answer, even if this one is too large.
        self.send(wire::RETURN, &answer).or_else(|error| {
            let raised = Map::new().with("raised", "ValueError").with("message", error.message());
            if self.ended { Err(error) } else { self.send(wire::RETURN, &raised.into()) }
        })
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
            Trouble::Calls(_) => unreachable!("`receive` answers a callback"),
        };
        self.ended = true;
        if let Role::Fork(id) = self.role
            && !self.process.has_exited()
            && (fatal.is_none() || self.process.kill_fork(id))
        {
            let crashed = || Error::new(ErrorKind::WorkerCrashed, "the copy's process ended");
            return fatal.unwrap_or_else(crashed);
        }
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
        // A fork that is at work would not see its socket end. One that is only starting will.
        if let (Role::Fork(id), true) = (self.role, self.channel.is_at_work() && !self.ended) {
            self.process.kill_fork(id);
        }
        self.hang_up();
    }
}

type Respond = dyn Fn(usize, Value, Line) -> Value + Send + Sync;

/// Answers `callback` messages, by which a Python worker calls a function that stays in its caller.
#[derive(Clone)]
pub struct Callbacks(Arc<Respond>);

impl Callbacks {
    /// `answer` gets the worker's first row and its message, and gives the value of a `return`.
    pub fn new(answer: impl Fn(usize, Value, Line) -> Value + Send + Sync + 'static) -> Self {
        Self(Arc::new(answer))
    }

    /// Gives the answer, and `link` back.
    fn answer(&self, first: usize, message: Value, link: Link) -> (Value, Option<Link>) {
        let line = Line(Arc::new(Mutex::new(Some(link))));
        let answer = self.0(first, message, line.clone());
        (answer, line.0.lock().unwrap_or_else(PoisonError::into_inner).take())
    }
}

impl fmt::Debug for Callbacks {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Callbacks")
    }
}

/// The way to a worker while it waits for a callback, whose arguments may be handles.
#[derive(Clone)]
pub struct Line(Arc<Mutex<Option<Link>>>);

impl Line {
    /// Makes a `reach` request of the worker's first row.
    pub fn reach(&self, request: Map) -> Result<Value> {
        let mut link = self.0.try_lock().ok();
        let over = || Error::new(ErrorKind::Closed, "the call from the environment is over");
        let link = link.as_mut().and_then(|link| link.as_mut()).ok_or_else(over)?;
        link.ask(wire::REACH, &request.with("row", 0).into())
    }
}
