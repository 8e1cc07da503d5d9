//! What an environment is handed for one reset or step.

use crate::{Map, Rng, Value};

/// The random generator, reset options and info of one reset or step.
pub struct Context<'a> {
    rng: &'a mut Rng,
    options: &'a Map,
    info: &'a mut Map,
}

impl<'a> Context<'a> {
    /// A context over these values, for an environment's own tests.
    #[inline]
    pub fn new(rng: &'a mut Rng, options: &'a Map, info: &'a mut Map) -> Self {
        Self { rng, options, info }
    }

    /// The environment's random generator, seeded by the caller's `reset`.
    #[inline]
    pub fn rng(&mut self) -> &mut Rng {
        self.rng
    }

    /// The options that the caller gave to `reset`.
    #[inline]
    pub fn options(&self) -> &'a Map {
        self.options
    }

    /// Adds a key to this step's info. This allocates; [`infos`](crate::Description::infos) does not.
    ///
    /// With several agents, the key is an agent's name or `__common__`, and the value is a map.
    pub fn info(&mut self, key: &str, value: impl Into<Value>) {
        self.info.insert(key, value);
    }
}
