//! The policies, and which of them plays an agent.

use envpull_base::{Error, Result};

use super::failure::{blame, unfit};
use super::{Episode, MeanStdFilter, Policy};

pub type MappingFn = dyn FnMut(&str, &Episode) -> Result<String> + Send;

pub struct NamedPolicy {
    pub name: String,
    pub policy: Box<dyn Policy>,
    pub filter: Option<MeanStdFilter>,
}

pub struct PolicyMap {
    pub policies: Vec<NamedPolicy>,
    pub mapping: Option<Box<MappingFn>>,
}

impl PolicyMap {
    /// The policy of an agent. There must be an `episode` if there is a mapping function.
    pub fn policy_of(&mut self, agent: &str, episode: Option<&Episode>) -> Result<usize> {
        let Some((mapping, episode)) = self.mapping.as_mut().zip(episode) else {
            let only = (self.policies.len() == 1).then_some(0);
            let unmapped = || self.unmapped(format!("agent {agent:?} has no policy"));
            return self.find(agent).or(only).ok_or_else(unmapped);
        };
        let name = mapping(agent, episode).map_err(|error| {
            blame(format!("the policy mapping failed for agent {agent:?}"), error)
        })?;
        let unmapped =
            || self.unmapped(format!("agent {agent:?} is mapped to {name:?}, which is no policy"));
        self.find(&name).ok_or_else(unmapped)
    }

    fn find(&self, name: &str) -> Option<usize> {
        self.policies.iter().position(|named| named.name == name)
    }

    fn unmapped(&self, message: String) -> Error {
        let names: Vec<_> = self.policies.iter().map(|named| &named.name).collect();
        unfit(message).with_hint(format!("have the policy mapping give one of {names:?}"))
    }
}
