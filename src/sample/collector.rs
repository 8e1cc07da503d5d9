//! Leads each agent's rewards and observations to the lane of its policy.

use super::agents::Agent;
use super::budget::Budget;
use super::builder::Settings;
use super::callbacks::Scene;
use super::episodes::{Ended, Episodes};
use super::grid::Grid;
use super::infos::{self, Watch};
use super::lane::Lane;
use super::names::{ACTIONS, PREV_REWARDS};
use super::observer::Observer;
use super::quota::Quota;
use super::roster::Roster;
use super::spares::Spares;
use super::track::{NONE, Seat};
use super::{Episode, Sample, blame, cut, gae, unfit};
use crate::{ErrorKind, Result, Space};

pub struct Collector {
    pub settings: Settings,
    pub roster: Roster,
    /// One for each policy that has had an agent.
    pub lanes: Vec<Lane>,
    /// For each lane, the agents that are known to have its spaces.
    admitted: Vec<Vec<usize>>,
    pub quota: Quota,
    pub spares: Spares,
    seats: Vec<Seat>,
    agents: usize,
    has_prev_rewards: bool,
    off_policy: Watch,
}

impl Collector {
    pub fn new(
        settings: Settings,
        roster: Roster,
        agents: &[Agent],
        episodes: &Episodes,
        info_space: &Space,
        budget: &Budget,
    ) -> Result<Self> {
        let envs = episodes.ids.len();
        let mut new = Self {
            quota: Quota::new(envs, episodes.is_multi_agent(), &settings),
            has_prev_rewards: settings.wants(PREV_REWARDS),
            settings,
            roster,
            lanes: Vec::new(),
            admitted: Vec::new(),
            spares: Spares::default(),
            seats: vec![Seat::EMPTY; envs * agents.len()],
            agents: agents.len(),
            off_policy: Watch::new("off_policy_action", info_space),
        };
        if new.roster.mapping.is_none() {
            for agent in 0..agents.len() {
                let lane = new.lane_of(agent, agents, None)?;
                new.seats[agent..]
                    .iter_mut()
                    .step_by(agents.len())
                    .for_each(|seat| seat.lane = lane);
            }
        }
        let (settings, least) = (&new.settings, new.lanes.iter().map(Lane::row_bytes).min());
        let rows = envs.saturating_mul(settings.fragment_length);
        budget.admit(rows.saturating_mul(least.unwrap_or(1)))?;
        if !episodes.is_multi_agent() && new.roster.mapping.is_none() && Grid::suits(settings) {
            new.lanes[0].grid = Some(Grid::new(envs, settings.fragment_length)?);
        }
        Ok(new)
    }

    /// The name of the policy that plays an agent, if it was mapped in this episode.
    pub fn policy_of(&self, env: usize, agent: usize) -> Option<&str> {
        let lane = self.lanes.get(self.seats[env * self.agents + agent].lane as usize)?;
        Some(&self.roster.players[lane.player].name)
    }

    /// Has the agents of environments that were reset mapped anew.
    pub fn unmap(&mut self, envs: &[u32]) {
        if self.roster.mapping.is_some() {
            for env in envs.iter().map(|&env| env as usize) {
                self.seats[env * self.agents..][..self.agents].fill(Seat::EMPTY);
            }
        }
    }

    /// Credits the step's rewards to each agent's last action.
    pub fn credit(&mut self, scene: &Scene) {
        let (steps, envs) = (scene.stepper.steps(), &scene.stepper.stepped);
        let rewards =
            if scene.episodes.is_multi_agent() { steps.agent_rewards() } else { steps.rewards() };
        if let [Lane { grid: Some(grid), .. }] = &mut self.lanes[..] {
            if !envs.is_empty() {
                grid.add_step(rewards);
            }
            // The grid is all that a batch needs.
            if !self.has_prev_rewards {
                return;
            }
        }
        let credit = |(seat, reward): (&mut Seat, &f64)| seat.reward += reward;
        if envs.len() == scene.episodes.ids.len() {
            return self.seats.iter_mut().zip(rewards).for_each(credit);
        }
        for first in envs.iter().map(|&env| env as usize * self.agents) {
            self.seats[first..][..self.agents].iter_mut().zip(&rewards[first..]).for_each(credit);
        }
    }

    /// Records the actions that environments say they took in place of the policy's.
    pub fn take_off_policy_actions(&mut self, scene: &Scene) -> Result<()> {
        if !self.off_policy.is_in(scene.stepper.steps().infos()) {
            return Ok(());
        }
        for env in scene.stepper.stepped.iter().map(|&env| env as usize) {
            for (agent, seat) in self.seats[env * self.agents..][..self.agents].iter().enumerate() {
                let acted = scene.episodes.parts(env).get(agent).is_none_or(|part| part.acted);
                let info = infos::of_agent(env, agent, scene);
                let Some(action) = info.get(self.off_policy.key).filter(|_| acted) else {
                    continue;
                };
                let lane = &mut self.lanes[seat.lane as usize];
                let actions =
                    lane.outputs.store.get_mut(ACTIONS).expect("every policy has actions");
                actions.set(seat.row as usize, action).map_err(|error| {
                    let error = error.with_kind(ErrorKind::Environment).with_env_index(env);
                    error.context("the `off_policy_action` in an info is no action")
                })?;
                lane.transform.undo(actions.columns_mut(), seat.row);
            }
        }
        Ok(())
    }

    /// Ends the trajectories of the agents that left in this step.
    pub fn see_off(&mut self, observer: &Observer, scene: &Scene) -> Result<()> {
        if scene.episodes.leavers.is_empty() {
            return Ok(());
        }
        for leaver in &scene.episodes.leavers {
            let (env, at) = (leaver.env as usize, leaver.env as usize * self.agents + leaver.agent);
            let seat = &mut self.seats[at];
            if seat.row == NONE {
                continue;
            }
            let turns = self.lanes[seat.lane as usize].leave(at, seat, *leaver, scene.episodes);
            self.quota.count(0, 1);
            self.quota.end_trajectory(env, turns);
        }
        self.lanes.iter_mut().try_for_each(|lane| lane.see_off(observer, scene))
    }

    /// Opens a turn for every agent that must act in the ready environments.
    pub fn open_turns(&mut self, observer: &Observer, scene: &mut Scene) -> Result<()> {
        let Scene { agents, episodes, stepper, .. } = *scene;
        if !episodes.is_multi_agent() && self.roster.mapping.is_none() {
            self.lanes[0].waiting.of(0).extend(&stepper.ready);
        } else {
            for env in stepper.ready.iter().map(|&env| env as usize) {
                let acts =
                    |&agent: &usize| episodes.parts(env).get(agent).is_none_or(|part| part.acts);
                for agent in (0..self.agents).filter(acts) {
                    let at = env * self.agents + agent;
                    if self.seats[at].lane == NONE {
                        self.seats[at].lane =
                            self.lane_of(agent, agents, Some(&scene.episode(env)))?;
                    }
                    self.lanes[self.seats[at].lane as usize].waiting.of(agent).push(env as u32);
                }
            }
        }
        for lane in &mut self.lanes {
            let closed = lane.open_turns(&mut self.seats, observer, scene, &self.settings)?;
            self.quota.count(0, closed);
        }
        Ok(())
    }

    /// Ends the trajectories of an episode at its soft horizon, once the next turns are open.
    pub fn split(&mut self, ended: &Ended) {
        let env = ended.env as usize;
        for at in env * self.agents..(env + 1) * self.agents {
            let turns = self.pause(at, ended.id, ended.length);
            self.quota.end_trajectory(env, turns);
            // An action whose reward is still to come moves to the start of the next episode.
            self.seats[at].t = 0;
        }
    }

    /// Takes the finished rows of every lane.
    pub fn cut(&mut self, episodes: &Episodes, env_steps: usize) -> Result<Sample> {
        let kept = self.settings.complete_episodes.then_some(&episodes.ids[..]);
        if kept.is_none() {
            for at in 0..self.seats.len() {
                let env = at / self.agents;
                self.pause(at, episodes.ids[env], episodes.lengths[env]);
            }
        }
        let mut batches = Vec::new();
        for (index, lane) in self.lanes.iter_mut().enumerate() {
            let (mut batch, next_ts) =
                cut::cut(lane, self.agents, kept, &self.spares, &self.settings)?;
            cut::compact(lane, self.seats.iter_mut().filter(|seat| seat.lane == index as u32));
            if batch.rows() == 0 {
                continue;
            }
            let player = &mut self.roster.players[lane.player];
            if let Some(factors) = self.settings.gae {
                gae::add_advantages(&mut batch, &next_ts, &mut lane.inference, player, factors)?;
            }
            let failed =
                |error| blame(format!("postprocessing failed for policy {:?}", player.name), error);
            player.policy.postprocess(&mut batch).map_err(failed)?;
            batches.push((player.name.clone(), batch));
        }
        let sample = Sample { batches, env_steps };
        self.spares.keep_those_like(&sample);
        Ok(sample)
    }

    fn pause(&mut self, at: usize, episode: i64, length: i64) -> usize {
        match &self.seats[at] {
            Seat { row: NONE, .. } => 0,
            seat => self.lanes[seat.lane as usize].pause(at, seat, episode, length),
        }
    }

    /// Maps an agent, and opens its policy's lane if it is the first there.
    fn lane_of(
        &mut self,
        agent: usize,
        agents: &[Agent],
        episode: Option<&Episode>,
    ) -> Result<u32> {
        let own = &agents[agent];
        let index = self.roster.player_of(&own.name, episode)?;
        let player = &self.roster.players[index];
        let Some(lane) = self.lanes.iter().position(|lane| lane.player == index) else {
            let size = [self.seats.len() / self.agents, self.agents];
            self.lanes.push(Lane::new((index, player), own, size, &self.settings)?);
            self.admitted.push(vec![agent]);
            return Ok(self.lanes.len() as u32 - 1);
        };
        if !self.admitted[lane].contains(&agent) {
            let first = &agents[self.admitted[lane][0]];
            if first.observation_space != own.observation_space
                || first.action_space != own.action_space
            {
                let error = unfit(format!(
                    "agents {:?} and {:?} have different spaces, so they cannot share policy {:?}",
                    first.name, own.name, player.name
                ));
                return Err(error.with_hint("give each a policy of its own"));
            }
            self.admitted[lane].push(agent);
        }
        Ok(lane as u32)
    }
}
