//! `derive`.

use envpull_package::definition::Definition;
use envpull_package::id::EnvId;
use envpull_sdk::Value;

use super::Installer;
use crate::pull::Plan;
use crate::{Error, ErrorKind, Result, Spec, Wrapper};

/// How a derived environment differs from its base.
#[derive(Clone, Debug, Default)]
pub struct Derivation {
    settings: Definition,
    no_probe: bool,
}

impl Derivation {
    /// Adds a kwarg, or replaces one of the base's.
    pub fn kwarg(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.settings.kwargs.insert(key, value);
        self
    }

    /// Replaces the time limit.
    pub fn max_episode_steps(mut self, steps: u32) -> Self {
        self.settings.max_episode_steps = Some(steps);
        self
    }

    /// Adds a wrapper around a Python environment and any that were added before.
    pub fn wrapper(mut self, wrapper: Wrapper) -> Self {
        self.settings.wrappers.push(wrapper);
        self
    }

    /// Whether the new id is played before it is registered, as it is by default.
    pub fn probe(mut self, probe: bool) -> Self {
        self.no_probe = !probe;
        self
    }
}

impl Installer {
    /// Registers `id` as `base` with other settings.
    pub fn derive(&self, base: &str, id: &str, derivation: &Derivation) -> Result<Spec> {
        let id: EnvId = id.parse()?;
        if base.parse().is_ok_and(|base: EnvId| base == id) {
            return Err(Error::new(ErrorKind::Cycle, format!("{id} cannot be its own base")));
        }
        let base: EnvId = self.registry.find(base, &self.job.progress)?.recipe.spec.id.parse()?;
        let definition = Definition {
            id: id.to_string(),
            base: Some(base.to_string()),
            ..derivation.settings.clone()
        };
        if let Some(fault) = definition.fault() {
            return Err(Error::new(ErrorKind::Usage, format!("{id} {fault}")));
        }
        let (catalog, _) = self.start().apply(|state| {
            let mut plan = Plan::keeping(state);
            let is_it = |env: &mut Definition| env.links().is_some_and(|links| links.0 == id);
            let earlier = plan.wanted.derived.extract_if(.., is_it).next();
            plan.wanted.derived.push(definition.clone());
            // Its base may be one that a working copy has come to register.
            if !base.is_core() && !state.lock.ids().any(|(id, _)| id == base) {
                let editable = state.lock.packages.iter().filter(|it| it.options.editable);
                plan.needed.extend(editable.map(|package| package.source.key()));
            }
            plan.derived_to_probe = Some(id.clone()).filter(|_| !derivation.no_probe);
            if earlier.is_some_and(|earlier| earlier != definition) {
                plan.veto = Box::new(|_| Err(already_derived(&id)));
            }
            Ok(plan)
        })?;
        let found = self.registry.view(Some(&catalog)).find(&id)?;
        Ok(found.expect("the id was just added").recipe.spec)
    }
}

fn already_derived(id: &EnvId) -> Error {
    Error::new(ErrorKind::IdTaken, format!("{id} is already derived, with other settings"))
        .with_hint(format!("give the new settings a new -vN, or first run `envpull remove {id}`"))
}
