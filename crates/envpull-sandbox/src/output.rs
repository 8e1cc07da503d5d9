//! What a worker prints, held until the host's own thread shows it.

use std::io::{self, PipeReader, PipeWriter, Read};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{mem, thread};

use envpull_base::progress::Stream;
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::tail::Tail;

/// The most of one stream that waits to be shown.
const MAX_WAITING: usize = 4 << 20;

const AT_ONCE: Timespec = Timespec { tv_sec: 0, tv_nsec: 0 };

pub(super) struct Output {
    /// Stderr, and then stdout if that is apart.
    pipes: Vec<PipeReader>,
    printed: Mutex<Printed>,
}

#[derive(Default)]
struct Printed {
    tail: Tail,
    waiting: [Waiting; 2],
}

#[derive(Default)]
struct Waiting {
    bytes: Vec<u8>,
    left_out: usize,
    /// The length of the unfinished line that the last look held back.
    held_back: usize,
}

impl Output {
    /// Also gives the worker's stdout and stderr. As one pipe, they spare the host a descriptor.
    pub(super) fn start(as_one: bool) -> io::Result<(Arc<Self>, [PipeWriter; 2])> {
        let (errors, stderr) = io::pipe()?;
        let (pipes, stdout) = if as_one {
            (vec![errors], stderr.try_clone()?)
        } else {
            io::pipe().map(|(results, stdout)| (vec![errors, results], stdout))?
        };
        let output = Arc::new(Self { pipes, printed: Mutex::default() });
        let filled = Arc::clone(&output);
        // Printing must not block a worker while the host is busy elsewhere.
        let draining = thread::Builder::new().name("envpull-output".into()).stack_size(256 << 10);
        draining.spawn(move || filled.drain())?;
        Ok((output, [stdout, stderr]))
    }

    fn drain(&self) {
        let mut open: Vec<_> = self.pipes.iter().map(|it| PollFd::new(it, PollFlags::IN)).collect();
        while !open.is_empty() {
            if poll(&mut open, None).is_ok() {
                drop(self.collect());
                open.retain(|it| (it.revents() - PollFlags::IN).is_empty());
            }
        }
    }

    /// Reads what is in the pipes now. Only the holder of the lock reads, so no read can block.
    fn collect(&self) -> MutexGuard<'_, Printed> {
        let mut printed = self.printed.lock().unwrap_or_else(PoisonError::into_inner);
        let pipe = |at: usize| &self.pipes[at.min(self.pipes.len() - 1)];
        let mut ready = [0, 1].map(|at| PollFd::new(pipe(at), PollFlags::IN));
        if poll(&mut ready[..self.pipes.len()], Some(&AT_ONCE)) == Ok(0) {
            return printed;
        }
        let Printed { tail, waiting } = &mut *printed;
        for (pipe, waiting) in self.pipes.iter().zip(waiting).rev() {
            let before = waiting.bytes.len();
            let there = rustix::io::ioctl_fionread(pipe).unwrap_or(0);
            let _ = pipe.take(there).read_to_end(&mut waiting.bytes);
            tail.push(&waiting.bytes[before..]);
            waiting.left_out += waiting.bytes.len().saturating_sub(MAX_WAITING);
            waiting.bytes.truncate(MAX_WAITING);
        }
        printed
    }

    /// What has been printed since the last time. While the worker `is_busy`, a line that is still
    /// growing stays behind.
    pub(super) fn take(&self, is_busy: bool) -> Vec<(Stream, String)> {
        let mut printed = self.collect();
        let streams = [Stream::Stderr, Stream::Stdout].into_iter().zip(&mut printed.waiting).rev();
        let spoken = streams.filter(|(_, waiting)| !waiting.bytes.is_empty());
        spoken.map(|(stream, waiting)| (stream, waiting.take(is_busy))).collect()
    }

    /// The last lines of both streams.
    pub(super) fn tail(&self) -> String {
        self.collect().tail.text()
    }
}

impl Waiting {
    fn take(&mut self, is_busy: bool) -> String {
        let is_growing = is_busy && self.bytes.len() > self.held_back;
        let ends_line = |byte: &u8| matches!(byte, b'\n' | b'\r');
        let whole_lines = self.bytes.iter().rposition(ends_line).map_or(0, |at| at + 1);
        let rest = self.bytes.split_off(if is_growing { whole_lines } else { self.bytes.len() });
        self.held_back = rest.len();
        let text = String::from_utf8_lossy(&mem::replace(&mut self.bytes, rest)).into_owned();
        match mem::take(&mut self.left_out) {
            0 => text,
            count => format!("{text}\n[{count} bytes are left out: over 4 MiB came at once]\n"),
        }
    }
}
