//! All that knows about Python packages: finding and building one, probing it, and its worker.

mod changes;
#[cfg(feature = "install")]
pub mod install;
mod launch;
mod probe;

pub use self::launch::{Launch, REVISION};
pub use self::probe::{Declared, probe};
