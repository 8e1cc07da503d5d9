//! What a source must offer, and the two that need no package registry.

pub mod folder;
pub mod git;

use envpull_base::Result;
use envpull_package::draft::Draft;
use envpull_package::manifest::Manifest;
use envpull_package::request::Request;
use envpull_package::source::Source;

use super::fetcher::Checkout;
use super::git::Lead;

/// One source, as the resolver and a pull use it.
pub trait Provider {
    /// The versions that a range chooses among. `None` where there is no such choice.
    fn releases(&self, _request: &Request) -> Result<Option<Vec<Offer>>> {
        Ok(None)
    }

    /// The version that the source names, or else the one that it stands at.
    fn pin(&self, request: &Request) -> Result<Draft>;

    /// The manifest of one version, as cheaply as it can be had.
    fn manifest(&self, draft: &Draft) -> Result<Manifest>;

    /// What `dependency` means in that manifest. `None` if the package may not reach it.
    fn locate(&self, _draft: &Draft, dependency: Source) -> Option<Source> {
        Some(dependency).filter(|dependency| !dependency.is_local())
    }

    fn fetch(&self, draft: &Draft) -> Result<Checkout>;

    /// Fails if the name that `draft` was pulled by now means other code.
    fn check_tag(&self, _draft: &Draft) -> Result<()> {
        Ok(())
    }

    /// How far the source's newest code is ahead of `draft`, if it differs.
    fn lead_over(&self, _draft: &Draft) -> Result<Option<Lead>> {
        Ok(None)
    }
}

pub struct Offer {
    pub draft: Draft,
    pub is_yanked: bool,
}
