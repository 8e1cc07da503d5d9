//! The common case, in which a buffer's rows form a grid of steps × environments.
//!
//! That holds for one agent with one policy, in lockstep, in samples that cut episodes. Whose row
//! is whose then follows from its number, so histories need list no turns, and sorting is transposing.

use envpull_base::Result;
use envpull_runtime::backend::rows::take;
use envpull_runtime::env::{Batch, Column};
use envpull_sdk::{Array, DType};

use super::config::SamplerConfig;
use super::rows;

/// The environments that are transposed together, so that both sides use whole cache lines.
const TILE: usize = 8;

pub struct DenseRows {
    envs: usize,
    /// The steps since the last sample.
    pub steps: usize,
    pub rewards: Batch,
}

impl DenseRows {
    pub fn suits(settings: &SamplerConfig) -> bool {
        settings.min_ready.is_none() && !settings.complete_episodes
    }

    pub fn new(envs: usize, steps: usize) -> Result<Self> {
        Ok(Self { envs, steps: 0, rewards: rows::numbers(DType::F32, &[], envs * steps)? })
    }

    pub fn add_step(&mut self, rewards: &[f64]) {
        let all = self.rewards.as_mut_slice::<f32>().expect("rewards are floats");
        let own = all[self.steps * self.envs..].iter_mut();
        own.zip(rewards).for_each(|(own, &reward)| *own = reward as f32);
        self.steps += 1;
    }

    /// Copies rows from the order of time to the order of environments.
    pub fn transpose(&self, to: &mut [Column], from: &[Column]) {
        let Self { envs, steps, .. } = *self;
        for (to, from) in to.chunks_mut(1).zip(from.chunks(1)) {
            if let ([Column::Array(to)], [Column::Array(from)]) = (&mut *to, from)
                && self.transpose_small(to, from)
            {
                continue;
            }
            let sources = (0..envs).flat_map(|env| (env..envs * steps).step_by(envs));
            rows::transfer(to, from, sources.enumerate());
        }
    }

    /// Tells whether the rows are of a size that has a loop of its own.
    fn transpose_small(&self, to: &mut Array, from: &Array) -> bool {
        let (size, to, from) = (rows::row_bytes(from), to.bytes_mut(), from.bytes());
        match size {
            4 => self.in_tiles::<4>(to, from),
            8 => self.in_tiles::<8>(to, from),
            12 => self.in_tiles::<12>(to, from),
            16 => self.in_tiles::<16>(to, from),
            _ => false,
        }
    }

    fn in_tiles<const SIZE: usize>(&self, to: &mut [u8], from: &[u8]) -> bool {
        let Self { envs, steps, .. } = *self;
        let Some(last) = envs.checked_sub(TILE).filter(|_| steps > 0) else { return false };
        let (to, from) = (to.as_chunks_mut::<SIZE>().0, from.as_chunks::<SIZE>().0);
        // The last tile overlaps the one before it.
        for first in (0..last).step_by(TILE).chain([last]) {
            let mut rest = &mut to[first * steps..];
            let mut tile: [_; TILE] = std::array::from_fn(|_| take(&mut rest, steps));
            for step in 0..steps {
                let given = &from[step * envs + first..][..TILE];
                tile.iter_mut().zip(given).for_each(|(own, given)| own[step] = *given);
            }
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_of_any_size_and_number_come_out_by_environment() {
        for (width, envs) in (1..7).flat_map(|width| (1..20).map(move |envs| (width, envs))) {
            let (steps, mut dense) = (3, DenseRows::new(envs, 3).unwrap());
            dense.steps = steps;
            let mut from = rows::numbers(DType::I32, &[width], envs * steps).unwrap();
            from.as_mut_slice()
                .unwrap()
                .iter_mut()
                .zip(0..)
                .for_each(|(cell, at): (&mut i32, _)| *cell = at);
            let mut to = from.with_rows(envs * steps).unwrap();
            dense.transpose(to.columns_mut(), from.columns());
            for row in 0..envs * steps {
                assert_eq!(to.get(row), from.get(row % steps * envs + row / steps));
            }
        }
    }
}
