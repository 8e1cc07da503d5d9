//! The agents of an environment. A single-agent environment has one, so that stages need no
//! second form.

use std::ops::Range;

use envpull_base::Result;
use envpull_sdk::{Description, Space};

use super::failure::usage;

/// RLlib's name for the agent of a single-agent environment.
const ONLY_AGENT: &str = "agent0";

pub struct Agent {
    pub name: String,
    /// What the agent sees after the observation function.
    pub observation_space: Space,
    pub action_space: Space,
    /// The agent's columns among the environment's observations.
    pub observations: Range<usize>,
    /// The agent's columns among the environment's actions.
    pub actions: Range<usize>,
}

/// `observed` is the space of what the observation function returns, where that differs.
pub fn of(description: &Description, observed: Option<&Space>) -> Result<Vec<Agent>> {
    let part = |space: &Space, name: &str| {
        let part = match space {
            _ if description.agents.is_empty() => Some(space),
            Space::Dict(parts) => parts.iter().find(|part| part.0 == name).map(|part| &part.1),
            _ => None,
        };
        let lacking = || usage(format!("the observation space must be a dict with agent {name:?}"));
        part.cloned().ok_or_else(lacking)
    };
    let only = [ONLY_AGENT.to_owned()];
    let names = if description.agents.is_empty() { &only[..] } else { &description.agents };
    let mut agents: Vec<Agent> = Vec::new();
    for name in names {
        let following = |before: Option<usize>, space: &Space| {
            before.unwrap_or(0)..before.unwrap_or(0) + space.leaves().len()
        };
        let (raw, last) = (part(&description.observation_space, name)?, agents.last());
        let action_space = part(&description.action_space, name)?;
        agents.push(Agent {
            name: name.clone(),
            observations: following(last.map(|last| last.observations.end), &raw),
            actions: following(last.map(|last| last.actions.end), &action_space),
            observation_space: observed.map_or(Ok(raw), |space| part(space, name))?,
            action_space,
        });
    }
    Ok(agents)
}

/// Some agents in some environments: for each agent, its environments in order.
pub struct AgentSet(Vec<Vec<u32>>);

impl AgentSet {
    pub fn new(agents: usize) -> Self {
        Self(vec![Vec::new(); agents])
    }

    pub fn of(&mut self, agent: usize) -> &mut Vec<u32> {
        &mut self.0[agent]
    }

    pub fn len(&self) -> usize {
        self.0.iter().map(Vec::len).sum()
    }

    pub fn clear(&mut self) {
        self.0.iter_mut().for_each(Vec::clear);
    }

    /// Each agent with its environments and, where rows are counted from `first`, its first row.
    pub fn groups(&self, mut first: usize) -> impl Iterator<Item = (usize, &[u32], usize)> + Clone {
        self.0.iter().enumerate().filter(|(_, envs)| !envs.is_empty()).map(move |(agent, envs)| {
            first += envs.len();
            (agent, &envs[..], first - envs.len())
        })
    }

    /// The environment and the agent of each row.
    pub fn members(&self) -> impl Iterator<Item = (usize, usize)> + Clone {
        self.groups(0)
            .flat_map(|(agent, envs, _)| envs.iter().map(move |&env| (env as usize, agent)))
    }
}
