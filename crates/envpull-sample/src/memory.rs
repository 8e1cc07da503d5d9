//! Warns, and then refuses, before unfinished samples fill the memory.

use envpull_base::{Error, ErrorKind, Progress, Result, machine};
use envpull_runtime::env::{Driven, VecEnv};

use super::config::SamplerConfig;

/// An episode with no limit that lasts this long may never end.
const LONG_EPISODE: i64 = 10_000;
/// The warning comes when this fraction of the limit is in use.
const WARNING_DIVISOR: usize = 4;

pub struct MemoryLimit {
    limit: usize,
    complete_episodes: bool,
    is_unbounded: bool,
    /// Where the one warning goes, until it is given.
    listener: Option<Progress>,
}

impl MemoryLimit {
    pub fn new(envs: &VecEnv, settings: &SamplerConfig) -> Self {
        let a_quarter = || usize::try_from(machine::memory() / 4).unwrap_or(usize::MAX);
        Self {
            limit: settings.max_buffer_bytes.unwrap_or_else(a_quarter),
            complete_episodes: settings.complete_episodes,
            is_unbounded: settings.horizon.or(envs.spec().max_episode_steps).is_none(),
            listener: settings.complete_episodes.then(|| envs.progress().clone()),
        }
    }

    /// Refuses a sample that needs `bytes` at the least, before any of it is collected.
    pub fn admit(&self, bytes: usize) -> Result<()> {
        if bytes <= self.limit {
            return Ok(());
        }
        let message = format!("one sample needs {bytes} bytes, and the limit is {}", self.limit);
        Err(Error::new(ErrorKind::Limit, message)
            .with_hint("lower `rollout_fragment_length`, or raise `max_buffer_bytes`"))
    }

    /// Looks at the bytes that are `held`, and the `lengths` of the episodes that run.
    pub fn check(&mut self, held: usize, lengths: &[i64]) -> Result<()> {
        let longest = || lengths.iter().copied().max().unwrap_or(0);
        let waiting = || format!("an episode has not ended after {} steps", longest());
        let remedy = "set a `horizon`, or let samples cut episodes";
        let is_worrying = |_: &mut Progress| {
            held > self.limit / WARNING_DIVISOR || (self.is_unbounded && longest() >= LONG_EPISODE)
        };
        if let Some(listener) = self.listener.take_if(is_worrying) {
            listener.warn(format!(
                "{}, and the sampler holds {held} bytes while it waits for complete episodes: {remedy}",
                waiting()
            ));
        }
        if held > self.limit && self.complete_episodes {
            let message = format!("{}, and the sampler holds over {} bytes", waiting(), self.limit);
            let remedy = format!("{remedy}, or raise `max_buffer_bytes`");
            return Err(Error::new(ErrorKind::Limit, message).with_hint(remedy));
        }
        self.admit(held)
    }
}
