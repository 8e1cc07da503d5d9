//! Plain data and its rules: ids, sources, manifests, locks and index entries.

pub(crate) mod data;
pub(crate) mod id;
pub(crate) mod index_entry;
pub(crate) mod python;
pub(crate) mod source;
pub(crate) mod spec;
