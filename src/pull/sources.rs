//! Where packages come from. Each sort of source is a [`Provider`], and [`provider`] lists them.

use envpull_fetch::fetcher::{Checkout, Fetcher};
use envpull_fetch::sources::Provider;
use envpull_fetch::sources::folder::FromFolder;
use envpull_fetch::sources::git::FromGit;
use envpull_package::draft::Draft;
use envpull_package::request::{BuildOptions, Request, Requests};
use envpull_package::source::Source;
use envpull_python::install::FromPypi;

use super::kinds;
use crate::{Error, ErrorKind, Result};

pub(crate) fn provider<'a>(fetcher: &'a Fetcher, source: &'a Source) -> Box<dyn Provider + 'a> {
    match source {
        Source::Git(source) => Box::new(FromGit { fetcher, source }),
        Source::Pypi(_) => Box::new(FromPypi { fetcher, source }),
        // An id is looked up in the indexes before it is asked for.
        Source::Folder(_) | Source::Id(..) => {
            Box::new(FromFolder { fetcher, source, kind_of: kinds::of_folder })
        }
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
