//! Runs a sampler on a thread of its own.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use envpull_base::{Error, ErrorKind, Result};

use super::failure::usage;
use super::{Metrics, Prefetched, Prefetcher, Sample, Sampler};

const DEFAULT_QUEUE_SIZE: usize = 5;
const MAX_QUEUE_SIZE: usize = 1 << 16;

/// A sampler that plays ahead on a background thread, while its queue has room.
///
/// As an iterator it gives samples until the first error. Dropping it stops the thread after the
/// step that is under way, and closes the environments. A worker that is slow to answer is ended.
pub struct AsyncSampler {
    queue: Arc<Prefetcher<Sample, Error>>,
    metrics: Metrics,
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
        // One more, for the sample that is made while the queue is full.
        Self::start(sampler, Prefetcher::new(size + 1, false))
    }

    /// Starts sampling for the sake of metrics and callbacks alone: samples are thrown away, and
    /// only an error is queued.
    pub fn discarding(sampler: Sampler) -> Result<Self> {
        Self::start(sampler, Prefetcher::new(1, true))
    }

    /// Waits for the next sample, or the error that ended the thread.
    pub fn sample(&mut self) -> Result<Sample> {
        self.next().unwrap_or_else(|| Err(Error::new(ErrorKind::Closed, "the sampler has failed")))
    }

    /// Like [`sample`](Self::sample), but gives `None` where that would wait.
    pub fn try_sample(&mut self) -> Option<Result<Sample>> {
        match self.queue.take(Duration::ZERO) {
            Prefetched::Ready(next) => Some(next),
            Prefetched::Pending => None,
            Prefetched::Closed => Some(self.sample()),
        }
    }

    /// The handle to this sampler's metrics.
    pub fn metrics(&self) -> Metrics {
        self.metrics.clone()
    }

    fn start(mut sampler: Sampler, queue: Prefetcher<Sample, Error>) -> Result<Self> {
        let (metrics, abandon) = (sampler.metrics(), sampler.abandoner());
        let (queue, is_wanted) = (Arc::new(queue), Arc::new(AtomicBool::new(true)));
        let shared = (Arc::clone(&queue), Arc::clone(&is_wanted));
        let thread = thread::Builder::new()
            .name("envpull-sampler".into())
            .spawn(move || shared.0.run(|| sample_caught(&mut sampler, &shared.1)))
            .map_err(|cause| {
                Error::new(ErrorKind::Io, format!("could not start a thread: {cause}"))
            })?;
        Ok(Self { queue, metrics, is_wanted, abandon, thread: Some(thread) })
    }
}

fn sample_caught(sampler: &mut Sampler, is_wanted: &AtomicBool) -> Result<Sample> {
    let sample = || sampler.sample_while(|| is_wanted.load(Ordering::Relaxed));
    catch_unwind(AssertUnwindSafe(sample)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
        Err(Error::new(ErrorKind::Panic, format!("the sampler's thread panicked: {text}")))
    })
}

impl Iterator for AsyncSampler {
    type Item = Result<Sample>;

    fn next(&mut self) -> Option<Self::Item> {
        match self.queue.take(Duration::MAX) {
            Prefetched::Ready(next) => Some(next),
            _ => None,
        }
    }
}

impl Drop for AsyncSampler {
    fn drop(&mut self) {
        self.queue.close();
        self.is_wanted.store(false, Ordering::Relaxed);
        (self.abandon)();
        // The thread turns its panics into errors, and nobody is left to take one.
        let _ = self.thread.take().map(JoinHandle::join);
    }
}
