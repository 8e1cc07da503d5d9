//! Small games with discrete states, which give exactly the episodes of Gymnasium 1.4.
//!
//! They draw `ansi` text too, in a layout of their own. All but Blackjack have the info key `prob`,
//! the probability of the transition, and the attributes `s`, `lastaction`, `P` and
//! `initial_state_distrib`. `s` is `None` before the first reset. A probability outside 0 to 1 is
//! refused.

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
