//! The package manager for reinforcement-learning environments.
//!
//! [`make`] and [`make_vec`] give any environment by its id, whether it is built in or was pulled as
//! a crate, a dylib or a Python package. They are short forms of a [`Registry`].
//!
//! ```
//! let mut env = envpull::make("CartPole-v1")?;
//! env.reset(0)?;
//! let step = env.step(1)?;
//! assert_eq!(step.observation.as_slice::<f32>().map(<[f32]>::len), Some(4));
//! # Ok::<(), envpull::Error>(())
//! ```

#![warn(missing_docs, clippy::undocumented_unsafe_blocks)]
// Without the installer or the command, what only they call has no caller. The default build
// still reports all code that is truly dead.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

mod backend;
mod check;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod disk;
mod env;
mod error;
pub mod index;
#[cfg(feature = "install")]
mod install;
mod machine;
#[cfg(feature = "install")]
pub mod ops;
mod package;
mod process;
mod progress;
#[cfg(feature = "install")]
mod pull;
pub mod record;
mod registry;
pub mod sample;
mod simd;
mod store;
mod text;

pub use env::{
    Action, Actions, Autoreset, Batch, Column, Env, Info, Infos, Observation, Options, Reset,
    Start, Step, Steps, VecEnv,
};
pub use envpull_sdk as sdk;
pub use envpull_sdk::{
    AgentStatus, Array, DType, Description, Element, Frame, Leaf, Map, RenderMode, Rng, Space,
    Value,
};
pub use error::{Error, ErrorKind, Result};
#[cfg(feature = "install")]
pub use ops::pull;
pub use package::spec::{Kind, Spec, Wrapper};
pub use progress::{Event, Progress};
pub use registry::{Registration, Registry, make, make_vec, register};

/// Compiles and runs the examples of the guide.
#[cfg(all(doctest, feature = "install"))]
#[doc = include_str!("../docs/rust.md")]
struct Guide;
