//! `derive`.

use envpull_sdk::Value;

use super::Installer;
use super::plan::Plan;
use crate::install::Fetcher;
use crate::package::definition::Definition;
use crate::package::id::EnvId;
use crate::registry::{Catalog, View};
use crate::store::Depth;
use crate::{Error, ErrorKind, Result, Spec, Wrapper, check};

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
        let base = Some(self.registry.find(base, &self.job.progress)?.recipe.spec.id);
        let definition = Definition { id: id.to_string(), base, ..derivation.settings.clone() };
        if let Some(fault) = definition.fault() {
            return Err(Error::new(ErrorKind::Usage, format!("{id} {fault}")));
        }
        let fetcher = Fetcher::new(&self.job, &self.registry);
        self.transact(|state| {
            let mut plan = Plan::keeping(state);
            let is_it = |env: &Definition| env.links().is_some_and(|links| links.0 == id);
            let earlier = plan.derived.extract_if(.., |env| is_it(env)).next();
            plan.derived.push(definition.clone());
            let catalog = Catalog::new(self.carry_out(plan, &state.lock, &fetcher)?.0);
            if earlier.is_some_and(|earlier| earlier != definition) {
                return Err(Error::new(
                    ErrorKind::IdTaken,
                    format!("{id} is already derived, with other settings"),
                )
                .with_hint(format!(
                    "give the new settings a new -vN, or first run `envpull remove {id}`"
                )));
            }
            let found = View::new(&self.registry, Some(&catalog)).find(&id)?;
            let found = found.expect("the id was just added");
            if !derivation.no_probe {
                found.verify(Depth::Quick)?;
                check::probe(&found.recipe, check::PROBE_LIMIT, &self.job.progress)?;
            }
            Ok((catalog.lock, found.recipe.spec))
        })
    }
}
