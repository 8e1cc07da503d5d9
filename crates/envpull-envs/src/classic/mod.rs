//! Classic control.
//!
//! Each system's formulas keep the order of Gymnasium's operations, because a sum or a product in
//! another order rounds differently, and these systems magnify the difference.

mod acrobot;
mod batch;
mod cartpole;
mod mountain_car;
mod pendulum;
mod system;

use batch::Systems;
pub use system::Precision;

pub(crate) type Acrobot = Systems<acrobot::Acrobot, 4, 6>;
pub(crate) type CartPole = Systems<cartpole::CartPole, 4, 4>;
pub(crate) type MountainCar = Systems<mountain_car::Discrete, 2, 2>;
pub(crate) type MountainCarContinuous = Systems<mountain_car::Continuous, 3, 2>;
pub(crate) type Pendulum = Systems<pendulum::Pendulum, 5, 3>;
