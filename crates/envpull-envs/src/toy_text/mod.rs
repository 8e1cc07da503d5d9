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
use table::Batch;

pub(crate) type CliffWalking = Batch<cliff_walking::CliffWalking>;
pub(crate) type FrozenLake = Batch<frozen_lake::FrozenLake>;
pub(crate) type Taxi = Batch<taxi::Taxi>;
