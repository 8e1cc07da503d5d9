//! What a game must say about itself, and the helpers that several share.

use envpull_sdk::{Attributes, Config, Description, Error, RenderMode, Result, Rng, Space};

use crate::draw::Canvas;

/// The rules and the looks of a tabular environment.
pub(crate) trait Tabular: Clone + Send + 'static {
    /// The name of each action.
    const ACTIONS: &[&str];
    /// Whether the info has an `action_mask`.
    const MASKED: bool = false;

    fn new(config: &Config) -> Result<Self>;

    /// The world of another row, where each draws its own. It has the same states, starts and chances.
    fn for_row(&self, _config: &Config, _row: usize) -> Option<Self> {
        None
    }

    /// Offers what only this world has, under Gymnasium's names.
    fn attributes(&self, attributes: &mut Attributes, awaits_surprise: &mut bool) -> Result<()>;

    fn states(&self) -> usize;

    /// Whether an episode can begin in `state`. All such states are equally likely.
    fn is_start(&self, state: usize) -> bool;

    /// The probabilities of the three ways in which a move can go, if moves can slip.
    fn chances(&self) -> Option<[f64; 3]>;

    /// What `action` does in `state` when it goes the given way, which is 0 unless moves can slip.
    fn outcome(&self, state: usize, action: usize, way: usize) -> Transition;

    /// For each state in turn, whether each action does anything there.
    fn masks(&self) -> &[i8] {
        &[]
    }

    /// Draws, at a reset, whether this episode holds a surprise.
    fn plan_surprise(&self, _rng: &mut Rng) -> bool {
        false
    }

    /// Springs the surprise, if this move is the one for it, and gives the state that results.
    fn surprise(&self, _from: usize, _to: usize, _rng: &mut Rng) -> Option<usize> {
        None
    }

    fn draw(&self, state: usize, last_action: Option<usize>) -> Canvas;

    /// The map for a terminal, with a newline after each row.
    fn text(&self, state: usize) -> String;
}

#[derive(Clone, Copy)]
pub(crate) struct Transition {
    pub(super) next: u32,
    pub(super) reward: f64,
    pub(super) terminated: bool,
    /// Whether the action has this outcome alone, even where moves can slip.
    pub(super) certain: bool,
}

pub(super) fn describe(observations: Space, actions: usize) -> Description {
    Description::new(observations, Space::discrete(actions as i64))
        .rendering(&[RenderMode::Ansi, RenderMode::RgbArray], 4.0)
}

pub(super) fn wants_text(config: &Config) -> bool {
    config.render_mode() == Some(RenderMode::Ansi)
}

/// The kwarg `key`, which is a probability.
pub(super) fn probability(config: &Config, key: &str, default: f64) -> Result<f64> {
    match config.get(key, default)? {
        chance if (0.0..=1.0).contains(&chance) => Ok(chance),
        other => Err(Error::argument(format!("`{key}` must be from 0 to 1, not {other}"))),
    }
}
