//! Environments that show what the sampler did with them.

use std::sync::{Condvar, Mutex};

use envpull::sdk::{Agents, Config, Context, Env, MultiAgentEnv, Observation, Result, Step};
use envpull::{Array, Description, Frame, Map, RenderMode, Rng, Space};

pub const AGENTS: [&str; 3] = ["ant", "bee", "cat"];
pub const LOW: f32 = -2.0;
pub const HIGH: f32 = 4.0;

/// A die from 2 to 4, some noise, and the action that arrived.
fn observation_space() -> Space {
    Space::tuple([Space::discrete_from(2, 3), Space::boxed(-9.0f32, 9.0, &[2])])
}

fn sight(rng: &mut Rng, action: f32) -> (i64, [f32; 2]) {
    (rng.integers(2, 5), [rng.uniform(-1.0, 1.0) as f32, action])
}

fn reward(rng: &mut Rng) -> f64 {
    *rng.choice(&[0.0, 0.0, 0.25, -0.5, 3.0, -2.0])
}

/// An info that now and then overrules the action.
fn info(rng: &mut Rng, overrules: bool) -> Map {
    let info = Map::new().with("mark", rng.integers(0, 1000));
    match overrules && rng.random() < 0.3 {
        true => info.with("off_policy_action", Array::vector(&[rng.uniform(-2.0, 4.0) as f32])),
        false => info,
    }
}

/// One agent, whose episodes end at random.
pub struct Solo {
    overrules: bool,
    sight: (i64, [f32; 2]),
}

impl Env for Solo {
    type Action = [f32; 1];

    fn new(config: &Config) -> Result<Self> {
        Ok(Self { overrules: config.get("overrules", false)?, sight: (2, [0.0; 2]) })
    }

    fn describe(&self) -> Description {
        Description::new(observation_space(), Space::boxed(LOW, HIGH, &[1]))
    }

    fn reset(&mut self, context: &mut Context) -> Result<()> {
        self.sight = sight(context.rng(), 0.0);
        context.info("mark", -1);
        Ok(())
    }

    fn step(&mut self, action: &[f32; 1], context: &mut Context) -> Result<Step> {
        self.sight = sight(context.rng(), action[0]);
        for (key, value) in info(context.rng(), self.overrules) {
            context.info(&key, value);
        }
        let rng = context.rng();
        Ok(Step::reward(reward(rng)).terminated(rng.random() < 0.12).truncated(rng.random() < 0.04))
    }

    fn observe(&self) -> impl Observation {
        self.sight
    }
}

/// Three agents that join, wait, leave and come back at random, and are rewarded out of turn.
pub struct Party {
    overrules: bool,
    present: [bool; 3],
}

impl MultiAgentEnv for Party {
    fn new(config: &Config) -> Result<Self> {
        Ok(Self { overrules: config.get("overrules", false)?, present: [false; 3] })
    }

    fn describe(&self) -> Description {
        let action_space = Space::boxed(LOW, HIGH, &[1]);
        Description::with_agents(
            AGENTS.map(|name| (name, observation_space(), action_space.clone())),
        )
    }

    fn reset(&mut self, agents: &mut Agents, context: &mut Context) -> Result<()> {
        let rng = context.rng();
        self.present = [true, rng.random() < 0.7, rng.random() < 0.3];
        for agent in (0..3).filter(|&agent| self.present[agent]) {
            agents.observe(agent, sight(rng, 0.0))?;
            if rng.random() < 0.3 {
                agents.wait(agent);
            }
        }
        Ok(())
    }

    fn step(&mut self, agents: &mut Agents, context: &mut Context) -> Result<()> {
        let weather = context.rng().integers(0, 1000);
        context.info("weather", weather);
        for (agent, name) in AGENTS.into_iter().enumerate() {
            let rng = context.rng();
            self.present[agent] |= rng.random() < 0.1;
            if !self.present[agent] {
                continue;
            }
            let action = agents.action::<[f32; 1]>(agent)?.map_or(9.0, |action| action[0]);
            agents.observe(agent, sight(rng, action))?;
            agents.reward(agent, reward(rng));
            let fate = rng.integers(0, 20);
            match fate {
                0..3 => agents.terminate(agent),
                3 => agents.truncate(agent),
                4..11 => agents.wait(agent),
                _ => {}
            }
            self.present[agent] = fate > 3;
            let info = info(rng, self.overrules);
            context.info(name, info);
        }
        Ok(())
    }
}

/// Observes its step count, with a reward of 2 a step. Ends at `length`, unless that is zero.
pub struct Counter {
    length: i64,
    count: i64,
}

impl Env for Counter {
    type Action = i64;

    fn new(config: &Config) -> Result<Self> {
        Ok(Self { length: config.get("length", 0)?, count: 0 })
    }

    fn describe(&self) -> Description {
        Description::new(Space::boxed(0.0f32, f32::INFINITY, &[1]), Space::discrete(2))
            .rendering(&[RenderMode::RgbArray], 10.0)
    }

    fn reset(&mut self, _: &mut Context) -> Result<()> {
        self.count = 0;
        Ok(())
    }

    fn step(&mut self, _: &i64, _: &mut Context) -> Result<Step> {
        self.count += 1;
        Ok(Step::reward(2.0).terminated(self.count == self.length))
    }

    fn observe(&self) -> impl Observation {
        [self.count as f32]
    }

    fn render(&mut self) -> Result<Frame> {
        Frame::rgb(1, 1, &[self.count as u8; 3])
    }
}

/// Three lives of four steps, each ending an episode. A reset keeps the game, unless it `restarts`.
pub struct Arcade {
    restarts: bool,
    steps: i64,
}

impl Env for Arcade {
    type Action = i64;

    fn new(config: &Config) -> Result<Self> {
        Ok(Self { restarts: config.get("restarts", false)?, steps: 0 })
    }

    fn describe(&self) -> Description {
        Description::new(Space::discrete(1), Space::discrete(1))
    }

    fn reset(&mut self, _: &mut Context) -> Result<()> {
        self.steps = if self.restarts { 0 } else { self.steps % 12 };
        Ok(())
    }

    fn step(&mut self, _: &i64, context: &mut Context) -> Result<Step> {
        self.steps += 1;
        context.info("lives", 3 - self.steps / 4);
        Ok(Step::reward(0.5).terminated(self.steps % 4 == 0))
    }

    fn observe(&self) -> impl Observation {
        0i64
    }
}

/// The gates that are open, and the signal that one was opened.
static GATES: (Mutex<Vec<String>>, Condvar) = (Mutex::new(Vec::new()), Condvar::new());

pub fn open_gate(gate: &str) {
    GATES.0.lock().unwrap().push(gate.into());
    GATES.1.notify_all();
}

/// Episodes of three steps. The member whose first seed is zero stops at its `gate`, which is
/// `step` or its second `reset`, until the test opens it.
pub struct Gated {
    gate: String,
    is_slow: Option<bool>,
    count: i64,
}

impl Gated {
    fn pass(&self, gate: &str) {
        if self.is_slow == Some(true) && self.gate == gate {
            drop(GATES.1.wait_while(GATES.0.lock().unwrap(), |open| !open.contains(&self.gate)));
        }
    }
}

impl Env for Gated {
    type Action = i64;

    fn new(config: &Config) -> Result<Self> {
        Ok(Self { gate: config.get("gate", String::new())?, is_slow: None, count: 0 })
    }

    fn describe(&self) -> Description {
        Description::new(Space::discrete(4), Space::discrete(1))
    }

    fn reset(&mut self, context: &mut Context) -> Result<()> {
        self.pass("reset");
        self.is_slow.get_or_insert(*context.rng() == Rng::new(0));
        self.count = 0;
        Ok(())
    }

    fn step(&mut self, _: &i64, _: &mut Context) -> Result<Step> {
        self.pass("step");
        self.count += 1;
        Ok(Step::default().terminated(self.count == 3))
    }

    fn observe(&self) -> impl Observation {
        self.count
    }
}
