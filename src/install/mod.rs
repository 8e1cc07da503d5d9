//! Resolves, fetches and builds packages.

pub(crate) mod download;
pub(crate) mod git;
pub(crate) mod index;
mod job;
pub(crate) mod native;
pub(crate) mod python;

pub(crate) use job::Job;
