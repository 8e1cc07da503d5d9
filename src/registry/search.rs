//! Searches the indexes of a registry's store.

use super::Registry;
use crate::Result;
use crate::index::{self, Found};

/// The environments whose id, source, group, summary or description hold every word of `text`.
///
/// Those that match by name come first. This never uses the network.
pub fn search(registry: &Registry, text: &str) -> Result<Vec<Found>> {
    index::search::search(registry.store(), text)
}
