//! What the sampler should give, from a plain loop over single environments and single rows.

use envpull::{AgentStatus, Array, Env, Map, Value};

use crate::case::{self, Case, FILTER_CLIP, GAMMA, INITIAL_STATE, LAMBDA, Row};
use crate::games::{AGENTS, HIGH, LOW};

#[derive(Default)]
struct Agent {
    policy: Option<usize>,
    /// The last action, while rewards are still credited to it.
    open: Option<Row>,
    closed: Vec<Row>,
    acts: bool,
}

struct Game {
    env: Env,
    episode: i64,
    length: i64,
    total_reward: f64,
    agents: Vec<Agent>,
    observation: Value,
    info: Map,
    status: Vec<AgentStatus>,
}

pub struct Reference {
    case: Case,
    games: Vec<Game>,
    episodes: i64,
    /// Everything that each policy's filter has seen.
    seen: [Vec<Vec<f32>>; 2],
    env_steps: usize,
    /// The length and return of each episode that has ended.
    pub scores: Vec<(i64, f64)>,
}

impl Reference {
    pub fn new(case: &Case) -> Self {
        let registry = crate::registry();
        let game = |_| Game {
            env: registry.make_with(case.id(), &case.options()).unwrap(),
            episode: 0,
            length: 0,
            total_reward: 0.0,
            agents: (0..if case.multi_agent { 3 } else { 1 }).map(|_| Agent::default()).collect(),
            observation: Value::Null,
            info: Map::new(),
            status: Vec::new(),
        };
        let (games, seen) = ((0..case.envs).map(game).collect(), Default::default());
        let mut new =
            Self { case: case.clone(), games, episodes: 0, seen, env_steps: 0, scores: Vec::new() };
        (0..case.envs).for_each(|env| new.reset(env, Some(case.seed + env as u64)));
        new.open_turns(&[]);
        new
    }

    /// The environment steps and the rows of the next sample.
    pub fn sample(&mut self) -> (usize, Vec<Row>) {
        let case = self.case.clone();
        let is_ready = |row: &Row, running: i64| !case.complete_episodes || row.episode != running;
        loop {
            self.step();
            let ready = |game: &Game| {
                let rows = game.agents.iter().flat_map(|agent| &agent.closed);
                rows.filter(|row| is_ready(row, game.episode)).count()
            };
            let turns = self.games.iter().map(ready).sum();
            if if case.count_agent_steps { turns } else { self.env_steps }
                >= case.envs * case.fragment
            {
                break;
            }
        }
        let mut rows = Vec::new();
        for game in &mut self.games {
            for agent in &mut game.agents {
                rows.extend(agent.closed.extract_if(.., |row| is_ready(row, game.episode)));
                rows.last_mut().into_iter().for_each(|row| row.ends_trajectory = true);
            }
        }
        rows.sort_by_key(|row| row.policy);
        if case.gae {
            rows.split_inclusive_mut(|row| row.ends_trajectory)
                .for_each(|rows| self.add_advantages(rows));
        }
        (std::mem::take(&mut self.env_steps), rows)
    }

    fn reset(&mut self, env: usize, seed: Option<u64>) {
        let game = &mut self.games[env];
        let start = game.env.reset(seed).unwrap();
        (game.observation, game.info) = (start.observation.to_value(), start.info.to_map());
        game.status = start.agent_status.to_vec();
        if !self.case.multi_agent {
            game.status = vec![AgentStatus::PRESENT | AgentStatus::ACTS];
        }
        game.agents.iter_mut().for_each(|agent| agent.policy = None);
        self.begin(env);
    }

    fn begin(&mut self, env: usize) {
        self.episodes += 1;
        let game = &mut self.games[env];
        (game.episode, game.length, game.total_reward) = (self.episodes, 0, 0.0);
    }

    fn step(&mut self) {
        let (mut leavers, mut over, mut soft) = (Vec::new(), Vec::new(), Vec::new());
        for env in 0..self.games.len() {
            let is_over = self.play(env);
            let game = &mut self.games[env];
            let at_horizon = Some(game.length) == self.case.horizon.map(i64::from);
            let resets = is_over || (at_horizon && !self.case.soft_horizon);
            for (agent, status) in game.status.iter_mut().enumerate() {
                if resets && status.goes_on() {
                    *status = AgentStatus::PRESENT | AgentStatus::TRUNCATED;
                }
                leavers.extend(
                    (status.ended() && game.agents[agent].open.is_some()).then_some((env, agent)),
                );
            }
            if is_over || at_horizon {
                self.scores.push((game.length, game.total_reward));
                if resets { &mut over } else { &mut soft }.push(env);
            }
            if !self.case.complete_episodes {
                self.env_steps += 1;
            } else if is_over || at_horizon {
                self.env_steps += game.length as usize;
            }
        }
        for (&(env, agent), obs) in leavers.iter().zip(self.observe(&leavers)) {
            let (status, shows) = (self.games[env].status[agent], !self.case.no_done_at_end);
            let row = self.close(env, agent, obs).unwrap();
            row.terminated = shows && status.has(AgentStatus::TERMINATED);
            row.truncated = shows && status.has(AgentStatus::TRUNCATED);
            row.ends_trajectory = true;
        }
        over.into_iter().for_each(|env| self.reset(env, None));
        soft.iter().for_each(|&env| self.begin(env));
        self.open_turns(&soft);
    }

    /// Steps one environment, and tells whether its episode ended.
    fn play(&mut self, env: usize) -> bool {
        let (case, game) = (&self.case, &mut self.games[env]);
        let mut actions = Map::new();
        for (name, agent) in AGENTS.iter().zip(&mut game.agents).filter(|(_, agent)| agent.acts) {
            let row = agent.open.as_mut().unwrap();
            row.decide(case.recurrent);
            let mut action = row.action;
            if case.normalize_actions {
                action = LOW + (action + 1.0) / 2.0 * (HIGH - LOW);
            }
            if case.normalize_actions || case.clip_actions {
                action = action.clamp(LOW, HIGH);
            }
            actions.insert(*name, Array::vector(&[action]));
        }
        let action =
            if case.multi_agent { actions.into() } else { actions.remove(AGENTS[0]).unwrap() };
        let step = game.env.step(&action).unwrap();
        (game.observation, game.info) = (step.observation.to_value(), step.info.to_map());
        game.length += 1;
        game.total_reward += step.reward;
        let mut rewards = step.agent_rewards.to_vec();
        game.status = step.agent_status.to_vec();
        let is_over = step.terminated || step.truncated;
        if !case.multi_agent {
            let flag = |is: bool, flag| if is { flag } else { AgentStatus::PRESENT };
            let ending = flag(step.terminated, AgentStatus::TERMINATED)
                | flag(step.truncated, AgentStatus::TRUNCATED);
            game.status = vec![AgentStatus::PRESENT | ending | flag(!is_over, AgentStatus::ACTS)];
            rewards = vec![step.reward];
        }
        for (at, reward) in rewards.into_iter().enumerate() {
            let info = game.info_of(at, case);
            let agent = &mut game.agents[at];
            let Some(row) = &mut agent.open else { continue };
            row.reward += reward as f32;
            if let Some(taken) = info.get("off_policy_action").filter(|_| agent.acts) {
                row.action = case::numbers(taken)[0];
                if case.normalize_actions {
                    row.action = (row.action - LOW) / (HIGH - LOW) * 2.0 - 1.0;
                }
            }
        }
        is_over
    }

    fn open_turns(&mut self, at_soft_horizon: &[usize]) {
        let mut acting = Vec::new();
        for (env, game) in self.games.iter_mut().enumerate() {
            for (at, agent) in game.agents.iter_mut().enumerate() {
                agent.acts = game.status[at].has(AgentStatus::ACTS);
                if agent.acts {
                    agent.policy.get_or_insert(self.case.policy_of(env, at, game.length as u64));
                    acting.push((env, at));
                }
            }
        }
        for (&(env, agent), obs) in acting.iter().zip(self.observe(&acting)) {
            let before = self.close(env, agent, obs.clone()).cloned();
            let mut row = self.following(before.as_ref());
            let game = &mut self.games[env];
            (row.policy, row.env, row.agent) = (game.agents[agent].policy.unwrap(), env, agent);
            (row.episode, row.t, row.obs) = (game.episode, game.length, obs);
            game.agents[agent].open = Some(row);
        }
        for &env in at_soft_horizon {
            let game = &mut self.games[env];
            for agent in &mut game.agents {
                agent.closed.last_mut().into_iter().for_each(|row| row.ends_trajectory = true);
                agent.open.iter_mut().for_each(|row| (row.episode, row.t) = (game.episode, 0));
            }
        }
    }

    /// The inputs of the turn after `before`.
    fn following(&self, before: Option<&Row>) -> Row {
        let mut row = Row::default();
        if let Some(before) = before {
            (row.policy, row.env, row.obs) = (before.policy, before.env, before.new_obs.clone());
        }
        if let Some(before) = before.filter(|_| self.case.history) {
            (row.prev_action, row.prev_reward) = (before.action, before.reward);
        }
        if self.case.recurrent {
            row.state_in = before.map_or(INITIAL_STATE, |before| before.state_out);
        }
        row
    }

    fn close(&mut self, env: usize, agent: usize, new_obs: Vec<f32>) -> Option<&mut Row> {
        let (case, game) = (&self.case, &mut self.games[env]);
        let mut row = game.agents[agent].open.take()?;
        row.new_obs = new_obs;
        if case.infos {
            row.info = game.info_of(agent, case);
        }
        if let Some(bound) = case.reward_bound {
            row.reward = row.reward.min(bound as f32).max(-bound as f32);
        } else if case.sign_rewards {
            row.reward = f32::from(row.reward > 0.0) - f32::from(row.reward < 0.0);
        }
        game.agents[agent].closed.push(row);
        game.agents[agent].closed.last_mut()
    }

    /// What these agents' policies see. A filter learns from all before it normalises any.
    fn observe(&mut self, who: &[(usize, usize)]) -> Vec<Vec<f32>> {
        let mut all = Vec::new();
        for &(env, agent) in who {
            let game = &self.games[env];
            let mut observation = game.observation.clone();
            if let Value::Map(by_agent) = &mut observation {
                let absent = AGENTS
                    .iter()
                    .zip(&game.status)
                    .filter(|(_, status)| !status.has(AgentStatus::PRESENT));
                absent.for_each(|(name, _)| drop(by_agent.remove(name)));
            }
            if self.case.observation_fn {
                observation = case::share(observation);
            }
            let own =
                observation.as_map().map_or(&observation, |all| all.get(AGENTS[agent]).unwrap());
            let mut obs = case::numbers(own);
            if self.case.flatten {
                let die = obs.remove(0);
                obs.splice(0..0, [2.0, 3.0, 4.0].map(|face| f32::from(face == die)));
            }
            let policy = game.agents[agent].policy.unwrap();
            self.seen[policy].push(obs.clone());
            all.push((policy, obs));
        }
        let filtered = |(policy, obs): (usize, Vec<f32>)| match self.case.filter {
            true => (0..obs.len()).map(|at| normalize(&self.seen[policy], at, obs[at])).collect(),
            false => obs,
        };
        all.into_iter().map(filtered).collect()
    }

    fn add_advantages(&self, rows: &mut [Row]) {
        let last = rows.last().unwrap();
        let mut next = self.following(Some(last));
        next.decide(self.case.recurrent);
        let mut values: Vec<_> = rows.iter().map(|row| f64::from(row.value)).collect();
        values.push(if last.terminated { 0.0 } else { next.value.into() });
        let surprises: Vec<_> = (0..rows.len())
            .map(|at| f64::from(rows[at].reward) + GAMMA * values[at + 1] - values[at])
            .collect();
        for (at, row) in rows.iter_mut().enumerate() {
            let later = surprises[at..].iter().zip(0..);
            row.advantage =
                later.map(|(surprise, k)| surprise * (GAMMA * LAMBDA).powi(k)).sum::<f64>() as f32;
            row.value_target = row.advantage + row.value;
        }
    }
}

impl Game {
    fn info_of(&self, agent: usize, case: &Case) -> Map {
        if !case.multi_agent {
            return self.info.clone();
        }
        let own = self.info.get_or(AGENTS[agent], Map::new()).unwrap();
        match self.info.get("weather") {
            Some(weather) => own.with("__common__", Map::new().with("weather", weather.clone())),
            None => own,
        }
    }
}

fn normalize(seen: &[Vec<f32>], at: usize, value: f32) -> f32 {
    let (values, count) = (seen.iter().map(|obs| f64::from(obs[at])), seen.len() as f64);
    let mean = values.clone().sum::<f64>() / count;
    let variance = values.map(|value| (value - mean).powi(2)).sum::<f64>() / (count - 1.0);
    let std = if seen.len() > 1 { variance.sqrt() } else { 1.0 };
    ((f64::from(value) - mean) / (std + 1e-8)).clamp(-FILTER_CLIP, FILTER_CLIP) as f32
}
