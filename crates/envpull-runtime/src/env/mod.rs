//! Environments as their users see them: time limits, autoreset and threads, for every backend.

mod actions;
mod batch;
mod convert;
mod open;
mod options;
mod precision;
mod random;
mod ranges;
mod recipe;
mod scheduler;
mod shard;
mod single;
mod state;
mod steps;
mod vector;

pub use self::actions::{Action, Actions};
pub use self::batch::Batch;
pub use self::options::{
    Autoreset, LINEAR_REWARD, Options, Reset, arguments_of, progress_of, with_callbacks,
};
pub use self::recipe::Recipe;
pub use self::single::{Env, Info, Observation, Start, Step};
pub use self::steps::{Infos, Steps};
pub use self::vector::{Driven, VecEnv, checkpoint, copy_for, step_some};
pub use crate::backend::rows::Column;
