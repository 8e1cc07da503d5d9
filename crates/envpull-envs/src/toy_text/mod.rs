//! Small games with discrete states.

mod blackjack;
mod cliff_walking;
mod frozen_lake;
mod grid;
mod table;
mod taxi;
mod transitions;

use envpull_sdk::{Config, Description, Error, RenderMode, Result, Space};

pub(crate) use blackjack::Blackjack;
use table::Batch;

pub(crate) type CliffWalking = Batch<cliff_walking::CliffWalking>;
pub(crate) type FrozenLake = Batch<frozen_lake::FrozenLake>;
pub(crate) type Taxi = Batch<taxi::Taxi>;

fn describe(observations: Space, actions: usize) -> Description {
    Description::new(observations, Space::discrete(actions as i64))
        .rendering(&[RenderMode::Ansi, RenderMode::RgbArray], 4.0)
}

fn wants_text(config: &Config) -> bool {
    config.render_mode() == Some(RenderMode::Ansi)
}

/// The kwarg `key`, which is a probability.
fn probability(config: &Config, key: &str, default: f64) -> Result<f64> {
    match config.get(key, default)? {
        chance if (0.0..=1.0).contains(&chance) => Ok(chance),
        other => Err(Error::argument(format!("`{key}` must be from 0 to 1, not {other}"))),
    }
}
