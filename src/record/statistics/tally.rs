//! Adds up rewards into episodes. With thousands of cheap environments this runs as often as they
//! do, so a row costs one addition unless its episode ends.

use std::time::Instant;

use super::Episode;

#[derive(Debug)]
pub(super) struct Tally {
    returns: Vec<f64>,
    starts: Vec<Start>,
    /// A bit for each row whose next step is a reset. Stays clear in the other autoreset modes.
    resets_next: Vec<u64>,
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
            resets_next: vec![0; rows.div_ceil(64)],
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
    pub(super) fn reset(&mut self, row: usize, now: f64) {
        self.resets_next[row / 64] &= !(1 << (row % 64));
        self.begin(row, now);
    }

    /// Counts a step of every row.
    pub(super) fn step(&mut self, rewards: &[f64], terminated: &[bool], truncated: &[bool]) {
        self.clock += 1;
        let mut now = None;
        let blocks = rewards.chunks(64).zip(terminated.chunks(64).zip(truncated.chunks(64)));
        for (block, (rewards, (terminated, truncated))) in blocks.enumerate() {
            let first = block * 64;
            self.returns[first..].iter_mut().zip(rewards).for_each(|(sum, reward)| *sum += reward);
            let were_reset = self.resets_next[block];
            let ended = either(terminated, truncated) & !were_reset;
            if ended | were_reset == 0 {
                continue;
            }
            let now = *now.get_or_insert_with(|| self.now());
            ones(were_reset).for_each(|at| self.begin(first + at, now));
            ones(ended).for_each(|at| self.end(first + at, terminated[at], truncated[at], now));
            self.resets_next[block] = if self.next_step_autoreset { ended } else { 0 };
        }
    }

    /// Counts a step that `row` took alone.
    pub(super) fn step_row(&mut self, row: usize, reward: f64, ending: (bool, bool), now: f64) {
        self.returns[row] += reward;
        self.starts[row].clock = self.starts[row].clock.wrapping_sub(1);
        if ending.0 || ending.1 {
            self.end(row, ending.0, ending.1, now);
            self.resets_next[row / 64] |= u64::from(self.next_step_autoreset) << (row % 64);
        }
    }

    #[inline]
    fn begin(&mut self, row: usize, now: f64) {
        self.returns[row] = 0.0;
        self.starts[row] = Start { clock: self.clock, seconds: now };
    }

    #[inline]
    fn end(&mut self, env: usize, terminated: bool, truncated: bool, now: f64) {
        let (total_reward, length) = (self.returns[env], self.length(env));
        let seconds = now - self.starts[env].seconds;
        self.ended.push(Episode { env, total_reward, length, seconds, terminated, truncated });
        if !self.next_step_autoreset {
            self.begin(env, now);
        }
    }
}

/// A bit for each of up to 64 rows in which either flag is set.
#[inline]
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

#[inline]
fn ones(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}
