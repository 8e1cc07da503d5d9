//! Reads infos: an agent's share of them, and the keys that mean something to the sampler.

use envpull_base::Result;
use envpull_runtime::env::{Batch, Infos};
use envpull_sdk::{Map, Space, Value};

use super::callbacks::EpisodeContext;

const COMMON: &str = "__common__";

/// A column for infos, with no rows.
pub fn column() -> Result<Batch> {
    let space = Space::from_value(&Map::new().with("type", "custom").with("name", "info").into());
    Batch::new(&space.expect("a custom space needs only a name"), 0)
}

/// An agent's info. Where there are several agents, what is no agent's own is under `__common__`.
pub fn of_agent(env: usize, agent: usize, context: &EpisodeContext) -> Map {
    let (info, agents) = (context.runner.steps().infos().get(env), context.agents);
    if !context.episodes.is_multi_agent() {
        return info;
    }
    let (mut own, mut common) = (Map::new(), Map::new());
    for (key, value) in info {
        match value {
            Value::Map(map) if key == agents[agent].name => own = map,
            Value::Map(map) if key == COMMON => common.extend(map),
            Value::Map(_) if agents.iter().any(|other| other.name == key) => {}
            value => common.insert(key, value),
        }
    }
    if common.is_empty() { own } else { own.with(COMMON, common) }
}

/// An info key to look out for, at no cost while no environment gives it.
pub struct InfoKey {
    pub key: &'static str,
    declared: bool,
}

impl InfoKey {
    pub fn new(key: &'static str, info_space: &Space) -> Self {
        let is_key = |path: &str| path.split('.').any(|part| part == key);
        Self { key, declared: info_space.leaves().iter().any(|leaf| is_key(&leaf.path)) }
    }

    /// Whether some environment's info has the key, at the top or under an agent.
    pub fn is_in(&self, infos: &Infos) -> bool {
        let has = |map: &Map| map.get(self.key).is_some();
        let within = |map: &Map| map.iter().any(|(_, value)| value.as_map().is_some_and(has));
        self.declared || infos.extra().iter().any(|(_, info)| has(info) || within(info))
    }
}
