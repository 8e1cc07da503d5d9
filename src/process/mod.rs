//! Starts, confines and ends child processes. It does not know what they are for.

mod child;
mod confinement;
#[path = "keeper/contract.rs"]
mod contract;
pub(crate) mod grants;
#[path = "keeper/leftovers.rs"]
mod leftovers;
mod memory;
mod orders;
mod output;
mod passed;
mod reach;
mod run;
pub(crate) mod sandbox;
mod scratch;
mod spawn;
mod surroundings;
mod tail;
mod worker;

use std::process::ExitStatus;

pub(crate) use self::confinement::Confinement;
pub(crate) use self::memory::{embedded_program, shared_file};
pub(crate) use self::orders::WITHHELD;
pub(crate) use self::run::run;
pub(crate) use self::worker::Worker;

/// How a process ended.
#[derive(Clone, Debug, Default)]
pub(crate) struct Finished {
    pub(crate) status: ExitStatus,
    /// All of a tool's stdout. A worker's goes into `tail`.
    pub(crate) stdout: String,
    /// The last lines of stderr and, for a worker, stdout.
    pub(crate) tail: String,
}
