//! The trait for an environment with one agent.

use crate::batch::cannot_render;
use crate::members::{Member, unfit};
use crate::typed::{self, Action, Observation};
use crate::{Attributes, Command, Config, Context, Description, Frame, Result, Rows};

/// One environment with one agent. The host adds the time limit, autoreset and threads.
///
/// Derive [`Clone`], and callers can copy it in mid-episode.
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

    /// Offers what a caller may read, write and call. [`Context::rng`] is offered as `np_random`.
    fn attributes(&mut self, _attributes: &mut Attributes) -> Result<()> {
        Ok(())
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

/// An [`Env`] in a batch.
pub struct OneAgent<E: Env> {
    env: E,
    /// Kept between steps, so that an action on the heap is allocated once.
    action: E::Action,
}

impl<E: Env> OneAgent<E> {
    pub(crate) fn copy(&self, clone: fn(&E) -> E) -> Self {
        Self { env: clone(&self.env), action: Action::blank() }
    }
}

impl<E: Env> Member for OneAgent<E> {
    type Layout = ();

    fn new(config: &Config) -> Result<Self> {
        Ok(Self { env: E::new(config)?, action: Action::blank() })
    }

    fn describe(&self) -> Result<(Description, ())> {
        Ok((self.env.describe(), ()))
    }

    #[inline]
    fn play(&mut self, _: &(), rows: &mut Rows, row: usize, context: &mut Context) -> Result<()> {
        if rows.commands[row] == Command::Step {
            typed::read(&mut self.action, rows.actions, row, [0, rows.actions.count()])
                .map_err(|error| unfit("action type", error))?;
            let step = self.env.step(&self.action, context)?;
            rows.rewards[row] = step.reward;
            rows.terminated[row] = step.terminated;
            rows.truncated[row] = step.truncated;
        } else {
            self.env.reset(context)?;
        }
        let (observations, infos) = (rows.observations.len(), rows.infos.len());
        typed::write(&self.env.observe(), &mut rows.observations, row, [0, observations])
            .map_err(|error| unfit("observation", error))?;
        typed::write(&self.env.infos(), &mut rows.infos, row, [0, infos])
            .map_err(|error| unfit("info", error))
    }

    fn render(&mut self) -> Result<Frame> {
        self.env.render()
    }

    fn attributes(&mut self, attributes: &mut Attributes) -> Result<()> {
        self.env.attributes(attributes)
    }
}
