//! One environment: a vector of one that the caller resets.

use envpull_base::Result;
use envpull_package::spec::Spec;
use envpull_sdk::{AgentStatus, Array, Description, Element, Frame, Map, Space, Value};

use super::steps::Observed;
use super::{Action, Autoreset, Batch, Column, Infos, Options, Recipe, Reset, VecEnv};

/// One environment. It lends its results until the next call, and closes when it is dropped.
#[derive(Debug)]
pub struct Env(VecEnv);

/// What `reset` gives.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Start<'a> {
    /// The episode's first observation.
    pub observation: Observation<'a>,
    /// What else the environment says.
    pub info: Info<'a>,
    /// Where each agent stands; empty for a single agent.
    pub agent_status: &'a [AgentStatus],
}

/// What `step` gives.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Step<'a> {
    /// The observation after the action.
    pub observation: Observation<'a>,
    /// The reward for the action; with several agents, the sum of theirs.
    pub reward: f64,
    /// With [`Options::any_reward`], a reward that is not one number. `reward` is then NaN.
    pub reward_value: Option<&'a Value>,
    /// Whether the episode reached an end of its own.
    pub terminated: bool,
    /// Whether the episode was cut short, as by its time limit.
    pub truncated: bool,
    /// What else the environment says.
    pub info: Info<'a>,
    /// Each agent's reward; empty for a single agent.
    pub agent_rewards: &'a [f64],
    /// Where each agent stands; empty for a single agent.
    pub agent_status: &'a [AgentStatus],
}

/// One observation.
#[derive(Clone, Copy, Debug)]
pub struct Observation<'a>(&'a Observed);

impl<'a> Observation<'a> {
    /// The elements in row-major order, if the space is a single array of `T`. A discrete
    /// observation is one `i64`.
    ///
    /// Where a Python package returns another array than it declares, this has that array as its own
    /// dtype, and as the declared one only if a vector could hold it.
    #[inline]
    pub fn as_slice<T: Element>(self) -> Option<&'a [T]> {
        let returned = self.0.beyond_columns(0).and_then(|value| value.as_array()?.as_slice());
        returned.or_else(|| self.columns()?.as_slice())
    }

    /// The shape, if it is a single array.
    pub fn shape(self) -> Option<&'a [usize]> {
        let returned = self.0.beyond_columns(0).and_then(Value::as_array).map(Array::shape);
        returned.or_else(|| Some(self.columns()?.space().layout()?.1))
    }

    /// The elements of one part of a tuple or a dict, by its path, such as `image` or `0.position`.
    pub fn part<T: Element>(self, path: &str) -> Option<&'a [T]> {
        let batch = self.columns()?;
        match &batch.columns()[batch.leaves().iter().position(|leaf| leaf.path == path)?] {
            Column::Array(array) => array.as_slice(),
            Column::Values(_) => None,
        }
    }

    /// A copy as plain data: all that the environment returned, whether or not it fits the space.
    pub fn to_value(self) -> Value {
        self.0.observation(0)
    }

    #[inline]
    fn columns(self) -> Option<&'a Batch> {
        (!self.0.is_misfit(0)).then_some(&self.0.observations)
    }
}

/// One info.
#[derive(Clone, Copy, Debug)]
pub struct Info<'a>(&'a Infos);

impl Info<'_> {
    /// A copy of the value under `key`.
    pub fn get(self, key: &str) -> Option<Value> {
        self.to_map().remove(key)
    }

    /// A copy of all keys.
    pub fn to_map(self) -> Map {
        self.0.get(0)
    }
}

impl Recipe {
    pub fn make(&self, options: &Options) -> Result<Env> {
        VecEnv::open(self, 1, &options.clone().autoreset(Autoreset::Disabled).unbatched(true))
            .map(Env)
    }
}

impl Env {
    /// The spec, with the caller's kwargs, wrappers and time limit.
    pub fn spec(&self) -> &Spec {
        self.0.spec()
    }

    /// The spaces, agents and render modes.
    pub fn description(&self) -> &Description {
        self.0.description()
    }

    /// The space of observations.
    pub fn observation_space(&self) -> &Space {
        &self.description().observation_space
    }

    /// The space of actions.
    pub fn action_space(&self) -> &Space {
        &self.description().action_space
    }

    /// Begins an episode. Give a seed, `None` or a [`Reset`].
    pub fn reset(&mut self, reset: impl Into<Reset>) -> Result<Start<'_>> {
        let steps = self.0.reset(reset)?;
        let (observation, info) = (Observation(&steps.now), Info(steps.infos()));
        Ok(Start { observation, info, agent_status: steps.agent_status() })
    }

    /// Takes one action. After an ending, native code needs a reset, and a Python package does
    /// what it would do if it were called directly.
    #[inline]
    pub fn step(&mut self, action: impl Action) -> Result<Step<'_>> {
        let steps = self.0.step_from(|target| action.write_one(target))?;
        Ok(Step {
            observation: Observation(&steps.now),
            reward: steps.rewards()[0],
            reward_value: steps.reward_values().first().map(|entry| &entry.1),
            terminated: steps.terminated()[0],
            truncated: steps.truncated()[0],
            info: Info(steps.infos()),
            agent_rewards: steps.agent_rewards(),
            agent_status: steps.agent_status(),
        })
    }

    /// An independent environment that goes on exactly as this one would, with its generator, time
    /// limit and written attributes; or an error of the kind `NoCopy`, which says why there is none.
    pub fn try_clone(&self) -> Result<Self> {
        self.0.copy(None).map(Self)
    }

    /// Draws the environment, in the mode that it was made with.
    pub fn render(&mut self) -> Result<Frame> {
        self.0.render(0)
    }

    /// A random action.
    pub fn sample_action(&mut self, rng: &mut envpull_sdk::Rng) -> Result<Value> {
        let mut actions = Batch::new(self.action_space(), 1)?;
        self.0.sample_actions(&mut actions, rng).map(|()| actions.get(0))
    }

    /// An attribute of a Python environment, or of a wrapper around it, as plain data.
    pub fn get_attr(&mut self, name: &str) -> Result<Value> {
        self.0.get_attr(0, name)
    }

    /// Sets an attribute of a Python environment.
    pub fn set_attr(&mut self, name: &str, value: Value) -> Result<()> {
        self.0.set_attr(0, name, value)
    }

    /// Calls a method of a Python environment, with and for plain data.
    pub fn call(&mut self, name: &str, args: Vec<Value>, kwargs: Map) -> Result<Value> {
        self.0.call(0, name, args, kwargs)
    }
}

impl AsRef<VecEnv> for Env {
    fn as_ref(&self) -> &VecEnv {
        &self.0
    }
}

impl AsMut<VecEnv> for Env {
    fn as_mut(&mut self) -> &mut VecEnv {
        &mut self.0
    }
}

impl From<Env> for VecEnv {
    fn from(mut env: Env) -> Self {
        env.0.read_by_columns();
        env.0
    }
}
