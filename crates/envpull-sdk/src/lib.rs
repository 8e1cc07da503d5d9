//! Write a reinforcement-learning environment that envpull can pull and run.
//!
//! Implement [`Env`] for one environment, [`MultiAgentEnv`] for one with several agents, or
//! [`BatchEnv`] to step many in one loop. Then name it in [`export!`] and build a `cdylib`.
//!
//! ```
//! use envpull_sdk::{Config, Context, Description, Env, Observation, Result, Space, Step};
//!
//! struct Corridor {
//!     length: i64,
//!     position: i64,
//! }
//!
//! impl Env for Corridor {
//!     type Action = i64;
//!
//!     fn new(config: &Config) -> Result<Self> {
//!         Ok(Self { length: config.get("length", 8)?, position: 0 })
//!     }
//!
//!     fn describe(&self) -> Description {
//!         Description::new(Space::discrete(self.length), Space::discrete(2))
//!     }
//!
//!     fn reset(&mut self, context: &mut Context) -> Result<()> {
//!         self.position = context.rng().integers(0, self.length / 2);
//!         Ok(())
//!     }
//!
//!     fn step(&mut self, action: &i64, _: &mut Context) -> Result<Step> {
//!         self.position = (self.position + 2 * action - 1).max(0);
//!         let arrived = self.position == self.length - 1;
//!         Ok(Step::reward(if arrived { 1.0 } else { -0.01 }).terminated(arrived))
//!     }
//!
//!     fn observe(&self) -> impl Observation {
//!         self.position
//!     }
//! }
//!
//! envpull_sdk::export!(Corridor);
//! ```

#![warn(missing_docs, clippy::undocumented_unsafe_blocks)]

#[doc(hidden)]
pub mod abi;
mod agents;
mod array;
mod attributes;
mod batch;
mod config;
mod context;
mod description;
mod env;
mod error;
mod export;
mod exported;
mod members;
mod raw_value;
mod rng;
mod space;
mod typed;
mod value;

pub use agents::{Agents, MultiAgentEnv};
pub use array::{Array, DType, Element};
pub use attributes::Attributes;
pub use batch::{AgentStatus, BatchEnv, Command, Inputs, Outputs, Rows};
pub use config::Config;
pub use context::Context;
pub use description::{Description, Frame, RenderMode};
pub use env::{Env, Step};
pub use error::{Error, Result};
pub use export::Environment;
pub use rng::Rng;
pub use space::{Leaf, Space};
pub use typed::{Action, Observation, Reader, Writer};
pub use value::{FromValue, Map, Value};

/// The SDK's files, by path from the crate's root.
#[cfg(feature = "sources")]
#[doc(hidden)]
pub const SOURCES: &[(&str, &str)] = {
    macro_rules! files {
        ($($path:literal)*) => { &[$(($path, include_str!(concat!("../", $path)))),*] };
    }
    files! {
        "include/envpull.h" "src/abi.rs" "src/agents.rs" "src/array.rs" "src/attributes.rs"
        "src/batch.rs" "src/config.rs" "src/context.rs" "src/description.rs" "src/env.rs"
        "src/error.rs" "src/export.rs" "src/exported.rs" "src/lib.rs" "src/members.rs"
        "src/raw_value.rs" "src/rng.rs" "src/space.rs" "src/typed.rs" "src/value.rs"
    }
};
