//! The trait for one environment, and the loop that makes a batch of it.

use crate::batch::cannot_render;
use crate::typed::{self, Action, Observation};
use crate::{
    BatchEnv, Command, Config, Description, Error, Frame, Map, Outputs, Result, Rng, Rows, Value,
};

/// One environment with one agent. The host adds the time limit, autoreset and threads.
pub trait Env: Send + Sized + 'static {
    /// The type of an action, such as `i64` for a discrete space or `[f32; 2]` for a box.
    type Action: Action;

    /// Creates the environment. It is reset before its first step.
    fn new(config: &Config) -> Result<Self>;

    /// The spaces and render modes.
    fn describe(&self) -> Description;

    /// Begins an episode. Draw from [`Context::rng`] alone, so that a seed repeats it.
    fn reset(&mut self, context: &mut Context) -> Result<()>;

    /// Takes one action. A discrete action is always within its space.
    fn step(&mut self, action: &Self::Action, context: &mut Context) -> Result<Step>;

    /// The observation after the last reset or step.
    fn observe(&self) -> impl Observation;

    /// The values of the keys declared with [`Description::infos`], in their order.
    fn infos(&self) -> impl Observation {}

    /// Draws the environment, in the mode that [`Config::render_mode`] gave.
    fn render(&mut self) -> Result<Frame> {
        Err(cannot_render())
    }
}

/// The reward and endings of one step.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Step {
    /// The reward for the action.
    pub reward: f64,
    /// Whether the episode reached an end of its own.
    pub terminated: bool,
    /// Whether the episode was cut short. The host applies the time limit itself.
    pub truncated: bool,
}

impl Step {
    /// A step with this reward, after which the episode goes on.
    #[inline]
    pub fn reward(reward: f64) -> Self {
        Self { reward, ..Self::default() }
    }

    /// Sets whether the episode reached an end of its own.
    #[inline]
    pub fn terminated(self, terminated: bool) -> Self {
        Self { terminated, ..self }
    }

    /// Sets whether the episode was cut short.
    #[inline]
    pub fn truncated(self, truncated: bool) -> Self {
        Self { truncated, ..self }
    }
}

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

    /// Adds a key to this step's info. This allocates; [`Description::infos`] does not.
    pub fn info(&mut self, key: &str, value: impl Into<Value>) {
        self.info.insert(key, value);
    }
}

/// Environments that each have a random generator of their own.
pub(crate) struct Members<E> {
    pub(crate) members: Vec<(E, Rng)>,
    /// Gathers one row's info; empty between rows.
    pub(crate) info: Map,
}

impl<E> Members<E> {
    pub(crate) fn new(count: usize, create: impl Fn() -> Result<E>) -> Result<Self> {
        let mut members = Vec::new();
        members
            .try_reserve_exact(count)
            .map_err(|_| Error::new("too many environments for memory"))?;
        let unseeded = Rng::new(0);
        for row in 0..count {
            members.push((create().map_err(|error| error.in_row(row))?, unseeded.clone()));
        }
        Ok(Self { members, info: Map::new() })
    }

    /// Calls `play` for each row that is not skipped, with whether the row resets.
    #[inline]
    pub(crate) fn each(
        &mut self,
        mut rows: Rows<'_>,
        mut play: impl FnMut(&mut E, usize, bool, &mut Context, &mut Rows) -> Result<()>,
    ) -> Result<()> {
        for (row, ((env, rng), &command)) in self.members.iter_mut().zip(rows.commands).enumerate()
        {
            match command {
                Command::Skip => continue,
                Command::SeedAndReset => *rng = Rng::new(rows.seeds[row]),
                Command::Step | Command::Reset => {}
            }
            rows.working_on(row);
            let mut context = Context::new(rng, rows.options, &mut self.info);
            let played = play(env, row, command != Command::Step, &mut context, &mut rows);
            if !self.info.is_empty() {
                send_info(&mut self.info, &mut rows.infos, row);
            }
            played.map_err(|error| error.in_row(row))?;
        }
        Ok(())
    }
}

#[cold]
fn send_info(info: &mut Map, infos: &mut Outputs, row: usize) {
    for (key, value) in std::mem::take(info) {
        infos.add_info(row, &key, value);
    }
}

/// Says which value did not fit its space.
#[cold]
pub(crate) fn unfit(what: &str, error: Error) -> Error {
    Error::new(format!("the {what} does not fit its space: {error}"))
}

/// A batch that steps each [`Env`] in turn.
pub struct Each<E: Env> {
    members: Members<E>,
    action: E::Action,
}

impl<E: Env> BatchEnv for Each<E> {
    fn new(config: &Config, count: usize) -> Result<Self> {
        Ok(Self { members: Members::new(count, || E::new(config))?, action: Action::blank() })
    }

    fn describe(&self) -> Description {
        self.members.members[0].0.describe()
    }

    fn step(&mut self, rows: Rows<'_>) -> Result<()> {
        let action = &mut self.action;
        self.members.each(rows, |env, row, resets, context, rows| {
            if resets {
                env.reset(context)?;
            } else {
                typed::read(action, rows.actions, row, [0, rows.actions.len()])
                    .map_err(|error| unfit("action type", error))?;
                let step = env.step(action, context)?;
                rows.rewards[row] = step.reward;
                rows.terminated[row] = step.terminated;
                rows.truncated[row] = step.truncated;
            }
            let (observations, infos) = (rows.observations.len(), rows.infos.len());
            typed::write(&env.observe(), &mut rows.observations, row, [0, observations])
                .map_err(|error| unfit("observation", error))?;
            typed::write(&env.infos(), &mut rows.infos, row, [0, infos])
                .map_err(|error| unfit("info", error))
        })
    }

    fn render(&mut self, row: usize) -> Result<Frame> {
        self.members.members[row].0.render()
    }
}
