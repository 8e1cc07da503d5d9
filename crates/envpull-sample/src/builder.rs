//! A sampler's options, and which of them go together.

use envpull_base::Result;
use envpull_runtime::env::VecEnv;
use envpull_sdk::{Space, Value};

use super::config::SamplerConfig;
use super::failure::usage;
use super::policy_map::NamedPolicy;
use super::sampler::Setup;
use super::{Callbacks, Episode, MeanStdFilter, Policy, Sampler, names};

/// Sets up a [`Sampler`]. Options are checked by [`build`](Self::build).
#[must_use]
pub struct Builder {
    envs: Option<VecEnv>,
    filters: Vec<(String, MeanStdFilter)>,
    pub(super) setup: Setup,
}

impl Sampler {
    /// Begins a sampler over `envs`, whose autoreset mode does not matter.
    pub fn builder(envs: VecEnv) -> Builder {
        Builder::new(Some(envs))
    }
}

macro_rules! setters {
    ($($(#[$doc:meta])* $name:ident($value:ident: $type:ty) => $field:ident = $stored:expr;)*) => {$(
        $(#[$doc])*
        pub fn $name(mut self, $value: $type) -> Self {
            self.setup.settings.$field = $stored;
            self
        }
    )*};
}

impl Builder {
    pub(super) fn new(envs: Option<VecEnv>) -> Self {
        let settings = SamplerConfig { fragment_length: 200, ..SamplerConfig::default() };
        Self { envs, filters: Vec::new(), setup: Setup { settings, ..Setup::default() } }
    }

    /// Adds a policy. With no mapping, an agent has the policy of its own name, or the only one.
    pub fn policy(mut self, name: impl Into<String>, policy: impl Policy + 'static) -> Self {
        self.setup.policies.push(NamedPolicy {
            name: name.into(),
            policy: Box::new(policy),
            filter: None,
        });
        self
    }

    /// Names the policy of an agent when it first has to act in an episode.
    pub fn policy_mapping(
        mut self,
        mapping: impl FnMut(&str, &Episode) -> Result<String> + Send + 'static,
    ) -> Self {
        self.setup.mapping = Some(Box::new(mapping));
        self
    }

    /// Normalises the observations of one policy.
    pub fn filter(mut self, policy: impl Into<String>, filter: MeanStdFilter) -> Self {
        self.filters.push((policy.into(), filter));
        self
    }

    /// Replaces [`Episode::observation`] with a value in `space`, or in the environment's own
    /// space, before any other transform. One agent's observation can so draw on another's.
    pub fn observation_fn(
        mut self,
        space: Option<Space>,
        function: impl FnMut(&Episode) -> Result<Value> + Send + 'static,
    ) -> Self {
        self.setup.observation_space = space;
        self.setup.observation_fn = Some(Box::new(function));
        self
    }

    /// Calls `callbacks` as episodes go.
    pub fn callbacks(mut self, callbacks: impl Callbacks + 'static) -> Self {
        self.setup.callbacks = Some(Box::new(callbacks));
        self
    }

    /// Adds `advantages` and `value_targets`, from the policy's `vf_preds`. The policy is called
    /// once more for each sample, to value where unfinished trajectories stop.
    pub fn gae(mut self, gamma: f64, lambda: f64) -> Self {
        self.setup.settings.gae = Some((gamma, lambda));
        self
    }

    setters! {
        /// A sample is due after this many steps times the number of environments. 200 by default.
        rollout_fragment_length(steps: usize) => fragment_length = steps;
        /// Counts the turns of agents towards a sample, not the steps of environments.
        count_agent_steps(on: bool) => count_agent_steps = on;
        /// Puts only whole episodes in a sample, which may make it longer.
        complete_episodes(on: bool) => complete_episodes = on;
        /// Truncates an episode after this many steps.
        horizon(steps: u32) => horizon = Some(steps);
        /// Begins a new episode at the horizon, with no reset and no ending in the batch.
        soft_horizon(on: bool) => soft_horizon = on;
        /// Leaves `terminateds` and `truncateds` false throughout.
        no_done_at_end(on: bool) => no_done_at_end = on;
        /// Adds columns to a policy's inputs and to its batches: any of `prev_actions`,
        /// `prev_rewards`, `infos`, `env_id`, `agent_index`, `eps_id` and `t`.
        columns(names: &[&str]) => columns = names.iter().map(|&name| name.to_owned()).collect();
        /// Keeps the rewards of batches within `bound` of zero. Metrics are not clipped.
        clip_rewards(bound: f64) => reward_bound = Some(bound);
        /// Replaces the rewards of batches with their signs.
        sign_rewards(on: bool) => sign_rewards = on;
        /// Stretches actions from -1..1 to the bounds of their box, and clips them there.
        normalize_actions(on: bool) => normalize_actions = on;
        /// Clips actions to the bounds of their box. Batches keep what the policy gave.
        clip_actions(on: bool) => clip_actions = on;
        /// Makes each observation one vector of `f32`, in which discrete values are one-hot.
        flatten(on: bool) => flatten = on;
        /// Draws the first environment after each reset and step, for [`Episode::frame`].
        render(on: bool) => render = on;
        /// Goes on once this many environments are ready, so that slow ones hold up no others.
        /// Samples then depend on timing. By default, all step together.
        min_ready(count: usize) => min_ready = Some(count);
        /// The most memory that unfinished samples may take. By default, a quarter of the job's.
        max_buffer_bytes(bytes: usize) => max_buffer_bytes = Some(bytes);
        /// Environment `i` is first reset with `seed + i`.
        seed(seed: u64) => seed = Some(seed);
    }

    /// The sampler. The environments are reset by its first sample, whatever they did before.
    pub fn build(mut self) -> Result<Sampler> {
        let mut envs = self.envs.take();
        self.build_from(&mut envs)
    }

    pub(super) fn build_from(mut self, offered: &mut Option<VecEnv>) -> Result<Sampler> {
        let envs = offered.as_ref().ok_or_else(|| usage("a sampler needs environments"))?;
        self.check(envs)?;
        if !envs.description().agents.is_empty() {
            self.setup.settings.columns.push(names::AGENT_INDEX.into());
        }
        for (name, filter) in std::mem::take(&mut self.filters) {
            let named = self.setup.policies.iter_mut().find(|named| named.name == name);
            let unknown = || usage(format!("there is a filter for {name:?}, but no such policy"));
            named.ok_or_else(unknown)?.filter = Some(filter);
        }
        Sampler::new(self.setup, offered)
    }

    fn check(&self, envs: &VecEnv) -> Result<()> {
        let (settings, count) = (&self.setup.settings, envs.len());
        let refuse = |wrong: bool, message: &str| if wrong { Err(usage(message)) } else { Ok(()) };
        refuse(self.setup.policies.is_empty(), "a sampler needs a policy")?;
        for (at, NamedPolicy { name, .. }) in self.setup.policies.iter().enumerate() {
            let is_twice = self.setup.policies[..at].iter().any(|other| other.name == *name);
            refuse(is_twice, &format!("two policies are called {name:?}"))?;
        }
        refuse(settings.fragment_length == 0, "`rollout_fragment_length` must be at least 1")?;
        refuse(settings.horizon == Some(0), "`horizon` must be at least 1")?;
        refuse(
            settings.soft_horizon && settings.horizon.is_none(),
            "`soft_horizon` needs a `horizon`",
        )?;
        refuse(
            settings.reward_bound.is_some_and(|bound| bound.is_nan() || bound <= 0.0),
            "the bound of `clip_rewards` must be above zero",
        )?;
        refuse(
            settings.reward_bound.is_some() && settings.sign_rewards,
            "rewards can be clipped to a bound or to their sign, not both",
        )?;
        let is_share = |number| (0.0..=1.0).contains(&number);
        refuse(
            settings.gae.is_some_and(|(gamma, lambda)| !is_share(gamma) || !is_share(lambda)),
            "the gamma and lambda of `gae` must be from 0 to 1",
        )?;
        refuse(
            settings.min_ready.is_some_and(|ready| !(1..=count).contains(&ready)),
            &format!("`min_ready` must be from 1 to the number of environments, {count}"),
        )?;
        refuse(
            settings.render && envs.render_mode().is_none(),
            "`render` needs environments that were made with a `render_mode`",
        )?;
        if let Some(name) =
            settings.columns.iter().find(|name| !names::OPTIONAL.contains(&name.as_str()))
        {
            let error = usage(format!("{name:?} is not a column that can be asked for"));
            return Err(error.with_hint(format!("choose from {}", names::OPTIONAL.join(", "))));
        }
        match (settings.horizon, envs.spec().max_episode_steps) {
            (Some(horizon), Some(limit)) if horizon > limit => Err(usage(format!(
                "`horizon` is {horizon}, but the environment stops after {limit} steps"
            ))
            .with_hint("lower it, or make the environment with a higher `max_episode_steps`")),
            _ => Ok(()),
        }
    }
}
