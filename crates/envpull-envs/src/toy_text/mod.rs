//! Small games with discrete states.

mod blackjack;
mod cliff_walking;
mod frozen_lake;
mod grid;
mod rules;
mod table;
mod taxi;
mod transitions;

pub(crate) use blackjack::Blackjack;
use table::Walkers;

pub(crate) type CliffWalking = Walkers<cliff_walking::CliffWalking>;
pub(crate) type FrozenLake = Walkers<frozen_lake::FrozenLake>;
pub(crate) type Taxi = Walkers<taxi::Taxi>;
