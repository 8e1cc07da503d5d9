//! Two agents who take turns, and both observe the last action.

use envpull_sdk::{Agents, Config, Context, Description, Map, MultiAgentEnv, Result, Space};

struct Turns {
    clock: usize,
}

impl Turns {
    fn show(&self, action: i64, agents: &mut Agents, context: &mut Context) -> Result<()> {
        context.info("clock", self.clock);
        context.info("first", Map::new().with("moves", self.clock.div_ceil(2)));
        agents.wait(1 - self.clock % 2);
        (0..2).try_for_each(|agent| agents.observe(agent, action))
    }
}

impl MultiAgentEnv for Turns {
    fn new(_: &Config) -> Result<Self> {
        Ok(Self { clock: 0 })
    }

    fn describe(&self) -> Description {
        let agent = |name| (name, Space::discrete(4), Space::discrete(4));
        Description::with_agents(["first", "second"].map(agent))
    }

    fn reset(&mut self, agents: &mut Agents, context: &mut Context) -> Result<()> {
        self.clock = 0;
        self.show(0, agents, context)
    }

    fn step(&mut self, agents: &mut Agents, context: &mut Context) -> Result<()> {
        let mover = self.clock % 2;
        let action = agents.action::<i64>(mover)?.unwrap_or_default();
        agents.reward(mover, action as f64);
        agents.reward(1 - mover, -action as f64);
        self.clock += 1;
        self.show(action, agents, context)
    }
}

envpull_sdk::export!(Turns);
