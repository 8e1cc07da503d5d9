//! Where packages come from. Each sort of source is a [`Provider`], and [`provider`] lists them.

mod folder;
mod git;
mod pypi;

use super::fetcher::{Checkout, Fetcher};
use crate::package::draft::Draft;
use crate::package::manifest::Manifest;
use crate::package::request::{BuildOptions, Request, Requests};
use crate::package::source::Source;
use crate::{Error, ErrorKind, Result};

/// One source, as the resolver and a pull use it.
pub(crate) trait Provider {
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
}

pub(crate) struct Offer {
    pub(super) draft: Draft,
    pub(super) is_yanked: bool,
}

pub(crate) fn provider<'a>(fetcher: &'a Fetcher, source: &'a Source) -> Box<dyn Provider + 'a> {
    match source {
        Source::Git(source) => Box::new(git::FromGit { fetcher, source }),
        Source::Pypi(_) => Box::new(pypi::FromPypi { fetcher, source }),
        // An id is looked up in the indexes before it is asked for.
        Source::Folder(_) | Source::Id(..) => Box::new(folder::FromFolder { fetcher, source }),
    }
}

/// The code of `draft`, which must have the content that it was resolved or locked with.
pub(crate) fn fetch(fetcher: &Fetcher, draft: &Draft) -> Result<Checkout> {
    let checkout = provider(fetcher, &draft.source).fetch(draft)?;
    let (found, name) = (&checkout.content, draft.source.name());
    let Some(locked) = draft.content.as_ref().filter(|locked| *locked != found) else {
        return Ok(checkout);
    };
    let message = format!("the content of {draft} has changed: it was {locked}, and is {found}");
    Err(Error::new(ErrorKind::Checksum, message).with_hint(if draft.source.is_folder() {
        format!("take the change with `envpull update {name}`, or pull the folder with --editable")
    } else {
        format!("if you trust the change, remove {name} and pull it again")
    }))
}

/// Fills in a package's dependencies, and its version if no tag gave one, from its manifest.
pub(super) fn describe(fetcher: &Fetcher, draft: &mut Draft) -> Result<()> {
    let source = draft.source.clone();
    let provider = provider(fetcher, &source);
    let manifest = provider.manifest(draft)?;
    draft.version = draft.version.take().or(manifest.version);
    let located = manifest.dependencies.iter().map(|(name, request)| {
        dependency(&*provider, draft, name, request).map_err(|error| error.context(&*draft))
    });
    draft.dependencies = located.collect::<Result<Requests>>()?;
    Ok(())
}

/// A dependency as the lock names it.
fn dependency(
    provider: &dyn Provider,
    of: &Draft,
    name: &str,
    request: &Request,
) -> Result<(String, Request)> {
    let BuildOptions { editable, with, constraints, .. } = &request.options;
    if *editable || !with.is_empty() || !constraints.is_empty() {
        let message = format!("only a project may give {name} `editable`, `with` or `constraints`");
        return Err(Error::new(ErrorKind::Manifest, message));
    }
    let source = provider.locate(of, request.source(name)?).ok_or_else(|| {
        let message = format!("its dependency {name} is outside its repository");
        Error::new(ErrorKind::UnsafePath, message)
    })?;
    let (package, Request { version, .. }) = Request::split(&source);
    Ok((package.to_string(), Request { version, ..request.clone() }))
}
