//! A release in the user's Python package registry.

use super::Provider;
use crate::Result;
use crate::install::fetcher::{Checkout, Fetcher, Material};
use crate::install::python::{self, Release};
use crate::package::draft::Draft;
use crate::package::manifest::Manifest;
use crate::package::request::{BuildOptions, Request};
use crate::package::source::Source;

pub(super) struct FromPypi<'a> {
    pub(super) fetcher: &'a Fetcher<'a>,
    pub(super) source: &'a Source,
}

impl FromPypi<'_> {
    /// The highest release that `source` allows.
    fn release(&self, source: &Source, options: &BuildOptions) -> Result<Release> {
        let (fetcher, text) = (self.fetcher, source.to_string());
        if let Some(known) = fetcher.releases.borrow().get(&text) {
            return Ok(known.clone());
        }
        let requirement = text.trim_start_matches("pypi:");
        let release = fetcher.at_site(&source.key(), &fetcher.git, |site| {
            python::release(requirement, options, site)
        })?;
        let exact = format!("{}=={}", Request::split(source).0, release.version);
        fetcher.releases.borrow_mut().extend([(text, release.clone()), (exact, release.clone())]);
        Ok(release)
    }
}

impl Provider for FromPypi<'_> {
    fn pin(&self, request: &Request) -> Result<Draft> {
        let release = self.release(self.source, &request.options)?;
        let (version, content) = (Some(release.version.clone()), Some(release.content(None)));
        Ok(Draft { version, content, ..Draft::new(Request::split(self.source).0) })
    }

    fn manifest(&self, _: &Draft) -> Result<Manifest> {
        Ok(Manifest::default())
    }

    fn fetch(&self, draft: &Draft) -> Result<Checkout> {
        let release = self.release(&draft.to_entry().exact_source(), &draft.options)?;
        let (manifest, content) = (Manifest::default(), release.content(draft.content.as_deref()));
        Ok(Checkout { material: Material::Release(release), manifest, content })
    }
}
