//! Pull, update, sync and publish: short functions that compose the other parts.

pub(crate) mod authoring;
pub(crate) mod indexes;
