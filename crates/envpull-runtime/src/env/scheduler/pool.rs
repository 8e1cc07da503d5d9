//! Runs a vector's shards side by side, where that pays.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use envpull_base::ErrorKind;

use super::granularity::Granularity;
use super::thread::PoolThread;
use crate::env::shard::{Shard, Window};

/// Sharing a plain pass among threads pays only over this many bytes.
const WORTH_SHARING: usize = 64 << 10;

/// Steps shards side by side: workers by asking all before waiting, native code on threads.
#[derive(Default)]
pub(in crate::env) struct ThreadPool {
    /// One for each native shard but the first.
    helpers: Vec<PoolThread>,
    /// Whether the shards are parts of one batch, so that one call can play several.
    is_one_batch: bool,
    /// Of calls that play every row, and of those that skip some, such as the resets between steps.
    pub(super) granularities: [Granularity; 2],
}

impl ThreadPool {
    pub(in crate::env) fn with_threads(threads: usize, is_one_batch: bool) -> Self {
        let helpers = (1..threads).map(|_| PoolThread::default()).collect();
        Self { helpers, is_one_batch, granularities: [Granularity::new(threads); 2] }
    }

    /// A pool with threads of its own, which has learnt what this one has.
    pub(in crate::env) fn alike(&self) -> Self {
        Self { helpers: self.helpers.iter().map(|_| PoolThread::default()).collect(), ..*self }
    }

    /// The helpers that are worth using for a pass over this many bytes.
    #[inline]
    fn helpers_for(&mut self, bytes: usize) -> Option<&mut [PoolThread]> {
        let [granularity, _] = self.granularities;
        (granularity.uses_threads() && bytes >= WORTH_SHARING)
            .then(|| &mut self.helpers[..granularity.helpers()])
    }

    /// Copies a buffer that has something for every row. Each thread takes the part that it will
    /// read, since a serial pass would cap the gain from threads and move that part between caches.
    #[inline]
    pub(in crate::env) fn copy<T: Copy + Send + Sync>(&mut self, to: &mut [T], from: &[T]) {
        let Some(helpers) = self.helpers_for(size_of_val(from)) else {
            return to.copy_from_slice(from);
        };
        let size = from.len().div_ceil(helpers.len() + 1);
        let (own, others) = to.split_at_mut(size);
        let mut parts = others.chunks_mut(size).zip(from[size..].chunks(size));
        let copy = |(to, from): (&mut [T], &[T])| to.copy_from_slice(from);
        share(helpers, &mut parts, &copy, &mut || copy((own, &from[..size])));
    }

    /// Whether `holds` is true of every part of such a buffer.
    #[inline]
    pub(in crate::env) fn all<T: Sync>(
        &mut self,
        items: &[T],
        holds: impl Fn(&[T]) -> bool + Sync,
    ) -> bool {
        let Some(helpers) = self.helpers_for(size_of_val(items)) else { return holds(items) };
        let all = AtomicBool::new(true);
        let (own, others) = items.split_at(items.len().div_ceil(helpers.len() + 1));
        let check = |part| _ = all.fetch_and(holds(part), Ordering::Relaxed);
        share(helpers, &mut others.chunks(own.len()), &check, &mut || check(own));
        all.into_inner()
    }

    /// Carries out the window's commands. Infos and failures are left in every n-th shard; gives n.
    #[inline]
    pub(in crate::env) fn play(&mut self, shards: &mut [Shard], mut window: Window) -> usize {
        match shards {
            [only] => only.play(&mut window),
            workers if self.helpers.is_empty() => overlap(workers, window),
            native => return self.play_on_threads(native, window),
        }
        1
    }

    #[inline]
    fn play_on_threads(&mut self, shards: &mut [Shard], mut window: Window) -> usize {
        let (granularity, is_one_batch) =
            (&mut self.granularities[usize::from(window.skips)], self.is_one_batch);
        let group = granularity.group;
        let play = |group: &mut [Shard], window: &mut Window| match is_one_batch {
            true => group[0].play(window),
            false => group.iter_mut().for_each(|one| one.play(&mut window.take(one.rows.len()))),
        };
        let mut play_own = |group: &mut [Shard], window: &mut Window| {
            let started = granularity.wants_time().then(Instant::now);
            play(group, window);
            started.inspect(|started| granularity.learn(started.elapsed()));
        };
        match shards.split_at_mut(group) {
            (all, []) => play_own(all, &mut window),
            (own, others) => {
                let mut own_window = window.take(rows_of(own));
                // A group goes to the same thread each time, so its state stays in one CPU's cache.
                let mut parts = others.chunks_mut(group).map(|group| {
                    let window = window.take(rows_of(group));
                    (group, window)
                });
                let work = |(group, mut window)| play(group, &mut window);
                share(&mut self.helpers, &mut parts, &work, &mut || play_own(own, &mut own_window));
            }
        }
        if is_one_batch { group } else { 1 }
    }
}

fn rows_of(group: &[Shard]) -> usize {
    group[group.len() - 1].rows.end - group[0].rows.start
}

/// Has a helper do `work` on each part, and meanwhile runs `own`. There must be enough helpers.
fn share<P: Send>(
    helpers: &mut [PoolThread],
    parts: &mut impl Iterator<Item = P>,
    work: &(impl Fn(P) + Sync),
    own: &mut dyn FnMut(),
) {
    let mut part @ Some(_) = parts.next() else { return own() };
    let (helper, others) = helpers.split_first_mut().expect("there is a helper for each part");
    let mut there = || part.take().into_iter().for_each(work);
    helper.alongside(&mut there, || share(others, parts, work, own));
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
