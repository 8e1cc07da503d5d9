//! Plays an environment with actions that depend on the episode's seed alone.

use std::time::Duration;

use envpull_base::{Error, ErrorKind, Result};
use envpull_sdk::{AgentStatus, Array, Description, Frame, Leaf, RenderMode, Rng, Space, Value};

use super::values::each_number;
use crate::env::{Autoreset, Batch, Column, Options, Recipe, VecEnv, checkpoint};

/// How long one call may take before the environment counts as hung.
pub(super) const PATIENCE: Duration = Duration::from_secs(120);

/// What one reset or step gave.
#[derive(Clone, Debug)]
pub(super) struct Moment {
    pub(super) seed: u64,
    /// 0 is the reset.
    pub(super) step: u32,
    /// A value for each leaf of the space, but none for an agent that is absent.
    pub(super) observation: Vec<Option<Value>>,
    /// The whole observation, where the leaves cannot hold all of it.
    pub(super) whole_observation: Option<Value>,
    /// Why it does not fit its space at all. The leaves are then empty.
    pub(super) misfit: Option<String>,
    /// The sum of its parts, if it has several.
    pub(super) reward: f64,
    pub(super) whole_reward: Option<Value>,
    pub(super) terminated: bool,
    pub(super) truncated: bool,
    pub(super) agents: Vec<(f64, AgentStatus)>,
}

impl Moment {
    pub(super) fn ended(&self) -> bool {
        self.terminated || self.truncated
    }

    /// Which results have parts that no leaf or single number holds.
    pub(super) fn form(&self) -> &'static str {
        match (&self.whole_observation, &self.whole_reward) {
            (None, None) => "as declared",
            (Some(_), None) => "an observation beyond its space",
            (None, Some(_)) => "a reward of several parts",
            (Some(_), Some(_)) => "an observation beyond its space and a reward of several parts",
        }
    }

    pub(super) fn place(&self) -> String {
        place(self.seed, self.step)
    }
}

pub(super) fn place(seed: u64, step: u32) -> String {
    match step {
        0 => format!("at the reset with seed {seed}"),
        _ => format!("at step {step} of the episode with seed {seed}"),
    }
}

/// What a message calls a leaf of the observation.
pub(super) fn field_name(leaf: &Leaf) -> String {
    if leaf.path.is_empty() { "observation".into() } else { format!("observation.{}", leaf.path) }
}

/// How a player draws its actions.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Moves {
    Legal,
    /// From the whole space.
    Blind,
}

pub(super) struct Player {
    pub(super) moves: Moves,
    /// Whether any action so far may have been another than a blind one.
    pub(super) was_guided: bool,
    envs: VecEnv,
    pub(super) leaves: Vec<Leaf>,
    /// The agent that each leaf belongs to; empty with a single agent.
    owners: Vec<usize>,
    actions: Batch,
    rng: Rng,
    seed: u64,
    step: u32,
}

impl Player {
    pub(super) fn open(recipe: &Recipe) -> Result<Self> {
        Self::open_with(recipe, 1, Options::default().timeout(PATIENCE))
    }

    pub(super) fn open_rendering(recipe: &Recipe, mode: RenderMode) -> Result<Self> {
        Self::open_with(recipe, 1, Options::default().timeout(PATIENCE).render_mode(mode))
    }

    /// Plays `count` environments in one process, and reports on the first.
    pub(super) fn open_with(recipe: &Recipe, count: usize, options: Options) -> Result<Self> {
        let options = options.isolate(true).threads(1).autoreset(Autoreset::Disabled);
        // Locks hold samples that were taken with this seed for the constructors.
        let options = options.seed(0).unbatched(true).any_reward(true);
        let envs = VecEnv::open(recipe, count, &options)?;
        let description = envs.description();
        let owners = match &description.observation_space {
            Space::Dict(spaces) if !description.agents.is_empty() => (spaces.iter().enumerate())
                .flat_map(|(agent, (_, space))| vec![agent; space.leaves().len()])
                .collect(),
            _ => Vec::new(),
        };
        let leaves = description.observation_space.leaves();
        let actions = Batch::new(&description.action_space, count)?;
        let (moves, rng) = (Moves::Legal, Rng::new(0));
        Ok(Self { moves, was_guided: false, envs, leaves, owners, actions, rng, seed: 0, step: 0 })
    }

    pub(super) fn description(&self) -> &Description {
        self.envs.description()
    }

    pub(super) fn reset(&mut self, seed: u64) -> Result<Moment> {
        self.reset_with_actions_of(seed, seed)
    }

    pub(super) fn reset_with_actions_of(&mut self, seed: u64, other: u64) -> Result<Moment> {
        // Not the seed itself, or the actions would mirror the environment's own draws.
        (self.rng, self.seed, self.step) = (Rng::new(!other), seed, 0);
        self.envs.reset(seed)?;
        self.moment()
    }

    /// Begins the next episode, in which every generator carries on.
    pub(super) fn reset_unseeded(&mut self) -> Result<Moment> {
        self.step = 0;
        self.envs.reset(None)?;
        self.moment()
    }

    /// A copy that draws the same actions.
    pub(super) fn try_clone(&mut self) -> Result<Self> {
        let envs = self.envs.try_clone()?;
        Ok(self.with_envs(envs))
    }

    /// Like a copy, by way of a checkpoint, unless that would need a reset.
    pub(super) fn resumed(&mut self, recipe: &Recipe) -> Result<Option<Self>> {
        let saved = checkpoint::save(&mut self.envs)?;
        if saved.doubt.is_some() {
            return Ok(None);
        }
        let mut envs = Self::open(recipe)?.envs;
        Ok(checkpoint::restore(&mut envs, &saved.bytes)?.is_none().then(|| self.with_envs(envs)))
    }

    fn with_envs(&self, envs: VecEnv) -> Self {
        Self {
            envs,
            leaves: self.leaves.clone(),
            owners: self.owners.clone(),
            actions: self.actions.clone(),
            rng: self.rng.clone(),
            ..*self
        }
    }

    pub(super) fn step(&mut self) -> Result<Moment> {
        self.step += 1;
        let Self { envs, actions, rng, .. } = self;
        if self.moves == Moves::Blind {
            envs.sample_blindly(actions, rng)?;
            envs.step(&*actions)?;
        } else if envs.len() == 1 {
            self.was_guided |= envs.offer_until_taken(actions, rng, |_| {})?;
        } else {
            // Each row gets the action that it would get alone, and the first one's stream goes on.
            let (mut one, start) = (Batch::new(actions.space(), 1)?, rng.clone());
            for row in (0..envs.len()).rev() {
                *rng = start.clone();
                envs.sample_legal(&mut one, rng, row)?;
                actions.copy_row(row, &one, 0);
            }
            envs.step(&*actions)?;
        }
        self.moment()
    }

    /// Whether any of the environments needs a reset.
    pub(super) fn is_over(&self) -> bool {
        let last = self.envs.last();
        last.terminated().contains(&true) || last.truncated().contains(&true)
    }

    pub(super) fn render(&mut self) -> Result<Frame> {
        self.envs.render(0)
    }

    /// Where the last reset or step was, or was tried.
    pub(super) fn place(&self) -> String {
        place(self.seed, self.step)
    }

    fn moment(&self) -> Result<Moment> {
        let last = self.envs.last();
        let agents = last.agent_rewards().iter().copied().zip(last.agent_status().iter().copied());
        let agents: Vec<_> = agents.take(self.description().agents.len()).collect();
        let original = last.original(0).unwrap_or_default();
        let misfit = original.get("misfit").and_then(Value::to::<String>);
        let whole_reward =
            last.reward_values().first().filter(|it| it.0 == 0).map(|it| it.1.clone());
        let mut reward = if whole_reward.is_some() { 0.0 } else { last.rewards()[0] };
        whole_reward.iter().for_each(|whole| each_number(whole, &mut |part| reward += part));
        let mut observation = Vec::new();
        for (leaf, column) in last.observations().columns().iter().enumerate() {
            let is_there = |&agent: &usize| agents[agent].1.has(AgentStatus::PRESENT);
            let is_there = misfit.is_none() && self.owners.get(leaf).is_none_or(is_there);
            observation.push(is_there.then(|| first_row(column)).transpose()?);
        }
        let whole = original.get("richer").or(original.get("misfit")).map(|_| last.observation(0));
        // The leaves have all of one that differs only in its dtype, up to rounding.
        let is_beyond_leaves = |whole: &Value| {
            misfit.is_some()
                || count(whole) != observation.iter().flatten().map(count).sum::<usize>()
        };
        let whole_observation = whole.filter(is_beyond_leaves);
        Ok(Moment {
            seed: self.seed,
            step: self.step,
            observation,
            whole_observation,
            misfit,
            reward,
            whole_reward,
            terminated: last.terminated()[0],
            truncated: last.truncated()[0],
            agents,
        })
    }
}

fn count(value: &Value) -> usize {
    let mut count = 0;
    each_number(value, &mut |_| count += 1);
    count
}

fn first_row(column: &Column) -> Result<Value> {
    match column {
        Column::Values(values) => Ok(values[0].clone()),
        Column::Array(rows) => {
            let bytes = &rows.bytes()[..rows.bytes().len() / rows.shape()[0]];
            let row = Array::from_bytes(rows.dtype(), &rows.shape()[1..], bytes);
            row.map(Value::Array).map_err(|cause| Error::new(ErrorKind::Limit, cause.to_string()))
        }
    }
}
