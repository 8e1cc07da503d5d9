//! Environments that are compiled into the program: the core ones, and those that it registers.

use std::collections::HashMap;
use std::sync::{PoisonError, RwLock};

use envpull_envs::{ALL, CoreEnv};
use envpull_package::id::{CORE_OWNER, EnvId};
use envpull_runtime::backend::Program;
use envpull_runtime::env::Recipe;
use envpull_sdk::{Environment, Value, abi};

use crate::{Result, Spec};

/// An environment of a program's own, for [`register`](crate::Registry::register).
pub struct Registration {
    spec: Spec,
    environment: abi::Environment,
}

impl Registration {
    /// `E`, written on the SDK, under `id`. Call it as `Registration::new::<Walk, _>("me/Walk-v0")`.
    pub fn new<E: Environment<Kind>, Kind>(id: impl Into<String>) -> Self {
        let mut spec = Spec::default();
        (spec.id, spec.build) = (id.into(), "registered".into());
        spec.entry = std::any::type_name::<E>().into();
        Self { spec, environment: abi::entry::<E, Kind>("registered\0") }
    }

    /// Like [`new`](Self::new), for an environment that [`try_clone`](crate::Env::try_clone) copies.
    pub fn cloneable<E: Environment<Kind> + Clone, Kind>(id: impl Into<String>) -> Self {
        Self { environment: abi::cloneable::<E, Kind>("registered\0"), ..Self::new::<E, Kind>(id) }
    }

    /// Adds a kwarg that belongs to the id.
    pub fn kwarg(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.spec.kwargs.insert(key, value);
        self
    }

    /// Truncates episodes after `steps` steps.
    pub fn max_episode_steps(mut self, steps: u32) -> Self {
        self.spec.max_episode_steps = Some(steps);
        self
    }

    /// Sets the mean return at which the task counts as solved.
    pub fn reward_threshold(mut self, threshold: f64) -> Self {
        self.spec.reward_threshold = Some(threshold);
        self
    }

    pub(super) fn into_recipe(self) -> Result<(EnvId, Recipe)> {
        let id: EnvId = self.spec.id.parse()?;
        id.refuse_core()?;
        let mut spec = self.spec;
        spec.id = id.to_string();
        Ok((id, Recipe { spec, program: Program::built_in(self.environment) }))
    }
}

#[derive(Default)]
pub(super) struct BuiltIn {
    registered: RwLock<HashMap<EnvId, Recipe>>,
}

impl BuiltIn {
    pub(super) fn get(&self, id: &EnvId) -> Option<Recipe> {
        if id.is_core() {
            let name = format!("{}-v{}", id.name(), id.version());
            return ALL.iter().find(|core| core.name == name).map(core_recipe);
        }
        self.registered.read().unwrap_or_else(PoisonError::into_inner).get(id).cloned()
    }

    pub(super) fn ids(&self) -> Vec<EnvId> {
        let registered = self.registered.read().unwrap_or_else(PoisonError::into_inner);
        let core = ALL.iter().filter_map(|core| core.name.parse().ok());
        core.chain(registered.keys().cloned()).collect()
    }

    /// Tells whether `id` was free.
    pub(super) fn add(&self, id: &EnvId, recipe: Recipe) -> bool {
        let mut registered = self.registered.write().unwrap_or_else(PoisonError::into_inner);
        !registered.contains_key(id) && registered.insert(id.clone(), recipe).is_none()
    }
}

fn core_recipe(core: &CoreEnv) -> Recipe {
    let mut spec = Spec::default();
    spec.id = format!("{CORE_OWNER}/{}", core.name);
    spec.version = Some(env!("CARGO_PKG_VERSION").into());
    // A core id plays the same in every release, so its pickles and records carry over.
    spec.build = "core".into();
    spec.entry = core.name.rsplit_once("-v").map_or(core.name, |parts| parts.0).into();
    spec.kwargs = (core.kwargs)();
    spec.max_episode_steps = core.max_episode_steps;
    spec.reward_threshold = core.reward_threshold;
    spec.group = Some(core.group.into());
    spec.summary = Some(core.summary.into());
    spec.description = Some(core.description.into());
    Recipe { spec, program: Program::built_in(core.environment) }
}
