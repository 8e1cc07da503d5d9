//! Leads each agent's rewards and observations to the buffer of its policy.

use envpull_base::{ErrorKind, Result};
use envpull_sdk::Space;

use super::agents::Agent;
use super::buffer::PolicyBuffer;
use super::callbacks::EpisodeContext;
use super::config::SamplerConfig;
use super::dense::DenseRows;
use super::episodes::{Ended, Episodes};
use super::failure::{blame, unfit};
use super::fragment::FragmentCounter;
use super::history::{AgentSlot, NONE};
use super::infos::{self, InfoKey};
use super::memory::MemoryLimit;
use super::names::{ACTIONS, PREV_REWARDS};
use super::observer::Observer;
use super::policy_map::PolicyMap;
use super::pool::ArrayPool;
use super::{Episode, Sample, cut, gae};

pub struct Collector {
    pub settings: SamplerConfig,
    pub policy_map: PolicyMap,
    /// One for each policy that has had an agent.
    pub buffers: Vec<PolicyBuffer>,
    /// For each buffer, the agents that are known to have its spaces.
    admitted: Vec<Vec<usize>>,
    pub fragment: FragmentCounter,
    pub pool: ArrayPool,
    slots: Vec<AgentSlot>,
    agents: usize,
    has_prev_rewards: bool,
    off_policy: InfoKey,
}

impl Collector {
    pub fn new(
        settings: SamplerConfig,
        policy_map: PolicyMap,
        agents: &[Agent],
        episodes: &Episodes,
        info_space: &Space,
        memory: &MemoryLimit,
    ) -> Result<Self> {
        let envs = episodes.ids.len();
        let mut new = Self {
            fragment: FragmentCounter::new(envs, episodes.is_multi_agent(), &settings),
            has_prev_rewards: settings.wants(PREV_REWARDS),
            settings,
            policy_map,
            buffers: Vec::new(),
            admitted: Vec::new(),
            pool: ArrayPool::default(),
            slots: vec![AgentSlot::EMPTY; envs * agents.len()],
            agents: agents.len(),
            off_policy: InfoKey::new("off_policy_action", info_space),
        };
        if new.policy_map.mapping.is_none() {
            for agent in 0..agents.len() {
                let buffer = new.buffer_of(agent, agents, None)?;
                new.slots[agent..]
                    .iter_mut()
                    .step_by(agents.len())
                    .for_each(|slot| slot.buffer = buffer);
            }
        }
        let (settings, least) =
            (&new.settings, new.buffers.iter().map(PolicyBuffer::row_bytes).min());
        let rows = envs.saturating_mul(settings.fragment_length);
        memory.admit(rows.saturating_mul(least.unwrap_or(1)))?;
        if !episodes.is_multi_agent()
            && new.policy_map.mapping.is_none()
            && DenseRows::suits(settings)
        {
            new.buffers[0].dense = Some(DenseRows::new(envs, settings.fragment_length)?);
        }
        Ok(new)
    }

    /// The name of the policy that plays an agent, if it was mapped in this episode.
    pub fn policy_of(&self, env: usize, agent: usize) -> Option<&str> {
        let buffer = self.buffers.get(self.slots[env * self.agents + agent].buffer as usize)?;
        Some(&self.policy_map.policies[buffer.policy].name)
    }

    /// Has the agents of environments that were reset mapped anew.
    pub fn unmap(&mut self, envs: &[u32]) {
        if self.policy_map.mapping.is_some() {
            for env in envs.iter().map(|&env| env as usize) {
                self.slots[env * self.agents..][..self.agents].fill(AgentSlot::EMPTY);
            }
        }
    }

    /// Credits the step's rewards to each agent's last action.
    pub fn credit(&mut self, context: &EpisodeContext) {
        let (steps, envs) = (context.runner.steps(), &context.runner.stepped);
        let rewards =
            if context.episodes.is_multi_agent() { steps.agent_rewards() } else { steps.rewards() };
        if let [PolicyBuffer { dense: Some(dense), .. }] = &mut self.buffers[..] {
            if !envs.is_empty() {
                dense.add_step(rewards);
            }
            // Dense rows are all that a batch needs.
            if !self.has_prev_rewards {
                return;
            }
        }
        let credit = |(slot, reward): (&mut AgentSlot, &f64)| slot.reward += reward;
        if envs.len() == context.episodes.ids.len() {
            return self.slots.iter_mut().zip(rewards).for_each(credit);
        }
        for first in envs.iter().map(|&env| env as usize * self.agents) {
            self.slots[first..][..self.agents].iter_mut().zip(&rewards[first..]).for_each(credit);
        }
    }

    /// Records the actions that environments say they took in place of the policy's.
    pub fn take_off_policy_actions(&mut self, context: &EpisodeContext) -> Result<()> {
        if !self.off_policy.is_in(context.runner.steps().infos()) {
            return Ok(());
        }
        for env in context.runner.stepped.iter().map(|&env| env as usize) {
            for (agent, slot) in self.slots[env * self.agents..][..self.agents].iter().enumerate() {
                let acted = context.episodes.parts(env).get(agent).is_none_or(|part| part.acted);
                let info = infos::of_agent(env, agent, context);
                let Some(action) = info.get(self.off_policy.key).filter(|_| acted) else {
                    continue;
                };
                let buffer = &mut self.buffers[slot.buffer as usize];
                let actions =
                    buffer.outputs.store.get_mut(ACTIONS).expect("every policy has actions");
                actions.set(slot.row as usize, action).map_err(|error| {
                    let error = error.with_kind(ErrorKind::Environment).with_env_index(env);
                    error.context("the `off_policy_action` in an info is no action")
                })?;
                buffer.transform.undo(actions.columns_mut(), slot.row);
            }
        }
        Ok(())
    }

    /// Ends the trajectories of the agents that left in this step.
    pub fn record_finals(&mut self, observer: &Observer, context: &EpisodeContext) -> Result<()> {
        if context.episodes.leavers.is_empty() {
            return Ok(());
        }
        for done in &context.episodes.leavers {
            let (env, at) = (done.env as usize, done.env as usize * self.agents + done.agent);
            let slot = &mut self.slots[at];
            if slot.row == NONE {
                continue;
            }
            let turns = self.buffers[slot.buffer as usize].leave(at, slot, *done, context.episodes);
            self.fragment.count(0, 1);
            self.fragment.end_trajectory(env, turns);
        }
        self.buffers.iter_mut().try_for_each(|buffer| buffer.record_finals(observer, context))
    }

    /// Opens a turn for every agent that must act in the ready environments.
    pub fn open_turns(&mut self, observer: &Observer, context: &mut EpisodeContext) -> Result<()> {
        let EpisodeContext { agents, episodes, runner, .. } = *context;
        if !episodes.is_multi_agent() && self.policy_map.mapping.is_none() {
            self.buffers[0].waiting.of(0).extend(&runner.ready);
        } else {
            for env in runner.ready.iter().map(|&env| env as usize) {
                let acts =
                    |&agent: &usize| episodes.parts(env).get(agent).is_none_or(|part| part.acts);
                for agent in (0..self.agents).filter(acts) {
                    let at = env * self.agents + agent;
                    if self.slots[at].buffer == NONE {
                        self.slots[at].buffer =
                            self.buffer_of(agent, agents, Some(&context.episode(env)))?;
                    }
                    self.buffers[self.slots[at].buffer as usize].waiting.of(agent).push(env as u32);
                }
            }
        }
        for buffer in &mut self.buffers {
            let closed = buffer.open_turns(&mut self.slots, observer, context, &self.settings)?;
            self.fragment.count(0, closed);
        }
        Ok(())
    }

    /// Ends the trajectories of an episode at its soft horizon, once the next turns are open.
    pub fn split(&mut self, ended: &Ended) {
        let env = ended.env as usize;
        for at in env * self.agents..(env + 1) * self.agents {
            let turns = self.pause(at, ended.id, ended.length);
            self.fragment.end_trajectory(env, turns);
            // An action whose reward is still to come moves to the start of the next episode.
            self.slots[at].t = 0;
        }
    }

    /// Takes the finished rows of every buffer.
    pub fn cut(&mut self, episodes: &Episodes, env_steps: usize) -> Result<Sample> {
        let kept = self.settings.complete_episodes.then_some(&episodes.ids[..]);
        if kept.is_none() {
            for at in 0..self.slots.len() {
                let env = at / self.agents;
                self.pause(at, episodes.ids[env], episodes.lengths[env]);
            }
        }
        let mut batches = Vec::new();
        for (index, buffer) in self.buffers.iter_mut().enumerate() {
            let (mut batch, next_ts) =
                cut::cut(buffer, self.agents, kept, &self.pool, &self.settings)?;
            cut::compact(buffer, self.slots.iter_mut().filter(|slot| slot.buffer == index as u32));
            if batch.rows() == 0 {
                continue;
            }
            let named = &mut self.policy_map.policies[buffer.policy];
            if let Some(factors) = self.settings.gae {
                gae::add_advantages(&mut batch, &next_ts, &mut buffer.inference, named, factors)?;
            }
            let failed =
                |error| blame(format!("postprocessing failed for policy {:?}", named.name), error);
            named.policy.postprocess(&mut batch).map_err(failed)?;
            batches.push((named.name.clone(), batch));
        }
        let sample = Sample { batches, env_steps };
        self.pool.keep_those_like(&sample);
        Ok(sample)
    }

    fn pause(&mut self, at: usize, episode: i64, length: i64) -> usize {
        match &self.slots[at] {
            AgentSlot { row: NONE, .. } => 0,
            slot => self.buffers[slot.buffer as usize].pause(at, slot, episode, length),
        }
    }

    /// Maps an agent, and opens its policy's buffer if it is the first there.
    fn buffer_of(
        &mut self,
        agent: usize,
        agents: &[Agent],
        episode: Option<&Episode>,
    ) -> Result<u32> {
        let own = &agents[agent];
        let index = self.policy_map.policy_of(&own.name, episode)?;
        let named = &self.policy_map.policies[index];
        let Some(buffer) = self.buffers.iter().position(|buffer| buffer.policy == index) else {
            let size = [self.slots.len() / self.agents, self.agents];
            self.buffers.push(PolicyBuffer::new((index, named), own, size, &self.settings)?);
            self.admitted.push(vec![agent]);
            return Ok(self.buffers.len() as u32 - 1);
        };
        if !self.admitted[buffer].contains(&agent) {
            let first = &agents[self.admitted[buffer][0]];
            if first.observation_space != own.observation_space
                || first.action_space != own.action_space
            {
                let error = unfit(format!(
                    "agents {:?} and {:?} have different spaces, so they cannot share policy {:?}",
                    first.name, own.name, named.name
                ));
                return Err(error.with_hint("give each a policy of its own"));
            }
            self.admitted[buffer].push(agent);
        }
        Ok(buffer as u32)
    }
}
