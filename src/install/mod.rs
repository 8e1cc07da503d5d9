//! Resolves, fetches and builds packages. It knows no registry, and plays nothing.

pub(crate) mod download;
mod fetcher;
pub(crate) mod git;
pub(crate) mod index;
mod job;
pub(crate) mod kinds;
mod mentions;
pub(crate) mod native;
pub(crate) mod paths;
pub(crate) mod python;
mod resolve;
pub(crate) mod sources;
mod standing;
mod tree;

pub(crate) use fetcher::Fetcher;
pub(crate) use job::Job;
pub(crate) use resolve::{Chosen, resolve};
pub(crate) use tree::is_same_content;
