//! Starts, confines and ends child processes. It does not know what they are for.

mod child;
mod confinement;
#[path = "keeper/contract.rs"]
mod contract;
pub mod grants;
#[cfg(target_os = "linux")]
mod held;
#[path = "keeper/leftovers.rs"]
mod leftovers;
mod memory;
mod orders;
mod output;
mod passed;
mod reach;
mod run;
pub mod sandbox;
mod scratch;
mod spawn;
mod surroundings;
mod tail;
mod toolchain;
mod worker;

use std::process::ExitStatus;

pub use self::confinement::Confinement;
pub use self::memory::{embedded_program, shared_file};
pub use self::orders::WITHHELD;
pub use self::run::run;
pub use self::toolchain::Toolchain;
pub use self::worker::Worker;

/// How a process ended.
#[derive(Clone, Debug, Default)]
pub struct Finished {
    pub status: ExitStatus,
    /// All of a tool's stdout. A worker's goes into `tail`.
    pub stdout: String,
    /// The last lines of stderr and, for a worker, stdout.
    pub tail: String,
}
