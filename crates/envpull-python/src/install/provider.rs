//! A release in the user's Python package registry.

use envpull_base::Result;
use envpull_fetch::fetcher::{Checkout, Fetcher, Material};
use envpull_fetch::sources::Provider;
use envpull_package::draft::Draft;
use envpull_package::manifest::Manifest;
use envpull_package::release::PypiRelease;
use envpull_package::request::{BuildOptions, Request};
use envpull_package::source::Source;

use super::release::release;
use super::site::at_site;

pub struct FromPypi<'a> {
    pub fetcher: &'a Fetcher<'a>,
    pub source: &'a Source,
}

impl FromPypi<'_> {
    /// The highest release that `source` allows.
    fn release(&self, source: &Source, options: &BuildOptions) -> Result<PypiRelease> {
        let (fetcher, text) = (self.fetcher, source.to_string());
        if let Some(known) = fetcher.releases.borrow().get(&text) {
            return Ok(known.clone());
        }
        let requirement = text.trim_start_matches("pypi:");
        let release = at_site(fetcher, &source.key(), &fetcher.git, |site| {
            release(requirement, options, site)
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
