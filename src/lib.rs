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

#![warn(missing_docs)]
#![forbid(unsafe_code)]
// Without the installer or the command, what only they call has no caller. The default build
// still reports all code that is truly dead.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
pub mod index;
#[cfg(feature = "install")]
pub mod ops;
#[cfg(feature = "install")]
mod pull;
pub mod record;
mod registry;
pub mod sample;

pub use envpull_base::{Error, ErrorKind, Event, Progress, Result};
pub use envpull_package::spec::{Kind, Spec, Wrapper};
pub use envpull_runtime::env::{
    Action, Actions, Autoreset, Batch, Column, Env, Info, Infos, Observation, Options, Reset,
    Start, Step, Steps, VecEnv,
};
pub use envpull_sdk as sdk;
pub use envpull_sdk::{
    AgentStatus, Array, DType, Description, Element, Frame, Leaf, Map, RenderMode, Rng, Space,
    Value,
};
#[cfg(feature = "install")]
pub use ops::pull;
pub use registry::{Located, Registration, Registry, make, make_vec, register};

/// Compiles and runs the examples of the guide.
#[cfg(all(doctest, feature = "install"))]
#[doc = include_str!("../docs/rust.md")]
struct Guide;

/// Compiles and runs the examples that the first release showed.
#[cfg(all(doctest, feature = "install"))]
#[doc = include_str!("../tests/embedding/fixtures/v1/examples.md")]
struct FirstRelease;
