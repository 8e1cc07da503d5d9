//! Says where each agent's observations are, after the caller's observation function.

use envpull_base::Result;
use envpull_runtime::env::{Batch, Column};
use envpull_sdk::{AgentStatus, Value};

use super::Episode;
use super::agents::Agent;
use super::callbacks::EpisodeContext;
use super::failure::{blame, unfit};

pub type ObservationFn = dyn FnMut(&Episode) -> Result<Value> + Send;

pub struct Observer {
    function: Option<Box<ObservationFn>>,
    /// What the function last returned: a batch for each agent, with a row for each environment.
    observed: Vec<Batch>,
}

impl Observer {
    pub fn new(
        function: Option<Box<ObservationFn>>,
        agents: &[Agent],
        envs: usize,
    ) -> Result<Self> {
        let agents = agents.iter().filter(|_| function.is_some());
        let observed = agents.map(|agent| Batch::new(&agent.observation_space, envs));
        Ok(Self { observed: observed.collect::<Result<_>>()?, function })
    }

    /// Takes in the new observations of `envs`.
    pub fn refresh(&mut self, envs: &[u32], context: &mut EpisodeContext) -> Result<()> {
        let Some(function) = &mut self.function else { return Ok(()) };
        for env in envs.iter().map(|&env| env as usize) {
            function(&context.episode(env))
                .and_then(|value| store(&mut self.observed, env, &value, context))
                .map_err(|error| blame("the observation function failed", error))?;
        }
        Ok(())
    }

    /// The agent's observations, with a row for each environment.
    pub fn columns<'a>(&'a self, agent: usize, context: &'a EpisodeContext) -> &'a [Column] {
        match self.observed.get(agent) {
            Some(observed) => observed.columns(),
            None => {
                let leaves = context.agents[agent].observations.clone();
                &context.runner.steps().observations().columns()[leaves]
            }
        }
    }
}

fn store(
    observed: &mut [Batch],
    env: usize,
    value: &Value,
    context: &EpisodeContext,
) -> Result<()> {
    if !context.episodes.is_multi_agent() {
        return observed[0].set(env, value);
    }
    let status = &context.runner.steps().agent_status()[env * observed.len()..];
    for ((agent, observed), status) in context.agents.iter().zip(observed).zip(status) {
        if status.has(AgentStatus::PRESENT) {
            let name = &agent.name;
            let own = value.as_map().and_then(|by_agent| by_agent.get(name));
            let own = own.ok_or_else(|| unfit(format!("it gave nothing for agent {name:?}")))?;
            observed.set(env, own).map_err(|error| error.context(format!("agent {name:?}")))?;
        }
    }
    Ok(())
}
