//! The common case, in which a lane's rows form a grid of steps × environments.
//!
//! That holds for one agent with one policy, in lockstep, in samples that cut episodes. Whose row
//! is whose then follows from its number, so tracks need list no turns, and sorting is transposing.

use super::builder::Settings;
use super::rows;
use crate::{Batch, Column, DType, Result};

/// The steps that are transposed together, so that their rows stay in the cache.
const TILE: usize = 8;

pub struct Grid {
    envs: usize,
    /// The steps since the last sample.
    pub steps: usize,
    pub rewards: Batch,
}

impl Grid {
    pub fn suits(settings: &Settings) -> bool {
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
        let tiles = (0..steps).step_by(TILE).flat_map(|first| {
            let tile = first..steps.min(first + TILE);
            (0..envs).flat_map(move |env| {
                tile.clone().map(move |step| (env * steps + step, step * envs + env))
            })
        });
        rows::transfer(to, from, tiles);
    }
}
