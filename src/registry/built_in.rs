//! Environments that are compiled into the program: the core ones, and those that it registers.

use std::collections::HashMap;

use envpull_envs::{ALL, CoreEnv};
use envpull_sdk::{Environment, Value, abi};

use super::Registry;
use crate::backend::{Code, Program};
use crate::env::Recipe;
use crate::package::id::{CORE_OWNER, EnvId};
use crate::process::Confinement;
use crate::{Result, Spec};

pub(super) type Registered = HashMap<EnvId, Recipe>;

/// An environment of a program's own, for [`Registry::register`].
pub struct Registration {
    spec: Spec,
    environment: abi::Environment,
}

impl Registration {
    /// `E`, written on the SDK, under `id`. Call it as `Registration::new::<Walk, _>("me/Walk-v0")`.
    pub fn new<E: Environment<Kind>, Kind>(id: impl Into<String>) -> Self {
        let entry = std::any::type_name::<E>().into();
        let spec = Spec { id: id.into(), entry, build: "registered".into(), ..Spec::default() };
        Self { spec, environment: abi::entry::<E, Kind>("registered\0") }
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
        let spec = Spec { id: id.to_string(), ..self.spec };
        Ok((id, recipe(spec, self.environment)))
    }
}

impl Registry {
    pub(super) fn built_in(&self, id: &EnvId) -> Option<Recipe> {
        if id.is_core() {
            let name = format!("{}-v{}", id.name(), id.version());
            return ALL.iter().find(|core| core.name == name).map(core_recipe);
        }
        self.shared.registered.read().unwrap_or_else(|lock| lock.into_inner()).get(id).cloned()
    }

    pub(super) fn built_in_ids(&self) -> Vec<EnvId> {
        let registered = self.shared.registered.read().unwrap_or_else(|lock| lock.into_inner());
        let core = ALL.iter().filter_map(|core| core.name.parse().ok());
        core.chain(registered.keys().cloned()).collect()
    }
}

fn core_recipe(core: &CoreEnv) -> Recipe {
    let version = env!("CARGO_PKG_VERSION");
    let spec = Spec {
        id: format!("{CORE_OWNER}/{}", core.name),
        version: Some(version.into()),
        // A core id plays the same in every release, so its pickles and records carry over.
        build: "core".into(),
        entry: core.name.rsplit_once("-v").map_or(core.name, |parts| parts.0).into(),
        kwargs: (core.kwargs)(),
        max_episode_steps: core.max_episode_steps,
        reward_threshold: core.reward_threshold,
        group: Some(core.group.into()),
        summary: Some(core.summary.into()),
        description: Some(core.description.into()),
        ..Spec::default()
    };
    recipe(spec, core.environment)
}

fn recipe(spec: Spec, environment: abi::Environment) -> Recipe {
    let (code, confinement) = (Code::BuiltIn(environment), Confinement::default());
    Recipe { spec, program: Program { code, assets: None, confinement, lease: None } }
}
