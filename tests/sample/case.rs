//! A random choice of options, the policies that go with it, and a sampler's batches as plain rows.

use envpull::sample::{Builder, MeanStdFilter, Policy, Sample, SampleBatch, Sampler};
use envpull::{Array, Autoreset, Map, Options, Result, Rng, Value};

use crate::games::AGENTS;

pub const POLICIES: [&str; 2] = ["red", "blue"];
pub const INITIAL_STATE: f32 = 0.5;
pub const GAMMA: f64 = 0.9;
pub const LAMBDA: f64 = 0.8;
pub const FILTER_CLIP: f64 = 2.0;

#[derive(Clone, Debug)]
pub struct Case {
    pub seed: u64,
    pub multi_agent: bool,
    pub envs: usize,
    pub autoreset: Autoreset,
    pub time_limit: Option<u32>,
    pub overrules: bool,
    pub fragment: usize,
    pub count_agent_steps: bool,
    pub complete_episodes: bool,
    pub horizon: Option<u32>,
    pub soft_horizon: bool,
    pub no_done_at_end: bool,
    pub sign_rewards: bool,
    pub reward_bound: Option<f64>,
    pub normalize_actions: bool,
    pub clip_actions: bool,
    pub flatten: bool,
    pub filter: bool,
    pub recurrent: bool,
    pub history: bool,
    pub infos: bool,
    pub gae: bool,
    pub mapping: bool,
    pub observation_fn: bool,
}

impl Case {
    pub fn draw(seed: u64) -> Self {
        let mut rng = Rng::new(seed);
        let (envs, fragment) = (rng.integers(1, 5) as usize, *rng.choice(&[1, 2, 3, 7, 20]));
        let autoreset =
            *rng.choice(&[Autoreset::NextStep, Autoreset::SameStep, Autoreset::Disabled]);
        let horizon = *rng.choice(&[None, None, Some(1), Some(3), Some(6)]);
        let (time_limit, clipping) = (*rng.choice(&[None, Some(6), Some(9)]), rng.integers(0, 3));
        let mut coin = || rng.random() < 0.5;
        let flatten = coin();
        Self {
            seed,
            envs,
            fragment,
            autoreset,
            horizon,
            time_limit,
            flatten,
            sign_rewards: clipping == 1,
            reward_bound: (clipping == 2).then_some(1.5),
            soft_horizon: coin() && horizon.is_some(),
            no_done_at_end: coin() && coin(),
            filter: coin() && flatten,
            multi_agent: coin(),
            overrules: coin(),
            count_agent_steps: coin(),
            complete_episodes: coin(),
            normalize_actions: coin(),
            clip_actions: coin(),
            recurrent: coin(),
            history: coin(),
            infos: coin(),
            gae: coin(),
            mapping: coin(),
            observation_fn: coin(),
        }
    }

    pub fn id(&self) -> &'static str {
        if self.multi_agent { "test/Party-v0" } else { "test/Solo-v0" }
    }

    pub fn options(&self) -> Options {
        let options = Options::new().kwarg("overrules", self.overrules);
        self.time_limit.into_iter().fold(options, Options::max_episode_steps)
    }

    /// The policy of an agent that first acts at step `t`.
    pub fn policy_of(&self, env: usize, agent: usize, t: u64) -> usize {
        if self.mapping { (env + agent + t as usize) % 2 } else { 0 }
    }

    pub fn builder(&self) -> Builder {
        let envs = crate::make(self.id(), self.envs, self.options().autoreset(self.autoreset));
        let mut columns = vec!["env_id"];
        columns.extend(["prev_actions", "prev_rewards"].iter().filter(|_| self.history));
        columns.extend(self.infos.then_some("infos"));
        let mut builder = Sampler::builder(envs)
            .seed(self.seed)
            .rollout_fragment_length(self.fragment)
            .count_agent_steps(self.count_agent_steps)
            .complete_episodes(self.complete_episodes)
            .soft_horizon(self.soft_horizon)
            .no_done_at_end(self.no_done_at_end)
            .sign_rewards(self.sign_rewards)
            .normalize_actions(self.normalize_actions)
            .clip_actions(self.clip_actions)
            .flatten(self.flatten)
            .columns(&columns);
        builder = self.horizon.into_iter().fold(builder, Builder::horizon);
        builder = self.reward_bound.into_iter().fold(builder, Builder::clip_rewards);
        for (index, name) in POLICIES.into_iter().enumerate().take(1 + usize::from(self.mapping)) {
            builder = builder.policy(name, Player { index, recurrent: self.recurrent });
            if self.filter {
                builder = builder.filter(name, MeanStdFilter::new(FILTER_CLIP).unwrap());
            }
        }
        if self.gae {
            builder = builder.gae(GAMMA, LAMBDA);
        }
        if self.mapping {
            let case = self.clone();
            builder = builder.policy_mapping(move |agent, episode| {
                let agent = AGENTS.iter().position(|&name| name == agent).unwrap_or(0);
                Ok(POLICIES[case.policy_of(episode.env_id(), agent, episode.length())].into())
            });
        }
        if self.observation_fn {
            builder = builder.observation_fn(None, |episode| Ok(share(episode.observation())));
        }
        builder
    }
}

/// The observation function: gives everyone the sum of the noise that the agents present see.
pub fn share(observation: Value) -> Value {
    let with_noise = |own: &Value, noise: f32| {
        let own = numbers(own);
        Value::Tuple(vec![Value::Int(own[0] as i64), Array::vector(&[noise, own[2]]).into()])
    };
    let Some(by_agent) = observation.as_map() else {
        return with_noise(&observation, -numbers(&observation)[1]);
    };
    let noise = by_agent.iter().map(|(_, own)| numbers(own)[1]).sum();
    by_agent.iter().map(|(name, own)| (name, with_noise(own, noise))).collect::<Map>().into()
}

pub fn numbers(value: &Value) -> Vec<f32> {
    match value {
        Value::Tuple(parts) => parts.iter().flat_map(numbers).collect(),
        Value::Array(array) => (0..array.len()).map(|at| array.float_at(at) as f32).collect(),
        other => vec![other.to().unwrap()],
    }
}

/// One transition. Columns that a case lacks keep their defaults.
#[derive(Clone, Debug, Default)]
pub struct Row {
    pub policy: usize,
    pub env: usize,
    pub agent: usize,
    pub episode: i64,
    pub t: i64,
    pub obs: Vec<f32>,
    pub new_obs: Vec<f32>,
    pub action: f32,
    pub reward: f32,
    pub terminated: bool,
    pub truncated: bool,
    pub ends_trajectory: bool,
    pub prev_action: f32,
    pub prev_reward: f32,
    pub state_in: f32,
    pub state_out: f32,
    pub value: f32,
    pub advantage: f32,
    pub value_target: f32,
    pub info: Map,
}

impl Row {
    /// Fills in the policy's outputs. Every input moves them, and actions can leave their box.
    pub fn decide(&mut self, recurrent: bool) {
        let seen: f32 = self.obs.iter().zip(1..).map(|(x, nth)| x / nth as f32).sum();
        let mixed =
            0.1 * (seen + self.prev_action + self.state_in) + self.prev_reward + self.policy as f32;
        self.action = if self.env.is_multiple_of(2) { 1.2 } else { 3.0 } * mixed.sin();
        self.value = mixed.cos();
        self.state_out = if recurrent { 0.5 * self.state_in + seen.sin() } else { 0.0 };
    }

    fn read(batch: &SampleBatch, policy: usize, row: usize) -> Self {
        let all =
            |name| batch.get(name).map(|column| numbers(&column.get(row))).unwrap_or_default();
        let one = |name| all(name).first().copied().unwrap_or(0.0);
        let whole = |name| batch.slice::<i64>(name).map_or(0, |column| column[row]);
        Self {
            policy,
            env: whole("env_id") as usize,
            agent: whole("agent_index") as usize,
            episode: whole("eps_id"),
            t: whole("t"),
            obs: all("obs"),
            new_obs: all("new_obs"),
            action: one("actions"),
            reward: one("rewards"),
            terminated: one("terminateds") == 1.0,
            truncated: one("truncateds") == 1.0,
            ends_trajectory: batch.trajectories().any(|rows| rows.end == row + 1),
            prev_action: one("prev_actions"),
            prev_reward: one("prev_rewards"),
            state_in: one("state_in_0"),
            state_out: one("state_out_0"),
            value: one("vf_preds"),
            advantage: one("advantages"),
            value_target: one("value_targets"),
            info: batch.get("infos").map_or(Map::new(), |infos| infos.get(row).to().unwrap()),
        }
    }
}

pub fn rows(sample: &Sample) -> Vec<Row> {
    let batches =
        POLICIES.iter().enumerate().filter_map(|(at, name)| Some((at, sample.get(name)?)));
    batches
        .flat_map(|(at, batch)| (0..batch.rows()).map(move |row| Row::read(batch, at, row)))
        .collect()
}

struct Player {
    index: usize,
    recurrent: bool,
}

impl Policy for Player {
    fn act(&mut self, inputs: &SampleBatch, outputs: &mut SampleBatch) -> Result<()> {
        let mut values = Vec::new();
        for at in 0..inputs.rows() {
            let mut row = Row::read(inputs, self.index, at);
            row.decide(self.recurrent);
            outputs.slice_mut("actions")?[at] = row.action;
            if self.recurrent {
                outputs.slice_mut("state_out_0")?[at] = row.state_out;
            }
            values.push(row.value);
        }
        outputs.insert("vf_preds", Array::vector(&values))
    }

    fn initial_state(&self) -> Vec<Array> {
        self.recurrent.then(|| Array::vector(&[INITIAL_STATE])).into_iter().collect()
    }
}
