//! Environments that use every part of the contract. Tests run them built in, as a plugin and isolated.

use std::time::Duration;

use envpull_sdk::{
    Agents, Attributes, Config, Context, Description, Env, Error, Frame, MultiAgentEnv,
    Observation, RenderMode, Result, Space, Step,
};

/// A random walk that ends at a distance of 3.
#[derive(Clone)]
pub struct Walk {
    position: i64,
    noise: f32,
    /// Drawn at creation.
    luck: f64,
    busy: Duration,
}

impl Env for Walk {
    type Action = i64;

    fn new(config: &Config) -> Result<Self> {
        Ok(Self {
            position: 0,
            noise: 0.0,
            luck: config.rng().random(),
            busy: Duration::from_micros(config.get("busy_micros", 0)?),
        })
    }

    fn describe(&self) -> Description {
        Description::new(Space::boxed(-9.0f32, 9.0, &[2]), Space::discrete_from(-1, 3))
            .infos([("position", Space::discrete_from(-9, 19))])
            .rendering(&[RenderMode::RgbArray], 5.0)
    }

    fn reset(&mut self, context: &mut Context) -> Result<()> {
        self.position = context.options().get_or("start", 0)?;
        self.noise = context.rng().random() as f32;
        Ok(())
    }

    fn step(&mut self, action: &i64, context: &mut Context) -> Result<Step> {
        if !self.busy.is_zero() {
            std::thread::sleep(self.busy);
        }
        self.position += action;
        self.noise = context.rng().random() as f32;
        Ok(Step::reward(1.0 + f64::from(self.noise)).terminated(self.position.abs() >= 3))
    }

    fn observe(&self) -> impl Observation {
        [self.position as f32, self.noise]
    }

    fn infos(&self) -> impl Observation {
        self.position
    }

    fn attributes(&mut self, attributes: &mut Attributes) -> Result<()> {
        attributes.constant("luck", || self.luck);
        attributes.variable("position", &mut self.position)?;
        attributes.method("distance", &["to"], |given| {
            Ok((given.require::<i64>("to")? - self.position).abs())
        })
    }

    /// The frame grows with the distance.
    fn render(&mut self) -> Result<Frame> {
        let width = 1 + self.position.unsigned_abs() as usize * 500;
        Frame::rgb(width, 2, &vec![self.position as u8; width * 6])
    }
}

type Mixture = (String, (i64, Vec<u16>), [i8; 2], [i64; 2]);

/// Observes its last action, which has a part of every kind.
pub struct Echo(Mixture);

impl Env for Echo {
    type Action = Mixture;

    fn new(_: &Config) -> Result<Self> {
        Ok(Self(("a".into(), (0, vec![0; 4]), [0; 2], [0; 2])))
    }

    fn describe(&self) -> Description {
        let space = Space::dict([
            ("word", Space::text(1, 9, "aäß")),
            ("pair", Space::tuple([Space::discrete(5), Space::boxed(0u16, 999, &[2, 2])])),
            ("bits", Space::multi_binary(&[2])),
            ("dials", Space::multi_discrete(&[2, 7])),
        ]);
        Description::new(space.clone(), space)
    }

    fn reset(&mut self, context: &mut Context) -> Result<()> {
        context.info("options", context.options().clone());
        Ok(())
    }

    fn step(&mut self, action: &Mixture, context: &mut Context) -> Result<Step> {
        self.0.clone_from(action);
        context.info("letters", action.0.chars().count());
        Ok(Step::reward(0.0).terminated(action.1.0 == 0))
    }

    fn observe(&self) -> impl Observation {
        &self.0
    }
}

/// `first` runs alone, then `second` joins and they take turns. They leave after steps 3 and 5.
#[derive(Clone)]
pub struct Relay(i64);

impl MultiAgentEnv for Relay {
    fn new(_: &Config) -> Result<Self> {
        Ok(Self(0))
    }

    fn describe(&self) -> Description {
        Description::with_agents([
            ("first", Space::discrete(9), Space::discrete_from(1, 2)),
            ("second", Space::boxed(0.0, 9.0, &[1]), Space::discrete_from(5, 2)),
        ])
    }

    fn reset(&mut self, agents: &mut Agents, _: &mut Context) -> Result<()> {
        self.0 = 0;
        agents.observe(0, 0i64)
    }

    fn step(&mut self, agents: &mut Agents, _: &mut Context) -> Result<()> {
        self.0 += 1;
        for agent in 0..2 {
            if let Some(action) = agents.action::<i64>(agent)? {
                agents.reward(agent, action as f64);
            }
        }
        match self.0 {
            1 => agents.wait(0),
            2 => agents.wait(1),
            3 => agents.terminate(0),
            5 => agents.terminate(1),
            _ => {}
        }
        if self.0 <= 3 {
            agents.observe(0, self.0)?;
        }
        agents.observe(1, self.0 as f64)
    }
}

/// With `moods`, does what its action says: nothing, fail, panic, abort, hang, print, or wait for `gate`.
pub struct Moody {
    moods: bool,
    gate: String,
    steps: i64,
}

impl Env for Moody {
    type Action = i64;

    fn new(config: &Config) -> Result<Self> {
        Ok(Self {
            moods: config.get("moods", false)?,
            gate: config.get("gate", String::new())?,
            steps: 0,
        })
    }

    fn describe(&self) -> Description {
        Description::new(Space::boxed(0, i64::MAX, &[]), Space::discrete(7))
    }

    fn reset(&mut self, _: &mut Context) -> Result<()> {
        self.steps = 0;
        Ok(())
    }

    fn step(&mut self, action: &i64, _: &mut Context) -> Result<Step> {
        match if self.moods { *action } else { 0 } {
            1 => return Err(Error::new("out of \x1b[31msorts")),
            2 => panic!("beside itself"),
            3 => {
                eprintln!("last words");
                std::process::abort()
            }
            4 => std::thread::sleep(Duration::from_secs(3600)),
            5 => println!("{}", "chatter ".repeat(50_000)),
            6 => {
                while !std::path::Path::new(&self.gate).exists() {
                    std::thread::sleep(Duration::from_millis(2));
                }
            }
            _ => {}
        }
        self.steps += 1;
        Ok(Step::reward(1.0))
    }

    fn observe(&self) -> impl Observation {
        self.steps
    }
}

envpull_sdk::export!(Walk, Echo, Relay, Moody);
