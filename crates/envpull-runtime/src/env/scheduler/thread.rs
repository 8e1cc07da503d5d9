//! Persistent threads that each take one borrowed job at a time, with no allocation.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use std::sync::atomic::{AtomicPtr, AtomicU8};
use std::thread::{self, JoinHandle, Thread};
use std::time::{Duration, Instant};

/// How long a thread looks for its next event before it sleeps. Waking it costs about half of this.
const SPIN: Duration = Duration::from_micros(100);

const IDLE: u8 = 0;
const OFFERED: u8 = 1;
const TAKEN: u8 = 2;
const CLOSED: u8 = 3;

struct Work<'a> {
    work: &'a mut (dyn FnMut() + Send),
    caller: Thread,
    panic: Option<Box<dyn std::any::Any + Send>>,
}

impl Work<'_> {
    fn run(&mut self) {
        self.panic = catch_unwind(AssertUnwindSafe(&mut *self.work)).err();
    }
}

#[derive(Default)]
#[repr(align(128))]
struct Mailbox {
    state: AtomicU8,
    job: AtomicPtr<()>,
}

impl Mailbox {
    /// Moves an offer on to `state`, and tells whether this side won it.
    fn claim(&self, state: u8) -> bool {
        self.state.compare_exchange(OFFERED, state, AcqRel, Acquire).is_ok()
    }

    fn wait(&self, until: impl Fn(u8) -> bool) -> u8 {
        let started = Instant::now();
        loop {
            for _ in 0..32 {
                let state = self.state.load(Acquire);
                if until(state) {
                    return state;
                }
                std::hint::spin_loop();
            }
            // Yielding keeps the wait short where both threads share one CPU.
            if started.elapsed() < SPIN { thread::yield_now() } else { thread::park() }
        }
    }

    fn serve(&self) {
        while self.wait(|state| state != IDLE) != CLOSED {
            if self.claim(TAKEN) {
                // SAFETY: the caller does not touch the job, or return, until the mailbox is idle again.
                let job = unsafe { &mut *self.job.load(Acquire).cast::<Work>() };
                job.run();
                let caller = job.caller.clone();
                self.state.store(IDLE, Release);
                caller.unpark();
            }
        }
    }
}

/// One thread, started at its first job.
#[derive(Default)]
pub(super) struct PoolThread {
    mailbox: Arc<Mailbox>,
    /// The thread, and the process in which it runs.
    thread: Option<(JoinHandle<()>, u32)>,
}

impl PoolThread {
    /// Runs `there` on this thread while the caller runs `here`.
    ///
    /// If the thread has not begun by the time `here` is done, the caller takes the job back. So a
    /// thread that is asleep, short of a CPU or lost in a fork costs nothing but the offer.
    pub(super) fn alongside(&mut self, there: &mut (dyn FnMut() + Send), here: impl FnOnce()) {
        if self.thread.is_none() {
            let mailbox = self.mailbox.clone();
            let spawned =
                thread::Builder::new().name("envpull-step".into()).spawn(move || mailbox.serve());
            self.thread = spawned.ok().map(|thread| (thread, std::process::id()));
        }
        let mut job = Work { work: there, caller: thread::current(), panic: None };
        self.mailbox.job.store((&raw mut job).cast(), Release);
        self.mailbox.state.store(OFFERED, Release);
        if let Some((thread, _)) = &self.thread {
            thread.thread().unpark();
        }
        // A panic must not leave this frame while the other thread uses the job.
        let panic = catch_unwind(AssertUnwindSafe(here)).err();
        if self.mailbox.claim(IDLE) {
            job.run();
        } else {
            self.mailbox.wait(|state| state == IDLE);
        }
        if let Some(panic) = panic.or(job.panic) {
            std::panic::resume_unwind(panic);
        }
    }
}

impl Drop for PoolThread {
    fn drop(&mut self) {
        self.mailbox.state.store(CLOSED, Release);
        match self.thread.take() {
            Some((thread, process)) if process == std::process::id() => {
                thread.thread().unpark();
                let _ = thread.join();
            }
            // After a fork the thread does not exist.
            lost => std::mem::forget(lost),
        }
    }
}
