//! Adds up rewards into episodes. With thousands of cheap environments this runs as often as they
//! do, so a row costs one addition unless its episode ends.

use std::mem;
use std::time::Instant;

use super::Episode;
use crate::simd::widest;

/// How many of 64 rows may end in a step before finding them takes a second round.
const UNROLLED: usize = 6;

#[derive(Debug)]
pub(super) struct Tally {
    returns: Vec<f64>,
    starts: Vec<Start>,
    /// Whether each row's next step is a reset. Stays false in the other autoreset modes.
    resets_next: Vec<bool>,
    /// The rows in which that may be true, or as many entries as there are rows if any may.
    suspects: Vec<usize>,
    /// Room for the rows that end in a step.
    found: Vec<usize>,
    next_step_autoreset: bool,
    /// The number of times that all rows stepped together.
    clock: u64,
    epoch: Instant,
    pub(super) ended: Vec<Episode>,
}

/// When a row's episode began. Its length is read off the clock, rather than counted.
#[derive(Clone, Copy, Debug, Default)]
struct Start {
    clock: u64,
    seconds: f64,
}

impl Tally {
    pub(super) fn new(rows: usize, next_step_autoreset: bool) -> Self {
        Self {
            returns: vec![0.0; rows],
            starts: vec![Start::default(); rows],
            resets_next: vec![false; rows],
            suspects: Vec::new(),
            found: vec![0; rows + UNROLLED],
            next_step_autoreset,
            clock: 0,
            epoch: Instant::now(),
            ended: Vec::new(),
        }
    }

    pub(super) fn now(&self) -> f64 {
        self.epoch.elapsed().as_secs_f64()
    }

    pub(super) fn returns(&self) -> &[f64] {
        &self.returns
    }

    pub(super) fn length(&self, row: usize) -> u64 {
        self.clock.wrapping_sub(self.starts[row].clock)
    }

    /// Forgets what `row` has played since its episode began.
    #[inline]
    pub(super) fn begin(&mut self, row: usize, now: f64) {
        self.resets_next[row] = false;
        self.returns[row] = 0.0;
        self.starts[row] = Start { clock: self.clock, seconds: now };
    }

    /// Counts a step of every row.
    pub(super) fn step(&mut self, rewards: &[f64], terminated: &[bool], truncated: &[bool]) {
        self.clock += 1;
        let count =
            add_and_find(&mut self.returns, rewards, terminated, truncated, &mut self.found);
        if count == 0 && self.suspects.is_empty() {
            return;
        }
        let now = self.now();
        let (mut suspects, found) = (mem::take(&mut self.suspects), mem::take(&mut self.found));
        if suspects.len() == rewards.len() {
            suspects = (0..rewards.len()).collect();
        }
        for row in suspects.drain(..) {
            if self.resets_next[row] {
                self.begin(row, now);
            }
        }
        let (rows, mut ended) = (&found[..count], mem::take(&mut self.ended));
        ended.extend(rows.iter().map(|&row| self.end(row, (terminated[row], truncated[row]), now)));
        if self.next_step_autoreset {
            suspects.extend_from_slice(rows);
        }
        (self.suspects, self.found, self.ended) = (suspects, found, ended);
    }

    /// Counts a step that `row` took alone.
    pub(super) fn step_row(&mut self, row: usize, reward: f64, ending: (bool, bool), now: f64) {
        self.returns[row] += reward;
        self.starts[row].clock = self.starts[row].clock.wrapping_sub(1);
        if ending.0 || ending.1 {
            let episode = self.end(row, ending, now);
            self.ended.push(episode);
            if self.suspects.len() < self.returns.len() {
                self.suspects.push(row);
            }
        }
    }

    #[inline]
    fn end(&mut self, env: usize, (terminated, truncated): (bool, bool), now: f64) -> Episode {
        let (total_reward, length) = (self.returns[env], self.length(env));
        let seconds = now - self.starts[env].seconds;
        if self.next_step_autoreset {
            self.resets_next[env] = true;
        } else {
            self.begin(env, now);
        }
        Episode { env, total_reward, length, seconds, terminated, truncated }
    }
}

widest! {
    fn add_and_find(
        sums: &mut [f64],
        rewards: &[f64],
        terminated: &[bool],
        truncated: &[bool],
        found: &mut [usize],
    ) -> usize [sums.len()] {
        for (sum, reward) in sums.iter_mut().zip(rewards) {
            *sum += reward;
        }
        find(terminated, truncated, found)
    }
}

/// Writes the rows in which either flag is set to `found`, and gives their number.
#[inline(always)]
fn find(first: &[bool], second: &[bool], found: &mut [usize]) -> usize {
    let mut count = 0;
    for (block, (first, second)) in first.chunks(64).zip(second.chunks(64)).enumerate() {
        let mut bits = either(first, second);
        // Which rows end is random, so a branch for each would be mispredicted. Writing too many
        // and counting only the real ones is cheaper.
        while bits != 0 {
            for slot in &mut found[count..count + UNROLLED] {
                *slot = block * 64 + bits.trailing_zeros() as usize;
                count += usize::from(bits != 0);
                bits &= bits.wrapping_sub(1);
            }
        }
    }
    count
}

/// A bit for each of up to 64 rows in which either flag is set.
#[inline(always)]
fn either(first: &[bool], second: &[bool]) -> u64 {
    /// Multiplying by this gathers the lowest bit of each of eight bytes in the highest byte.
    const GATHER: u64 = 0x0102_0408_1020_4080;
    let (Ok(first), Ok(second)) = (<&[_; 64]>::try_from(first), <&[_; 64]>::try_from(second))
    else {
        return first.iter().zip(second).rfold(0, |bits, (a, b)| bits << 1 | u64::from(a | b));
    };
    let word = |flags: &[bool; 8]| u64::from_le_bytes(flags.map(u8::from));
    let eights = first.as_chunks().0.iter().zip(second.as_chunks().0);
    eights.rfold(0, |bits, (a, b)| bits << 8 | (word(a) | word(b)).wrapping_mul(GATHER) >> 56)
}
