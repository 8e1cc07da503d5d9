//! Environments as their users see them: time limits, autoreset and threads, for every backend.

mod actions;
mod batch;
mod convert;
mod crew;
mod lanes;
mod open;
mod options;
mod pace;
mod random;
mod ranges;
mod shard;
mod single;
mod state;
mod steps;
mod threads;
mod vector;

pub use self::actions::{Action, Actions};
pub use self::batch::Batch;
pub use self::options::{Autoreset, Options, Reset};
pub use self::single::{Env, Info, Observation, Start, Step};
pub use self::steps::{Infos, Steps};
pub use self::vector::VecEnv;
use crate::Spec;
use crate::backend::Program;
pub use crate::backend::rows::Column;

/// All that is needed to make an environment.
#[derive(Clone)]
pub(crate) struct Recipe {
    pub(crate) spec: Spec,
    pub(crate) program: Program,
}
