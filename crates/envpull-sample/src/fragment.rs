//! Counts steps until a sample is due.

use super::config::SamplerConfig;
use super::episodes::Ended;

pub struct FragmentCounter {
    target: usize,
    complete_episodes: bool,
    count_agent_steps: bool,
    env_steps: usize,
    agent_steps: usize,
    /// For each environment, the turns that count once its episode is complete.
    withheld: Vec<usize>,
}

impl FragmentCounter {
    pub fn new(envs: usize, is_multi_agent: bool, settings: &SamplerConfig) -> Self {
        Self {
            target: envs.saturating_mul(settings.fragment_length),
            complete_episodes: settings.complete_episodes,
            count_agent_steps: settings.count_agent_steps && is_multi_agent,
            env_steps: 0,
            agent_steps: 0,
            withheld: vec![0; envs],
        }
    }

    /// The most environment steps that the sample can still take.
    pub fn room(&self) -> usize {
        let is_exact = !self.complete_episodes && !self.count_agent_steps;
        if is_exact { self.target - self.env_steps } else { usize::MAX }
    }

    pub fn count(&mut self, env_steps: usize, closed_turns: usize) {
        if !self.complete_episodes {
            self.env_steps += env_steps;
            self.agent_steps += closed_turns;
        }
    }

    pub fn end_trajectory(&mut self, env: usize, turns: usize) {
        self.withheld[env] += turns;
    }

    pub fn end_episode(&mut self, ended: &Ended) {
        let turns = std::mem::take(&mut self.withheld[ended.env as usize]);
        if self.complete_episodes {
            self.env_steps += ended.length as usize;
            self.agent_steps += turns;
        }
    }

    /// If a sample is due, gives its environment steps and counts towards the next.
    pub fn take_if_due(&mut self) -> Option<usize> {
        let counted = if self.count_agent_steps { self.agent_steps } else { self.env_steps };
        (counted >= self.target).then(|| {
            self.agent_steps = 0;
            std::mem::take(&mut self.env_steps)
        })
    }
}
