//! Makes batches ahead of their use, on a thread that the caller provides.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// The queue behind [`AsyncSampler`](super::AsyncSampler), for batches and errors of any type.
///
/// One thread calls [`run`](Self::run), and any others [`take`](Self::take). A binding brings a thread
/// of its own language, on which its policies can run.
pub struct Prefetcher<T, E> {
    queue: Mutex<Buffered<T, E>>,
    changed: Condvar,
    size: usize,
    discards: bool,
}

struct Buffered<T, E> {
    batches: VecDeque<T>,
    error: Option<E>,
    is_over: bool,
}

/// What [`Prefetcher::take`] found.
pub enum Prefetched<T, E> {
    /// The next batch or, after the last, the error that ended them.
    Ready(Result<T, E>),
    /// Nothing yet.
    Pending,
    /// Nothing more will come.
    Closed,
}

impl<T, E> Prefetcher<T, E> {
    /// One that keeps up to `size` batches ahead or, if it `discards`, throws them all away.
    pub fn new(size: usize, discards: bool) -> Self {
        let queue = Buffered { batches: VecDeque::new(), error: None, is_over: false };
        Self { queue: Mutex::new(queue), changed: Condvar::new(), size, discards }
    }

    /// Calls `make` whenever there is room, until it fails or the queue is [closed](Self::close).
    pub fn run(&self, mut make: impl FnMut() -> Result<T, E>) {
        let is_full =
            |queue: &mut Buffered<T, E>| !queue.is_over && queue.batches.len() >= self.size;
        while self.changed.wait_while(self.lock(), is_full).is_ok_and(|queue| !queue.is_over) {
            // Declared first, so that a batch that is not kept is dropped with the lock free.
            let made = make();
            let mut queue = self.lock();
            match made {
                Ok(_) if self.discards => continue,
                _ if queue.is_over => return,
                Ok(batch) => queue.batches.push_back(batch),
                Err(error) => (queue.error, queue.is_over) = (Some(error), true),
            }
            self.changed.notify_all();
        }
    }

    /// Waits for the next batch, for no longer than `timeout`.
    pub fn take(&self, timeout: Duration) -> Prefetched<T, E> {
        let is_empty = |queue: &mut Buffered<T, E>| !queue.is_over && queue.batches.is_empty();
        let waited = self.changed.wait_timeout_while(self.lock(), timeout, is_empty);
        let (mut queue, _) = waited.unwrap_or_else(PoisonError::into_inner);
        self.changed.notify_all();
        match queue.batches.pop_front().map(Ok).or_else(|| queue.error.take().map(Err)) {
            Some(next) => Prefetched::Ready(next),
            None if queue.is_over => Prefetched::Closed,
            None => Prefetched::Pending,
        }
    }

    /// Drops the batches that wait, and ends `run` after the one under way. An earlier error stays.
    pub fn close(&self) {
        let mut queue = self.lock();
        queue.is_over = true;
        let batches = std::mem::take(&mut queue.batches);
        drop(queue);
        self.changed.notify_all();
        drop(batches);
    }

    fn lock(&self) -> MutexGuard<'_, Buffered<T, E>> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
