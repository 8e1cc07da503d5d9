//! Runs a vector's shards side by side, where that pays.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::shard::{Shard, Window};
use super::threads::Helper;
use crate::ErrorKind;

/// Handing a shard to a thread pays only if the shard takes at least this long.
const WORTH_A_THREAD: Duration = Duration::from_micros(6);
/// Likewise for a plain pass over this many bytes.
const WORTH_SHARING: usize = 64 << 10;

/// Steps shards side by side: workers by asking all before waiting, native code on threads.
#[derive(Default)]
pub(super) struct Crew {
    /// One for each native shard but the first.
    helpers: Vec<Helper>,
    /// Whether the first shard's last step was long enough for threads to pay.
    threads_pay: bool,
    calls: u8,
}

impl Crew {
    pub(super) fn with_threads(helpers: usize) -> Self {
        Self { helpers: (0..helpers).map(|_| Helper::default()).collect(), ..Self::default() }
    }

    /// The helpers that are worth using for a pass over this many bytes.
    #[inline]
    fn helpers_for(&mut self, bytes: usize) -> Option<&mut [Helper]> {
        (self.threads_pay && bytes >= WORTH_SHARING).then_some(&mut self.helpers)
    }

    /// Copies a buffer that has something for every row. Each thread takes the part that it will
    /// read, since a serial pass would cap the gain from threads and move that part between caches.
    #[inline]
    pub(super) fn copy<T: Copy + Send + Sync>(&mut self, to: &mut [T], from: &[T]) {
        let Some(helpers) = self.helpers_for(size_of_val(from)) else {
            return to.copy_from_slice(from);
        };
        let size = from.len().div_ceil(helpers.len() + 1);
        let mut parts = to.chunks_mut(size).zip(from.chunks(size));
        share(helpers, &mut parts, &|(to, from)| to.copy_from_slice(from));
    }

    /// Whether `holds` is true of every part of such a buffer.
    #[inline]
    pub(super) fn all<T: Sync>(
        &mut self,
        items: &[T],
        holds: impl Fn(&[T]) -> bool + Sync,
    ) -> bool {
        let Some(helpers) = self.helpers_for(size_of_val(items)) else { return holds(items) };
        let all = AtomicBool::new(true);
        let mut parts = items.chunks(items.len().div_ceil(helpers.len() + 1));
        share(helpers, &mut parts, &|part| _ = all.fetch_and(holds(part), Ordering::Relaxed));
        all.into_inner()
    }

    /// Carries out the window's commands. Failures are left in the shards.
    #[inline]
    pub(super) fn play(&mut self, shards: &mut [Shard], mut window: Window) {
        match shards {
            [only] => only.play(&mut window),
            [first, rest @ ..] if !self.helpers.is_empty() => {
                let mut own = window.take(first.rows.len());
                // A short step is timed only now and then, since the clock would be much of it.
                let is_timed = self.threads_pay || self.calls % 16 < 2;
                let helpers = if self.threads_pay { &mut self.helpers[..] } else { &mut [] };
                spread(helpers, rest, window, &mut || {
                    let started = is_timed.then(Instant::now);
                    first.play(&mut own);
                    self.threads_pay = started.is_some_and(|at| at.elapsed() >= WORTH_A_THREAD);
                });
                self.calls = self.calls.wrapping_add(1);
            }
            workers => overlap(workers, window),
        }
    }
}

/// Does `work` on the first part here, and on each later part on the helper of that shard.
fn share<P: Send>(
    helpers: &mut [Helper],
    parts: &mut impl DoubleEndedIterator<Item = P>,
    work: &(impl Fn(P) + Sync),
) {
    let Some((helper, others)) = helpers.split_last_mut() else { return parts.for_each(work) };
    let mut last = parts.next_back();
    helper.alongside(&mut || last.take().into_iter().for_each(work), || share(others, parts, work));
}

/// Offers each shard to its own helper, so that its state stays in one CPU's cache, and runs `own`.
fn spread(helpers: &mut [Helper], shards: &mut [Shard], mut window: Window, own: &mut dyn FnMut()) {
    if let ([helper, other_helpers @ ..], [shard, other_shards @ ..]) = (helpers, &mut *shards) {
        let mut part = window.take(shard.rows.len());
        return helper.alongside(&mut || shard.play(&mut part), || {
            spread(other_helpers, other_shards, window, own)
        });
    }
    own();
    for shard in shards {
        shard.play(&mut window.take(shard.rows.len()));
    }
}

fn overlap(shards: &mut [Shard], mut window: Window) {
    let mut parts: Vec<Window> = shards.iter().map(|shard| window.take(shard.rows.len())).collect();
    shards.iter_mut().zip(&mut parts).for_each(|(shard, part)| shard.begin(part));
    for (shard, part) in shards.iter_mut().zip(&mut parts) {
        shard.finish(part);
        // The other workers' replies are set aside when they are next asked something.
        if shard.failure.as_ref().is_some_and(|error| error.kind() == ErrorKind::Interrupted) {
            return;
        }
    }
}
