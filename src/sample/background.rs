//! Runs a sampler on a thread of its own.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread::{self, JoinHandle};

use super::{Metrics, Sample, Sampler, usage};
use crate::{Error, ErrorKind, Result};

const DEFAULT_QUEUE_SIZE: usize = 5;
const MAX_QUEUE_SIZE: usize = 1 << 16;

/// A sampler that plays ahead on a background thread, while its queue has room.
///
/// As an iterator it gives samples until the first error. Dropping it stops the thread after the
/// step that is under way, and closes the environments. A worker that is slow to answer is ended.
pub struct AsyncSampler {
    /// Dropped before the thread is joined, which wakes a thread that waits on a full queue.
    queue: Receiver<Result<Sample>>,
    metrics: Metrics,
    _thread: Running,
}

struct Running {
    is_wanted: Arc<AtomicBool>,
    abandon: Arc<dyn Fn() + Send + Sync>,
    thread: Option<JoinHandle<()>>,
}

impl AsyncSampler {
    /// Starts sampling, with a queue of five samples.
    pub fn new(sampler: Sampler) -> Result<Self> {
        Self::with_queue_size(sampler, DEFAULT_QUEUE_SIZE)
    }

    /// Starts sampling, with a queue of `size` samples.
    pub fn with_queue_size(sampler: Sampler, size: usize) -> Result<Self> {
        if !(1..=MAX_QUEUE_SIZE).contains(&size) {
            return Err(usage(format!("a queue's size must be from 1 to {MAX_QUEUE_SIZE}")));
        }
        Self::start(sampler, size, true)
    }

    /// Starts sampling for the sake of metrics and callbacks alone: samples are thrown away, and
    /// only an error is queued.
    pub fn discarding(sampler: Sampler) -> Result<Self> {
        Self::start(sampler, 1, false)
    }

    /// Waits for the next sample, or the error that ended the thread.
    pub fn sample(&mut self) -> Result<Sample> {
        self.next().unwrap_or_else(|| Err(Error::new(ErrorKind::Closed, "the sampler has failed")))
    }

    /// Like [`sample`](Self::sample), but gives `None` where that would wait.
    pub fn try_sample(&mut self) -> Option<Result<Sample>> {
        match self.queue.try_recv() {
            Err(std::sync::mpsc::TryRecvError::Empty) => None,
            received => Some(received.unwrap_or_else(|_| self.sample())),
        }
    }

    /// The handle to this sampler's metrics.
    pub fn metrics(&self) -> Metrics {
        self.metrics.clone()
    }

    fn start(sampler: Sampler, size: usize, keeps: bool) -> Result<Self> {
        let (metrics, (sender, queue)) = (sampler.metrics(), sync_channel(size));
        let is_wanted = Arc::new(AtomicBool::new(true));
        let (shared, abandon) = (Arc::clone(&is_wanted), sampler.abandoner());
        let thread = thread::Builder::new()
            .name("envpull-sampler".into())
            .spawn(move || run(sampler, &sender, &shared, keeps))
            .map_err(|cause| {
                Error::new(ErrorKind::Io, format!("could not start a thread: {cause}"))
            })?;
        Ok(Self { queue, metrics, _thread: Running { is_wanted, abandon, thread: Some(thread) } })
    }
}

fn run(
    mut sampler: Sampler,
    queue: &SyncSender<Result<Sample>>,
    is_wanted: &AtomicBool,
    keeps: bool,
) {
    loop {
        let sample = || sampler.sample_while(|| is_wanted.load(Ordering::Relaxed));
        let sample = catch_unwind(AssertUnwindSafe(sample)).unwrap_or_else(|panic| {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
            Err(Error::new(ErrorKind::Panic, format!("the sampler's thread panicked: {text}")))
        });
        let has_failed = sample.is_err();
        let is_unheard = (keeps || has_failed) && queue.send(sample).is_err();
        if has_failed || is_unheard {
            return;
        }
    }
}

impl Iterator for AsyncSampler {
    type Item = Result<Sample>;

    fn next(&mut self) -> Option<Self::Item> {
        self.queue.recv().ok()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.is_wanted.store(false, Ordering::Relaxed);
        (self.abandon)();
        // The thread turns its panics into errors, and nobody is left to take one.
        let _ = self.thread.take().map(JoinHandle::join);
    }
}
