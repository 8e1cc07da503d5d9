//! The trait for an environment with several agents.

use crate::batch::cannot_render;
use crate::members::{Member, unfit};
use crate::typed::{self, Action, Observation};
use crate::{
    AgentStatus, Attributes, Command, Config, Context, Description, Error, Frame, Inputs, Outputs,
    Result, Rows, Space, abi,
};

/// One environment with several agents, which may join, leave and take turns.
///
/// Agents are numbered in the order given to [`Description::with_agents`]. In every reset and step,
/// call [`Agents::observe`] for each agent that is in the episode, up to and including the step in
/// which it ends. The episode ends when no agent is left.
pub trait MultiAgentEnv: Send + Sized + 'static {
    /// Creates the environment. It is reset before its first step.
    fn new(config: &Config) -> Result<Self>;

    /// The agents, their spaces and the render modes.
    fn describe(&self) -> Description;

    /// Begins an episode.
    fn reset(&mut self, agents: &mut Agents, context: &mut Context) -> Result<()>;

    /// Takes the actions of the agents whose turn it was.
    fn step(&mut self, agents: &mut Agents, context: &mut Context) -> Result<()>;

    /// Draws the environment, in the mode that [`Config::render_mode`] gave.
    fn render(&mut self) -> Result<Frame> {
        Err(cannot_render())
    }

    /// Offers what a caller may read, write and call. [`Context::rng`] is offered as `np_random`.
    fn attributes(&mut self, _attributes: &mut Attributes) -> Result<()> {
        Ok(())
    }
}

/// The agents' side of one reset or step. Its methods panic on an agent number that was not declared.
pub struct Agents<'a, 'b> {
    layout: &'a Layout,
    row: usize,
    before: &'a [AgentStatus],
    actions: Inputs<'b>,
    observations: &'a mut Outputs<'b>,
    rewards: &'a mut [f64],
    /// Until the call ends, `ACTS` here marks the agents that wait.
    status: &'a mut [AgentStatus],
}

impl Agents<'_, '_> {
    /// The agent's action, or `None` if it was not its turn.
    pub fn action<A: Action>(&self, agent: usize) -> Result<Option<A>> {
        if !self.before[agent].has(AgentStatus::ACTS) {
            return Ok(None);
        }
        let mut action = A::blank();
        typed::read(&mut action, self.actions, self.row, self.layout.actions[agent])
            .map_err(|error| unfit("action type", error))?;
        Ok(Some(action))
    }

    /// Gives the agent its observation. It acts next, unless it waits or ends.
    pub fn observe(&mut self, agent: usize, observation: impl Observation) -> Result<()> {
        self.mark(agent, AgentStatus::PRESENT);
        typed::write(&observation, self.observations, self.row, self.layout.observations[agent])
            .map_err(|error| unfit("observation", error))
    }

    /// Adds to the agent's reward for this step, whether or not it was its turn.
    pub fn reward(&mut self, agent: usize, reward: f64) {
        self.rewards[agent] += reward;
    }

    /// Keeps the agent in the episode, with no turn in the next step.
    pub fn wait(&mut self, agent: usize) {
        self.mark(agent, AgentStatus::ACTS);
    }

    /// Ends the agent's episode at an end of its own.
    pub fn terminate(&mut self, agent: usize) {
        self.mark(agent, AgentStatus::TERMINATED);
    }

    /// Cuts the agent's episode short.
    pub fn truncate(&mut self, agent: usize) {
        self.mark(agent, AgentStatus::TRUNCATED);
    }

    fn mark(&mut self, agent: usize, flag: AgentStatus) {
        self.status[agent] = self.status[agent] | flag;
    }

    /// Turns the marks into each agent's status.
    fn settle(&mut self) -> Result<()> {
        for (agent, status) in self.status.iter_mut().enumerate() {
            let is_due = *status != AgentStatus::ABSENT || self.before[agent].goes_on();
            if is_due && !status.has(AgentStatus::PRESENT) {
                let name = &self.layout.names[agent];
                return Err(Error::new(format!(
                    "agent {name:?} is in the episode, but got no observation"
                )));
            }
            let acts = status.goes_on() && !status.has(AgentStatus::ACTS);
            status.0 = (status.0 & !AgentStatus::ACTS.0) | (u8::from(acts) * AgentStatus::ACTS.0);
        }
        Ok(())
    }
}

/// The name and columns of each agent.
#[derive(Clone)]
pub struct Layout {
    names: Vec<String>,
    observations: Vec<[usize; 2]>,
    actions: Vec<[usize; 2]>,
}

fn spans(space: &Space) -> Vec<[usize; 2]> {
    let Space::Dict(agents) = space else { return Vec::new() };
    let mut end = 0;
    let span = |(_, space): &(String, Space)| {
        let first = end;
        end += space.leaves().len();
        [first, end]
    };
    agents.iter().map(span).collect()
}

/// A [`MultiAgentEnv`] in a batch.
pub struct ManyAgents<E> {
    env: E,
    /// Each agent's status after the last reset or step.
    before: Vec<AgentStatus>,
}

impl<E> ManyAgents<E> {
    pub(crate) fn copy(&self, clone: fn(&E) -> E) -> Self {
        Self { env: clone(&self.env), before: self.before.clone() }
    }
}

impl<E: MultiAgentEnv> Member for ManyAgents<E> {
    type Layout = Layout;

    fn new(config: &Config) -> Result<Self> {
        Ok(Self { env: E::new(config)?, before: Vec::new() })
    }

    fn describe(&self) -> Result<(Description, Layout)> {
        let description = self.env.describe();
        if description.agents.is_empty() {
            return Err(Error::new(
                "a MultiAgentEnv must describe itself with `Description::with_agents`",
            ));
        }
        if !description.info_space.leaves().is_empty() {
            return Err(Error::new(
                "a MultiAgentEnv cannot fill `Description::infos`; use `Context::info`",
            ));
        }
        let layout = Layout {
            names: description.agents.clone(),
            observations: spans(&description.observation_space),
            actions: spans(&description.action_space),
        };
        Ok((description, layout))
    }

    fn play(
        &mut self,
        layout: &Layout,
        rows: &mut Rows,
        row: usize,
        context: &mut Context,
    ) -> Result<()> {
        let (Self { env, before }, count) = (self, layout.names.len());
        let (cells, resets) = (row * count..(row + 1) * count, rows.commands[row] != Command::Step);
        if resets {
            before.clear();
            before.resize(count, AgentStatus::ABSENT);
        }
        let (rewards, status) =
            (&mut rows.agent_rewards[cells.clone()], &mut rows.agent_status[cells]);
        status.fill(AgentStatus::ABSENT);
        let (actions, observations) = (rows.actions, &mut rows.observations);
        let mut agents = Agents { layout, row, before, actions, observations, rewards, status };
        if resets { env.reset(&mut agents, context) } else { env.step(&mut agents, context) }?;
        agents.settle()?;
        before.copy_from_slice(status);
        if resets {
            rewards.fill(0.0);
            return Ok(());
        }
        rows.rewards[row] = rewards.iter().sum();
        if !status.iter().any(|status| status.goes_on()) {
            rows.truncated[row] = status.iter().any(|status| status.has(AgentStatus::TRUNCATED));
            rows.terminated[row] = !rows.truncated[row];
        }
        Ok(())
    }

    fn render(&mut self) -> Result<Frame> {
        self.env.render()
    }

    fn attributes(&mut self, attributes: &mut Attributes) -> Result<()> {
        let bits = || Vec::from_iter(self.before.iter().map(|status| u32::from(status.0)));
        if let Some(bits) = attributes.property::<Vec<u8>, _>(abi::AGENTS, bits)? {
            self.before = bits.into_iter().map(AgentStatus).collect();
        }
        self.env.attributes(attributes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Scored;

    impl MultiAgentEnv for Scored {
        fn new(_: &Config) -> Result<Self> {
            Ok(Self)
        }

        fn describe(&self) -> Description {
            let two = || Space::discrete(2);
            Description::with_agents([("one", two(), two())]).infos([("score", two())])
        }

        fn reset(&mut self, agents: &mut Agents, _: &mut Context) -> Result<()> {
            agents.observe(0, 0_i64)
        }

        fn step(&mut self, agents: &mut Agents, _: &mut Context) -> Result<()> {
            agents.observe(0, 1_i64)
        }
    }

    #[test]
    fn infos_that_nothing_could_write_are_refused() {
        let refusal =
            ManyAgents::<Scored>::new(&Config::default()).unwrap().describe().err().unwrap();
        assert!(refusal.to_string().contains("use `Context::info`"));
    }
}
