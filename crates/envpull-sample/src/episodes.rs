//! Follows each environment's episode: its id, length and returns, and who leaves it when.

use std::hash::{BuildHasher, RandomState};

use envpull_base::simd::Flagged;
use envpull_runtime::env::Steps;
use envpull_sdk::{AgentStatus, Rng};

use super::config::SamplerConfig;

/// The id of an environment that is between episodes.
const NO_EPISODE: i64 = -1;

/// An agent whose trajectory ended in the last step.
#[derive(Clone, Copy)]
pub struct DoneAgent {
    pub env: u32,
    pub agent: usize,
    pub terminated: bool,
    pub truncated: bool,
}

/// An episode that ended in the last step.
#[derive(Clone, Copy)]
pub struct Ended {
    pub env: u32,
    pub id: i64,
    pub length: i64,
    /// Whether the environment goes on without a reset.
    pub soft: bool,
}

/// One agent's part in an episode of a multi-agent environment.
#[derive(Clone, Copy, Default)]
pub struct AgentEpisode {
    pub total_reward: f64,
    pub took_part: bool,
    pub acts: bool,
    pub acted: bool,
}

pub struct Episodes {
    /// Zero for a single-agent environment.
    agents: usize,
    horizon: i64,
    soft_horizon: bool,
    next_id: i64,
    pub ids: Vec<i64>,
    pub lengths: Vec<i64>,
    pub returns: Vec<f64>,
    /// Environments × agents.
    parts: Vec<AgentEpisode>,
    over: Flagged,
    /// In order of agent, as an `AgentSet` is.
    pub leavers: Vec<DoneAgent>,
    pub ended: Vec<Ended>,
    pub started: Vec<u32>,
}

impl Episodes {
    pub fn new(envs: usize, agents: usize, settings: &SamplerConfig) -> Self {
        // Ids count up from a random start, so that samplers with other seeds have other ids.
        // They stay below 2^53, where JSON and floats keep them exact.
        let seed = settings.seed.unwrap_or_else(|| RandomState::new().hash_one(()));
        Self {
            agents,
            horizon: settings.horizon.map_or(i64::MAX, i64::from),
            soft_horizon: settings.soft_horizon,
            next_id: (Rng::new(seed).next_u64() >> 12) as i64,
            ids: vec![NO_EPISODE; envs],
            lengths: vec![0; envs],
            returns: vec![0.0; envs],
            parts: vec![AgentEpisode::default(); envs * agents],
            over: Flagged::default(),
            leavers: Vec::new(),
            ended: Vec::new(),
            started: Vec::new(),
        }
    }

    /// Each agent's part in the episode; none in a single-agent environment.
    pub fn parts(&self, env: usize) -> &[AgentEpisode] {
        &self.parts[env * self.agents..][..self.agents]
    }

    pub fn is_multi_agent(&self) -> bool {
        self.agents > 0
    }

    /// Begins episodes in the environments that were `reset`, and in those at a soft horizon.
    pub fn begin(&mut self, reset: &[u32], steps: &Steps) {
        self.started.clear();
        self.started.extend(reset);
        for ended in &self.ended {
            self.ids[ended.env as usize] = NO_EPISODE;
            self.started.extend(ended.soft.then_some(ended.env));
        }
        for nth in 0..self.started.len() {
            self.begin_one(self.started[nth] as usize, steps);
        }
    }

    fn begin_one(&mut self, env: usize, steps: &Steps) {
        (self.ids[env], self.lengths[env], self.returns[env]) = (self.next_id, 0, 0.0);
        self.next_id += 1;
        for slot in env * self.agents..(env + 1) * self.agents {
            let status = steps.agent_status()[slot];
            let acts = status.has(AgentStatus::ACTS);
            self.parts[slot] =
                AgentEpisode { took_part: status.goes_on(), acts, ..AgentEpisode::default() };
        }
    }

    /// Counts a step of `envs`, and lists the `leavers` and the episodes that `ended`.
    pub fn step(&mut self, envs: &[u32], steps: &Steps) {
        self.leavers.clear();
        self.ended.clear();
        let (count, horizon) = (self.lengths.len(), self.horizon);
        let (lengths, returns) = (&mut self.lengths[..count], &mut self.returns[..count]);
        let (terminated, truncated) = (&steps.terminated()[..count], &steps.truncated()[..count]);
        let rewards = &steps.rewards()[..count];
        let mut count_step = |at: usize| {
            lengths[at] += 1;
            returns[at] += rewards[at];
        };
        // Without the list, the compiler counts several environments at once.
        if envs.len() == count {
            (0..count).for_each(count_step);
        } else {
            envs.iter().for_each(|&env| count_step(env as usize));
        }
        let mut end_if_due = |at: usize| {
            let over = terminated[at] | truncated[at];
            if over | (lengths[at] >= horizon) {
                let (env, soft) = (at as u32, self.soft_horizon && !over);
                self.ended.push(Ended { env, id: self.ids[at], length: lengths[at], soft });
            }
        };
        if envs.len() == count && horizon == i64::MAX {
            self.over.find(terminated, truncated).iter().for_each(|&at| end_if_due(at));
        } else {
            envs.iter().for_each(|&env| end_if_due(env as usize));
        }
        if self.is_multi_agent() {
            return self.step_agents(envs, steps);
        }
        self.leavers.extend(self.ended.iter().filter(|ended| !ended.soft).map(|ended| {
            let (terminated, truncated) = endings(steps, ended.env as usize);
            DoneAgent { env: ended.env, agent: 0, terminated, truncated }
        }));
    }

    fn step_agents(&mut self, envs: &[u32], steps: &Steps) {
        let mut ended = self.ended.iter().peekable();
        for &env in envs {
            let is_over = ended.next_if(|ended| ended.env == env).is_some_and(|ended| !ended.soft);
            for agent in 0..self.agents {
                let slot = env as usize * self.agents + agent;
                let (status, part) = (steps.agent_status()[slot], &mut self.parts[slot]);
                part.total_reward += steps.agent_rewards()[slot];
                part.took_part |= status.has(AgentStatus::PRESENT);
                part.acted = std::mem::replace(&mut part.acts, status.has(AgentStatus::ACTS));
                let (terminated, truncated) = if status.ended() {
                    (status.has(AgentStatus::TERMINATED), status.has(AgentStatus::TRUNCATED))
                } else if is_over {
                    endings(steps, env as usize)
                } else {
                    continue;
                };
                self.leavers.push(DoneAgent { env, agent, terminated, truncated });
            }
        }
        self.leavers.sort_by_key(|done| done.agent);
    }
}

/// How an episode that is over ended. A horizon is a truncation.
fn endings(steps: &Steps, env: usize) -> (bool, bool) {
    let terminated = steps.terminated()[env];
    (terminated, steps.truncated()[env] || !terminated)
}
