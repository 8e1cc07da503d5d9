//! Searches the indexes, from their local copies.
//!
//! ```no_run
//! for found in envpull::index::search(&envpull::Registry::from_env()?, "doom")? {
//!     println!("{}: {}", found.id, found.summary.unwrap_or_default());
//! }
//! # Ok::<(), envpull::Error>(())
//! ```

pub use envpull_index::Found;

use crate::{Registry, Result};

/// The environments whose id, source, group, summary or description hold every word of `text`.
///
/// Those that match by name come first. This never uses the network.
pub fn search(registry: &Registry, text: &str) -> Result<Vec<Found>> {
    envpull_index::search::search(registry.store(), text)
}
