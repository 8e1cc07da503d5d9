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
/// Exact names come first, then the ids of added indexes, then those that match by name. An adopted
/// id is also found by the one that its package registered. This never uses the network.
pub fn search(registry: &Registry, text: &str) -> Result<Vec<Found>> {
    // Search is how one finds what to pull, so it works where a lock is missing or broken.
    let installed = registry.catalog().map(|catalog| catalog.lock.clone()).unwrap_or_default();
    envpull_index::search::search(registry.store(), &installed, text)
}
