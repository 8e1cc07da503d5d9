//! What the core environments' batches share.

use envpull_sdk::{Command, Error, Result, Rng};

use crate::simd::prefetch;

/// The most rows that one [`CommandBits`] covers.
pub(crate) const SPAN: usize = u64::BITS as usize;

/// `count` copies of `item`, or an error if memory cannot hold them.
pub(crate) fn filled<T: Clone>(item: T, count: usize) -> Result<Vec<T>> {
    let mut items = Vec::new();
    items.try_reserve_exact(count).map_err(|_| Error::new("too many environments for memory"))?;
    items.resize(count, item);
    Ok(items)
}

/// A generator for each row. A row's first reset has no seed if the caller has used its `np_random`.
pub(crate) fn unseeded(count: usize) -> Result<Vec<Rng>> {
    let mut system = Rng::from_system();
    let mut rngs = filled(system.clone(), count)?;
    rngs.fill_with(|| system.split());
    Ok(rngs)
}

/// The commands of up to [`SPAN`] rows, as a bit for each row.
///
/// Resets come at random, so a branch on each row's command would be mispredicted at every one.
pub(crate) struct CommandBits {
    pub(crate) steps: u64,
    pub(crate) resets: u64,
    pub(crate) skips: u64,
}

impl CommandBits {
    #[inline]
    pub(crate) fn new(commands: &[Command]) -> Self {
        let (low, high) = match <&[Command; SPAN]>::try_from(commands) {
            // With its length known, the loop is unrolled.
            Ok(whole) => (bit_of_each(whole, 0), bit_of_each(whole, 1)),
            Err(_) => (bit_of_each(commands, 0), bit_of_each(commands, 1)),
        };
        let rows = !from_bit(commands.len());
        Self { steps: rows & !(low | high), resets: low ^ high, skips: low & high }
    }
}

/// One bit of each command's code, with the first command's lowest.
#[inline(always)]
fn bit_of_each(commands: &[Command], bit: u32) -> u64 {
    let ((words, tail), mut bits) = (commands.as_chunks::<8>(), 0);
    for (at, word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(word.map(|command| command as u8)) >> bit;
        // The product gathers the lowest bit of each byte into the top one.
        bits |=
            (word & 0x0101_0101_0101_0101).wrapping_mul(0x0102_0408_1020_4080) >> 56 << (8 * at);
    }
    for (at, &command) in tail.iter().enumerate() {
        bits |= (command as u64 >> bit & 1) << (8 * words.len() + at);
    }
    bits
}

/// The bits from `first` upwards.
#[inline]
pub(crate) fn from_bit(first: usize) -> u64 {
    u64::MAX.unbounded_shl(first as u32)
}

/// The rows whose bits are set, where the lowest bit stands for row `first`.
#[inline]
pub(crate) fn rows_in(mut bits: u64, first: usize) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let row = (bits != 0).then(|| first + bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        row
    })
}

/// Rows that are put off, to be handled in one loop whose end is mispredicted only once.
#[derive(Clone)]
pub(crate) struct Backlog {
    rows: [usize; Self::ENOUGH + SPAN],
    len: usize,
}

impl Backlog {
    /// So few that their neighbours, which were stepped meanwhile, are still in the cache.
    const ENOUGH: usize = 16;

    pub(crate) fn new() -> Self {
        Self { rows: [0; _], len: 0 }
    }

    /// Adds the rows that [`rows_in`] would give, and starts to fetch their generators, which
    /// have left the cache since their last use. It must not be [full](Self::is_full).
    #[inline]
    pub(crate) fn add(&mut self, mut bits: u64, first: usize, rngs: &[Rng]) {
        while bits != 0 {
            // Writing a few rows too many costs less than a branch on how many there are.
            for _ in 0..6 {
                let row = first + bits.trailing_zeros() as usize;
                prefetch(rngs.as_ptr().wrapping_add(row));
                self.rows[self.len] = row;
                self.len += usize::from(bits != 0);
                bits &= bits.wrapping_sub(1);
            }
        }
    }

    #[inline]
    pub(crate) fn is_full(&self) -> bool {
        self.len >= Self::ENOUGH
    }

    #[inline]
    pub(crate) fn take(&mut self) -> &[usize] {
        &self.rows[..std::mem::take(&mut self.len)]
    }
}

#[cfg(test)]
mod tests {
    use envpull_sdk::Command::*;

    use super::*;

    #[test]
    fn a_plan_of_any_length_sorts_every_row() {
        let mut rng = Rng::new(1);
        for length in 0..=SPAN {
            let commands: Vec<_> =
                (0..length).map(|_| *rng.choice(&[Step, Reset, SeedAndReset, Skip])).collect();
            let plan = CommandBits::new(&commands);
            for (bits, wanted) in [
                (plan.steps, &[Step][..]),
                (plan.resets, &[Reset, SeedAndReset]),
                (plan.skips, &[Skip]),
            ] {
                let rows = (0..length).filter(|&row| wanted.contains(&commands[row]));
                assert!(rows_in(bits, 0).eq(rows), "{commands:?}");
                let mut backlog = Backlog::new();
                backlog.add(bits, 128, &[]);
                assert!(rows_in(bits, 128).eq(backlog.take().iter().copied()), "{commands:?}");
            }
        }
    }
}
