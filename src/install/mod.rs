//! Resolves, fetches and builds packages.

mod builder;
mod compile;
pub(crate) mod contents;
pub(crate) mod download;
mod fetcher;
pub(crate) mod git;
pub(crate) mod index;
mod job;
pub(crate) mod native;
pub(crate) mod paths;
pub(crate) mod python;
mod resolve;
mod standing;
mod tree;
mod unignored;

pub(crate) use builder::{Builder, Installed, Probe};
pub(crate) use fetcher::Fetcher;
pub(crate) use job::Job;
pub(crate) use resolve::{Chosen, resolve};
