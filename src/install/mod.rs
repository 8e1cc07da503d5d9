//! Resolves, fetches and builds packages.

pub(crate) mod download;
pub(crate) mod git;
pub(crate) mod index;
pub(crate) mod native;
pub(crate) mod python;
