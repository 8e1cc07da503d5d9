//! What a caller can ask of `make` and of `reset`.

use std::time::Duration;

use envpull_base::Progress;
use envpull_package::spec::Wrapper;
use envpull_sdk::{Map, RenderMode, Value};

use crate::backend::{Callbacks, Manner};

/// The wrapper, built into the worker, that [`Options::reward_weights`] adds to a spec.
pub const LINEAR_REWARD: &str = "envpull:LinearReward";

/// What a vector environment does with a member whose episode has ended. These are Gymnasium's modes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Autoreset {
    /// The next step resets it, ignores its action and gives no reward.
    #[default]
    NextStep,
    /// The same step resets it. The episode's last observation and info are kept apart.
    SameStep,
    /// The caller resets it, with a mask.
    Disabled,
}

/// How to make an environment. What is not set comes from its spec.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Options {
    pub(super) kwargs: Map,
    pub(super) render_mode: Option<RenderMode>,
    pub(super) max_episode_steps: Option<Option<u32>>,
    pub(super) wrappers: Vec<Wrapper>,
    pub(super) isolate: bool,
    /// Whether the caller has said that no worker is wanted, whoever wrote the library.
    pub(super) trusts: bool,
    pub(super) timeout: Option<Duration>,
    pub(super) threads: Option<usize>,
    pub(super) autoreset: Autoreset,
    pub(super) restart_failed: bool,
    pub(super) any_reward: bool,
    pub(super) manner: Manner,
    pub(crate) progress: Progress,
}

impl Options {
    /// The spec's own settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets one kwarg, over the spec's. The sandbox lets the environment use a path in it.
    pub fn kwarg(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.kwargs.insert(key, value);
        self
    }

    /// Sets several kwargs, over the spec's.
    pub fn kwargs(mut self, kwargs: Map) -> Self {
        self.kwargs.extend(kwargs);
        self
    }

    /// Gives each member of a vector kwargs of its own, over the shared ones. Members must still have
    /// the same spaces.
    pub fn member_kwargs(mut self, kwargs: Vec<Map>) -> Self {
        self.manner.member_kwargs = kwargs;
        self
    }

    /// Chooses what `render` draws.
    pub fn render_mode(self, mode: RenderMode) -> Self {
        Self { render_mode: Some(mode), ..self }
    }

    /// Truncates episodes after this many steps, in place of the spec's limit.
    pub fn max_episode_steps(self, steps: u32) -> Self {
        Self { max_episode_steps: Some(Some(steps)), ..self }
    }

    /// Drops the spec's time limit.
    pub fn no_time_limit(self) -> Self {
        Self { max_episode_steps: Some(None), ..self }
    }

    /// Applies a Python package's wrapper inside its worker, around those of the spec.
    pub fn wrapper(mut self, wrapper: Wrapper) -> Self {
        self.wrappers.push(wrapper);
        self
    }

    /// Fixes what constructors draw, such as a random map: environment `i` draws from `seed + i`.
    /// Without this, each instance draws another.
    pub fn seed(mut self, seed: u64) -> Self {
        self.manner.seed = Some(seed);
        self
    }

    /// Makes one number of a Python package's vector or dict reward: its dot product with
    /// `weights`. The info keeps the whole under `vector_reward`.
    pub fn reward_weights(self, weights: &[f64]) -> Self {
        let mut wrapper = Wrapper::default();
        (wrapper.entry, wrapper.args) = (LINEAR_REWARD.into(), vec![weights.to_vec().into()]);
        self.wrapper(wrapper)
    }

    /// Lets a reward that is not one number through, in
    /// [`Steps::reward_values`](crate::env::Steps::reward_values). Otherwise it is an error.
    pub fn any_reward(self, any_reward: bool) -> Self {
        Self { any_reward, ..self }
    }

    /// Has members play as an [`Env`](crate::env::Env) does, for a caller who reads them one by one with
    /// [`Steps::observation`](crate::env::Steps::observation). An observation then need not fit its
    /// space, and a Python package may be stepped on after an ending or an exception.
    pub fn unbatched(mut self, unbatched: bool) -> Self {
        self.manner.unbatched = unbatched;
        self
    }

    /// For a binding to Python: the `caller` of the worker protocol's `create` request.
    pub fn caller(mut self, caller: Map) -> Self {
        self.manner.caller = caller;
        self
    }

    /// Runs a pulled crate or library in a confined worker, where its crash is an error, or
    /// else in this process, unconfined. By default, one from a remote source gets a worker until
    /// the user runs `envpull sandbox trust SOURCE`.
    ///
    /// A Python package always runs in one, and an environment built into the program never does.
    pub fn isolate(self, isolate: bool) -> Self {
        Self { isolate, trusts: !isolate, ..self }
    }

    /// How long a worker may take over one call; five minutes by default. It implies
    /// [`isolate`](Self::isolate), because only a process can be stopped.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// The most threads, or the number of worker processes, for a vector environment. The default is
    /// the number of CPUs that the program may use, and threads never exceed that.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// Chooses a vector environment's autoreset mode.
    pub fn autoreset(self, autoreset: Autoreset) -> Self {
        let manner = Manner { same_step: autoreset == Autoreset::SameStep, ..self.manner };
        Self { autoreset, manner, ..self }
    }

    /// Replaces a member that crashes, hangs or raises. Its episode is truncated, with the error
    /// under the info key `restarted`. Each member then has a worker process of its own.
    pub fn restart_failed(self, restart_failed: bool) -> Self {
        Self { restart_failed, ..self }
    }

    /// Receives warnings, and can interrupt a wait for a worker.
    pub fn progress(self, progress: Progress) -> Self {
        Self { progress, ..self }
    }
}

/// The kwargs and the wrappers' arguments, each with its name if it has one.
pub fn arguments_of(options: &Options) -> impl Iterator<Item = (&str, &Value)> {
    let named = options.wrappers.iter().flat_map(|wrapper| wrapper.kwargs.iter());
    let unnamed = options.wrappers.iter().flat_map(|wrapper| &wrapper.args);
    let members = options.manner.member_kwargs.iter().flat_map(Map::iter);
    options.kwargs.iter().chain(members).chain(named).chain(unnamed.map(|value| ("", value)))
}

pub fn progress_of(options: &Options) -> &Progress {
    &options.progress
}

/// `options`, for a Python caller whose functions the workers may call.
pub fn with_callbacks(mut options: Options, callbacks: Callbacks) -> Options {
    options.manner.callbacks = Some(callbacks);
    options
}

/// How to reset. A bare seed converts to this, and so does `None`.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Reset {
    pub(super) seed: Option<u64>,
    pub(super) seeds: Option<Vec<Option<u64>>>,
    pub(super) options: Map,
    pub(super) mask: Option<Vec<bool>>,
}

impl Reset {
    /// Resets every environment. Each random generator carries on, or is seeded by the system.
    pub fn new() -> Self {
        Self::default()
    }

    /// Seeds environment `i` with `seed + i`.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed: Some(seed), seeds: None, ..self }
    }

    /// Gives each environment its own seed, or none.
    pub fn seeds(self, seeds: Vec<Option<u64>>) -> Self {
        Self { seed: None, seeds: Some(seeds), ..self }
    }

    /// Passes options to the environments' `reset`.
    pub fn options(self, options: Map) -> Self {
        Self { options, ..self }
    }

    /// Resets only the environments whose entry is true.
    pub fn mask(self, mask: Vec<bool>) -> Self {
        Self { mask: Some(mask), ..self }
    }

    pub(super) fn seed_for(&self, index: usize) -> Option<u64> {
        let counted = || self.seed.map(|seed| seed.wrapping_add(index as u64));
        self.seeds.as_ref().map_or_else(counted, |seeds| seeds[index])
    }
}

impl From<u64> for Reset {
    fn from(seed: u64) -> Self {
        Self::new().seed(seed)
    }
}

impl From<Option<u64>> for Reset {
    fn from(seed: Option<u64>) -> Self {
        Self { seed, ..Self::new() }
    }
}
