//! The package manager for reinforcement-learning environments.

#![warn(missing_docs, clippy::undocumented_unsafe_blocks)]

mod backend;
pub mod check;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod env;
mod error;
pub mod index;
#[cfg(feature = "install")]
mod install;
#[cfg(feature = "install")]
pub mod ops;
mod package;
mod process;
mod progress;
pub mod record;
mod registry;
pub mod sample;
mod store;
mod text;

pub use env::*;
pub use envpull_sdk as sdk;
pub use envpull_sdk::{
    AgentStatus, Array, DType, Description, Element, Frame, Leaf, Map, RenderMode, Rng, Space,
    Value,
};
pub use error::{Error, ErrorKind, Result};
pub use package::spec::{Kind, Spec, Wrapper};
pub use progress::{Event, Progress};
pub use registry::*;
