//! Requests to one worker and its replies, with a limit on how long the host waits.

use std::cell::LazyCell;
use std::io::{self, IoSlice, Write};
use std::mem::MaybeUninit;
use std::os::fd::BorrowedFd;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use envpull_base::{Error, ErrorKind, Progress, Result, machine};
use envpull_sandbox::Worker;
use envpull_sdk::{Map, Value};
use rustix::buffer::spare_capacity;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};

use super::errors::{impossible, reported, system_failure};
use super::wire;

/// How often a wait looks up for an interrupt, or for a worker that died with its socket still open
/// in a process that it started.
const GLANCE: Timespec = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };
/// How long the host polls on, where it has a CPU to itself. If it slept, a worker and its engine
/// would spread over two CPUs and wake each other there, which cost Doom a quarter of its speed.
const LINGER: Duration = Duration::from_millis(5);
/// Some microseconds' worth.
const PAUSES: u32 = 256;
/// The most warnings that one worker may show.
const MAX_WARNINGS: usize = 100;

/// How a host waits for its workers.
#[derive(Clone)]
pub(crate) struct Patience {
    pub(crate) timeout: Duration,
    pub(crate) progress: Progress,
    /// How long each side polls before it sleeps.
    pub(crate) spin: Duration,
    /// The CPUs that the program may use, if they outnumber its workers; else zero.
    pub(crate) spare_cpus: usize,
    /// Set from another thread, to end a wait whose answer nobody wants any more.
    pub(crate) abandoned: Arc<AtomicBool>,
}

impl Default for Patience {
    fn default() -> Self {
        let timeout = Duration::from_secs(300);
        Self {
            timeout,
            progress: Progress::default(),
            spin: Duration::ZERO,
            spare_cpus: 0,
            abandoned: Arc::default(),
        }
    }
}

impl Patience {
    /// The same, for another environment.
    pub(super) fn apart(&self) -> Self {
        Self { abandoned: Arc::default(), ..self.clone() }
    }
}

/// Why a request has no answer.
pub(super) enum Trouble {
    /// The worker reported a failure, or the wait was interrupted. The channel can be used again.
    Passing(Error),
    /// The worker hung or broke the protocol, and must be ended.
    Fatal(Error),
    /// The worker has gone.
    Gone,
    /// The worker calls a function of the caller's, and goes on once it has a `return`.
    Calls(Value),
}

pub(super) struct Channel {
    socket: UnixStream,
    pub(super) patience: Patience,
    outgoing: Vec<u8>,
    /// How much of `outgoing` has been written.
    sent: usize,
    incoming: Vec<u8>,
    /// When the request that still lacks its reply was made.
    asked: Option<Instant>,
    warnings: usize,
    /// Whether the socket is another channel's, which alone hangs up.
    is_lent: bool,
    /// How long the last reply took, which tells whether polling is likely to meet the next.
    last_wait: Duration,
}

impl Channel {
    pub(super) fn new(socket: UnixStream, patience: Patience) -> io::Result<Self> {
        socket.set_nonblocking(true)?;
        let (outgoing, incoming) = (Vec::new(), Vec::new());
        Ok(Self {
            socket,
            patience,
            outgoing,
            sent: 0,
            incoming,
            asked: None,
            warnings: 0,
            is_lent: false,
            last_wait: Duration::MAX,
        })
    }

    /// Whether a reply is still due, as it is after an interrupt.
    pub(super) fn is_owed(&self) -> bool {
        self.asked.is_some()
    }

    /// A second channel on the socket of this one, which must have nothing under way.
    pub(super) fn lend(&self) -> io::Result<Self> {
        Ok(Self { is_lent: true, ..Self::new(self.socket.try_clone()?, self.patience.clone())? })
    }

    /// Counts on a reply that no request has asked for.
    pub(super) fn expect_greeting(&mut self) {
        self.asked = Some(Instant::now());
    }

    /// Whether a request is unanswered.
    pub(super) fn is_at_work(&self) -> bool {
        self.is_owed() && !self.outgoing.is_empty()
    }

    /// Sends a request with no value, and two descriptors with it.
    pub(super) fn send_descriptors(
        &mut self,
        kind: u8,
        given: [BorrowedFd; 2],
    ) -> Result<(), Trouble> {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))];
        let mut control = SendAncillaryBuffer::new(&mut space);
        control.push(SendAncillaryMessage::ScmRights(&given));
        self.outgoing = vec![1, 0, 0, 0, kind];
        let message = [IoSlice::new(&self.outgoing)];
        let sent = sendmsg(&self.socket, &message, &mut control, SendFlags::empty());
        self.sent = sent.map_err(|cause| match cause {
            rustix::io::Errno::PIPE | rustix::io::Errno::CONNRESET => Trouble::Gone,
            other => Trouble::Passing(system_failure(other.into())),
        })?;
        self.asked = Some(Instant::now());
        Ok(())
    }

    /// Starts the clock of the reply that is due again.
    pub(super) fn renew(&mut self) {
        self.asked = self.asked.map(|_| Instant::now());
    }

    /// Begins to send a request. What the socket cannot take now is sent by `receive`.
    pub(super) fn send(&mut self, kind: u8, request: &Value) -> Result<(), Trouble> {
        if let Err(flaw) = wire::encode(&mut self.outgoing, kind, request) {
            self.sent = self.outgoing.len();
            return Err(Trouble::Passing(Error::new(ErrorKind::Limit, flaw)));
        }
        (self.sent, self.asked) = (0, Some(Instant::now()));
        self.flush()
    }

    fn flush(&mut self) -> Result<(), Trouble> {
        while self.sent < self.outgoing.len() {
            match self.socket.write(&self.outgoing[self.sent..]) {
                Ok(count) => self.sent += count,
                Err(error) if is_passing(&error) => break,
                Err(_) => return Err(Trouble::Gone),
            }
        }
        Ok(())
    }

    /// Waits for the reply from `worker`, and meanwhile serves as its terminal.
    pub(super) fn receive(&mut self, worker: &Worker) -> Result<Value, Trouble> {
        let mut asked = self.asked.unwrap_or_else(Instant::now);
        let (cpus, was_prompt) = (self.patience.spare_cpus, self.last_wait < LINGER);
        // Where no CPU is spare, polling for a slow reply takes time from the worker that gives it.
        let is_slow = cpus == 0 && self.last_wait > 2 * self.patience.spin;
        let spin = if is_slow { Duration::ZERO } else { self.patience.spin };
        // A worker that hands a step to an engine shows as two threads, though they take turns.
        let lingers = LazyCell::new(|| cpus > 0 && was_prompt && machine::none_waits_for(cpus + 1));
        loop {
            while let Some((kind, value)) = self.next_message().map_err(Trouble::Fatal)? {
                if let Some(reply) = self.read_reply(kind, value) {
                    (self.asked, self.last_wait) = (None, asked.elapsed());
                    return reply;
                }
            }
            self.flush()?;
            match self.read_more() {
                Ok(0) => return Err(Trouble::Gone),
                Ok(_) => {
                    // A worker that never stops talking must meet the timeout too.
                    if self.warnings <= MAX_WARNINGS {
                        continue;
                    }
                }
                Err(error) if is_passing(&error) => {}
                Err(_) => return Err(Trouble::Gone),
            }
            let waited = asked.elapsed();
            if waited < spin {
                std::thread::yield_now();
            } else if waited < LINGER && *lingers {
                // System calls back to back would slow a worker that shares this core.
                (0..PAUSES).for_each(|_| std::hint::spin_loop());
                std::thread::yield_now();
            } else if waited > self.patience.timeout {
                let message = format!("the worker gave no answer in {:?}", self.patience.timeout);
                let hint = "if it is only slow, allow more time with the timeout option (`--timeout SECONDS`)";
                return Err(Trouble::Fatal(
                    Error::new(ErrorKind::Timeout, message).with_hint(hint),
                ));
            } else if !self.sleep() {
                worker.show_output(true);
                if worker.pass_typed_line() {
                    // The user's time in a debugger is not the worker's.
                    asked = *self.asked.insert(Instant::now());
                }
                if worker.has_exited() {
                    return Err(Trouble::Gone);
                }
                if self.patience.abandoned.load(Ordering::Relaxed) {
                    return Err(Trouble::Fatal(Error::new(ErrorKind::Closed, "it was closed")));
                }
                self.patience.progress.check_interrupt().map_err(Trouble::Passing)?;
            }
        }
    }

    /// Adds to `incoming`, in larger pieces once a reply has said that it is long.
    fn read_more(&mut self) -> io::Result<usize> {
        let length = self.incoming.first_chunk().map_or(0, |it| u32::from_le_bytes(*it) as usize);
        self.incoming.reserve(length.clamp(4 << 10, 256 << 10));
        Ok(rustix::io::read(&self.socket, spare_capacity(&mut self.incoming))?)
    }

    /// Sleeps for at most a glance, and tells whether the socket woke it.
    fn sleep(&self) -> bool {
        let is_sending = self.sent < self.outgoing.len();
        let events = if is_sending { PollFlags::IN | PollFlags::OUT } else { PollFlags::IN };
        poll(&mut [PollFd::new(&self.socket, events)], Some(&GLANCE)).is_ok_and(|ready| ready > 0)
    }

    fn next_message(&mut self) -> Result<Option<(u8, Value)>> {
        let unreadable = |flaw| impossible(format!("the worker's reply is unreadable: {flaw}"));
        let Some((length, rest)) = self.incoming.split_first_chunk() else { return Ok(None) };
        let length =
            wire::checked_length(u32::from_le_bytes(*length) as usize).map_err(unreadable)?;
        let Some(message) = rest.get(..length) else { return Ok(None) };
        let message = wire::decode(message).map_err(unreadable)?;
        self.incoming.drain(..4 + length);
        Ok(Some(message))
    }

    /// The outcome that a message gives, or `None` for a warning.
    fn read_reply(&mut self, kind: u8, value: Value) -> Option<Result<Value, Trouble>> {
        match (kind, value) {
            (wire::DONE, value) => Some(Ok(value)),
            (wire::CALLBACK, message) => Some(Err(Trouble::Calls(message))),
            (wire::FAILED, Value::Map(failure)) => {
                Some(Err(Trouble::Passing(read_failure(&failure))))
            }
            (wire::WARNING, Value::Text(text)) => {
                self.warnings += 1;
                if self.warnings <= MAX_WARNINGS {
                    self.patience.progress.warn(text);
                }
                None
            }
            _ => Some(Err(Trouble::Fatal(impossible(format!(
                "the worker sent a bad reply of kind {kind}"
            ))))),
        }
    }

    /// Tells the worker to close its environments and exit.
    pub(super) fn hang_up(&self) {
        if !self.is_lent {
            let _ = self.socket.shutdown(std::net::Shutdown::Both);
        }
    }
}

fn is_passing(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted)
}

fn read_failure(failure: &Map) -> Error {
    let text = |key| failure.get(key).and_then(Value::as_str);
    let (kind, message) =
        (text("kind").unwrap_or(""), text("message").unwrap_or("the worker failed"));
    let error = reported(kind, message, failure.get("row").and_then(Value::to));
    let error = error.with_exception(text("raised"));
    let error = error.with_refusal(failure.get("refusal") == Some(&Value::Bool(true)));
    if let Some(hint) = text("hint") { error.with_hint(hint) } else { error }
}
