//! Classic control, which gives the episodes of Gymnasium 1.4.
//!
//! Each system's formulas keep the order of Gymnasium's operations, because a sum or a product in
//! another order rounds differently, and these systems magnify the difference. So floats are nearly
//! always equal to Gymnasium's under NumPy 2. A continuous action counts in the type that you give
//! it in: float32, float64 or Python's float.
//!
//! The exception comes from sine and cosine. NumPy takes them from the system, envpull computes its
//! own, and now and then the two differ in the last bit. Three situations can magnify that past 1e-5:
//!
//! | Situation | Tested to be within 1e-5 for | Whole episodes that stay within it |
//! |---|--:|--:|
//! | Acrobot, which is chaotic | 260 steps | 984 of 1,000 |
//! | CartPole, balanced throughout | 300 steps | 1,000 of 1,000 |
//! | Pendulum, swung up and held | 120 steps | 984 of 1,000 |
//!
//! The counts are against glibc on x86-64, with Gymnasium's actions replayed, from
//! `LONG_TESTS=1 cargo test --test core few_episodes -- --nocapture`. No sine could close the gap,
//! because glibc's own depends on the CPU: Gymnasium strays from itself in 23 of 6,000 such Pendulum
//! episodes under `GLIBC_TUNABLES=glibc.cpu.hwcaps=-FMA,-AVX2,-FMA4`.
//!
//! A reset option is a number within ±1,000,000, and holds for that reset alone. The attribute
//! `state` is `None` before the first reset. A written one is held as float64, except for a float32
//! one in `MountainCarContinuous`. As in Gymnasium, the spaces do not follow a written parameter.
//!
//! Blocks of members step with AVX2 where the CPU has it. Once you have written a physical parameter,
//! the members that share a thread with that one step one at a time.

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
