//! Learns from the time of past calls how many threads the next one is worth.

use std::time::Duration;

/// Handing work to a thread pays only if it takes at least this long.
const WORTH_A_THREAD: Duration = Duration::from_micros(6);
/// The most calls in a row that go untimed.
const LONGEST_GAP: u8 = 63;

#[derive(Clone, Copy, Default)]
pub(super) struct Granularity {
    shards: usize,
    /// How many neighbouring shards each thread plays. The last thread may have fewer.
    pub(super) group: usize,
    /// The clock would be much of a short call, so short ones are timed ever more rarely.
    gap: u8,
    untimed: u8,
}

impl Granularity {
    /// Begins with all shards on the caller's thread.
    pub(super) fn new(shards: usize) -> Self {
        Self { shards, group: shards, ..Self::default() }
    }

    #[inline]
    pub(super) fn uses_threads(&self) -> bool {
        self.group < self.shards
    }

    /// The threads of the next call, besides the caller's.
    pub(super) fn helpers(&self) -> usize {
        self.shards.div_ceil(self.group) - 1
    }

    /// Whether to time the next call.
    #[inline]
    pub(super) fn wants_time(&mut self) -> bool {
        let is_due = self.untimed == 0;
        self.untimed = self.untimed.saturating_sub(1);
        is_due
    }

    /// Takes in how long the first group took.
    pub(super) fn learn(&mut self, took: Duration) {
        let worth = WORTH_A_THREAD.as_nanos() * self.group as u128;
        let fewest = worth.div_ceil(took.as_nanos().max(1)).min(self.shards as u128) as usize;
        self.group = self.shards.div_ceil(self.shards / fewest);
        (self.untimed, self.gap) = match self.uses_threads() {
            true => (0, 0),
            false => (self.gap, (2 * self.gap + 1).min(LONGEST_GAP)),
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The threads of each call, where a shard takes these nanoseconds.
    fn threads(shards: usize, calls: impl IntoIterator<Item = u64>) -> Vec<usize> {
        let mut granularity = Granularity::new(shards);
        let call = |nanos: u64| {
            let threads = granularity.helpers() + 1;
            if granularity.wants_time() {
                granularity.learn(Duration::from_nanos(nanos * granularity.group as u64));
            }
            threads
        };
        calls.into_iter().map(call).collect()
    }

    #[test]
    fn a_call_gets_as_many_threads_as_it_is_worth() {
        for (shards, nanos, expected) in [
            (2, 0, 1),
            (2, 5_000, 1),
            (2, 6_000, 2),
            (64, 100, 1),
            (64, 200, 2),
            (64, 1_500, 16),
            (64, 1_000_000_000, 64),
            (5, 3_000, 2),
        ] {
            assert_eq!(threads(shards, [nanos; 4]), [1, expected, expected, expected]);
        }
    }

    #[test]
    fn a_quick_call_among_slow_ones_costs_one_call_without_threads() {
        let [quick, slow] = [10, 1_000_000];
        assert_eq!(threads(2, [quick, slow, slow, quick, slow, slow]), [1, 1, 2, 2, 1, 2]);
    }

    #[test]
    fn calls_that_become_slow_are_noticed() {
        let threads = threads(2, [[10; 1000], [1_000_000; 1000]].concat());
        assert!(threads[..1000].iter().all(|&threads| threads == 1));
        assert!(threads[1064..].iter().all(|&threads| threads == 2));
    }
}
