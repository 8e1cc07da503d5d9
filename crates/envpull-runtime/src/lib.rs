//! Plays environments: the backends, `Env` and `VecEnv`, and the checks of how one behaves.

pub mod backend;
pub mod check;
pub mod env;
