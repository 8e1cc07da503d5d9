//! Adds up rewards into episodes. With thousands of cheap environments this runs as often as they
//! do, so a row costs one addition unless its episode ends.

use std::time::Instant;

use envpull_base::simd::{Flagged, prefetch, widest};

use super::Episode;

type Unfinished = (f64, u64, Option<f64>);

#[derive(Debug)]
pub(super) struct Accumulator {
    returns: Vec<f64>,
    starts: Vec<EpisodeStart>,
    /// The rows that ended in the last step of all, and in the one before.
    endings: [Flagged; 2],
    /// Whether other rows than those may be awaiting their start.
    any_may_await: bool,
    next_step_autoreset: bool,
    /// The number of times that all rows stepped together.
    clock: u64,
    epoch: Instant,
    pub(super) ended: Vec<Episode>,
}

/// When a row's episode began. Its length is read off the clock, rather than counted.
#[derive(Clone, Copy, Debug, Default)]
struct EpisodeStart {
    clock: u64,
    seconds: f64,
}

impl EpisodeStart {
    /// The `seconds` of a row whose next result is that of a reset.
    const AWAITED: f64 = f64::NEG_INFINITY;
}

impl Accumulator {
    pub(super) fn new(rows: usize, next_step_autoreset: bool) -> Self {
        Self {
            returns: vec![0.0; rows],
            starts: vec![EpisodeStart::default(); rows],
            endings: Default::default(),
            any_may_await: false,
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

    fn length(&self, row: usize) -> u64 {
        self.clock.wrapping_sub(self.starts[row].clock)
    }

    /// Forgets what `row` has played since its episode began.
    #[inline]
    pub(super) fn begin(&mut self, row: usize, now: f64) {
        (self.returns[row], self.starts[row]) =
            (0.0, EpisodeStart { clock: self.clock, seconds: now });
    }

    /// A row's return and length so far, and its age in seconds unless it awaits its start.
    pub(super) fn save(&self, row: usize, now: f64) -> Unfinished {
        let age = Some(now - self.starts[row].seconds).filter(|age| age.is_finite());
        (self.returns[row], self.length(row), age)
    }

    pub(super) fn load(&mut self, row: usize, (sum, length, age): Unfinished, now: f64) {
        let seconds = age.map_or(EpisodeStart::AWAITED, |age| now - age);
        let start = EpisodeStart { clock: self.clock.wrapping_sub(length), seconds };
        (self.returns[row], self.starts[row], self.any_may_await) = (sum, start, true);
    }

    /// Says that the next result of `row` is that of a reset.
    pub(super) fn await_start(&mut self, row: usize) {
        (self.starts[row].seconds, self.any_may_await) = (EpisodeStart::AWAITED, true);
    }

    pub(super) fn awaits_start(&self, row: usize) -> bool {
        self.starts[row].seconds == EpisodeStart::AWAITED
    }

    /// Counts a step of every row.
    pub(super) fn step(&mut self, rewards: &[f64], terminated: &[bool], truncated: &[bool]) {
        self.clock += 1;
        self.endings.swap(0, 1);
        let [ending, earlier] = &mut self.endings;
        let (returns, starts) = (&mut self.returns[..], &mut self.starts[..]);
        add_and_find(returns, rewards, [terminated, truncated], ending, earlier.rows(), starts);
        if ending.rows().is_empty() && earlier.rows().is_empty() && !self.any_may_await {
            return;
        }
        let now = EpisodeStart { clock: self.clock, seconds: self.epoch.elapsed().as_secs_f64() };
        let rows = 0..returns.len();
        let mut begin_if_due = |row: usize| {
            if starts[row].seconds == EpisodeStart::AWAITED {
                (returns[row], starts[row]) = (0.0, now);
            }
        };
        match std::mem::take(&mut self.any_may_await) {
            true => rows.for_each(begin_if_due),
            false => earlier.rows().iter().for_each(|&row| begin_if_due(row)),
        }
        let next_step = self.next_step_autoreset;
        self.ended.extend(ending.rows().iter().map(|&row| {
            let flags = (terminated[row], truncated[row]);
            end(row, &mut returns[row], &mut starts[row], flags, now, next_step)
        }));
    }

    /// Counts a step that `row` took alone.
    pub(super) fn step_row(&mut self, row: usize, reward: f64, ending: (bool, bool), now: f64) {
        if self.awaits_start(row) {
            return self.begin(row, now);
        }
        let (sum, start) = (&mut self.returns[row], &mut self.starts[row]);
        *sum += reward;
        start.clock = start.clock.wrapping_sub(1);
        if ending.0 || ending.1 {
            let now = EpisodeStart { clock: self.clock, seconds: now };
            self.ended.push(end(row, sum, start, ending, now, self.next_step_autoreset));
            self.any_may_await = true;
        }
    }
}

#[inline(always)]
fn end(
    env: usize,
    sum: &mut f64,
    start: &mut EpisodeStart,
    (terminated, truncated): (bool, bool),
    now: EpisodeStart,
    next_step_resets: bool,
) -> Episode {
    let (length, seconds) = (now.clock.wrapping_sub(start.clock), now.seconds - start.seconds);
    let episode = Episode { env, total_reward: *sum, length, seconds, terminated, truncated };
    match next_step_resets {
        true => start.seconds = EpisodeStart::AWAITED,
        false => (*sum, *start) = (0.0, now),
    }
    episode
}

widest! {
    fn add_and_find(
        sums: &mut [f64],
        rewards: &[f64],
        flags: [&[bool]; 2],
        ending: &mut Flagged,
        earlier: &[usize],
        starts: &[EpisodeStart],
    ) [sums.len()] {
        // The starts that are about to be read have left the cache, and come back meanwhile.
        let mut wanted = [ending.find(flags[0], flags[1]).iter(), earlier.iter()];
        let ((blocks, rest), (given, last)) = (sums.as_chunks_mut::<16>(), rewards.as_chunks::<16>());
        for (sums, rewards) in blocks.iter_mut().zip(given) {
            wanted.iter_mut().filter_map(Iterator::next).for_each(|&row| prefetch(&starts[row]));
            sums.iter_mut().zip(rewards).for_each(|(sum, reward)| *sum += reward);
        }
        rest.iter_mut().zip(last).for_each(|(sum, reward)| *sum += reward);
    }
}
