//! Notices a member whose slow calls keep the others of its worker waiting.

use std::time::Duration;

/// A shorter wait does not pay for another process.
const SLOW: Duration = Duration::from_millis(10);
/// How many times longer than usual a call must take to count as slow.
const UNUSUAL: u32 = 10;
/// What lies this much work back counts half.
const MEMORY: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Default)]
pub(super) struct Delays {
    busy: Duration,
    /// The part of `busy` that slow calls took.
    lost: Duration,
}

impl Delays {
    /// For each part of a divided shard, where one more slow call is proof enough.
    pub(super) const SUSPECT: Self = Self { busy: SLOW, lost: SLOW };

    /// Takes in a call, and tells whether it is one of several slow ones that together take over a
    /// quarter of the time. A single one is more likely an import, or a busy machine.
    pub(super) fn holds_up(
        &mut self,
        took: Duration,
        usual: impl FnOnce() -> Option<Duration>,
    ) -> bool {
        let is_slow = took > SLOW && usual().is_some_and(|usual| took > UNUSUAL * usual);
        let is_again = is_slow && self.lost >= SLOW;
        self.busy += took;
        self.lost += if is_slow { took } else { Duration::ZERO };
        let holds_up = is_again && 4 * self.lost > self.busy;
        if self.busy > 2 * MEMORY {
            *self = Self { busy: self.busy / 2, lost: self.lost / 2 };
        }
        holds_up
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first of these calls, in milliseconds, that holds up members whose calls take `usual`.
    fn first(usual: u64, calls: &[u64]) -> Option<usize> {
        let (mut delays, time) = (Delays::default(), Duration::from_millis);
        calls.iter().position(|&took| delays.holds_up(time(took), || Some(time(usual))))
    }

    #[test]
    fn the_second_slow_call_is_noticed_even_after_a_long_time() {
        assert_eq!(first(1, &[1, 50, 1, 1, 50]), Some(4));
        let late = [vec![1; 100_000], vec![400; 5]].concat();
        assert_eq!(first(1, &late), Some(100_001));
    }

    #[test]
    fn neither_a_rare_delay_nor_members_that_are_all_slow_count() {
        assert_eq!(first(1, &[vec![30], vec![1; 500]].concat().repeat(50)), None);
        assert_eq!(first(1, &[vec![900], vec![1; 20_000]].concat().repeat(5)), None);
        assert_eq!(first(40, &[40, 90, 60].repeat(50)), None);
    }
}
