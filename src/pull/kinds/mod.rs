//! What packages are made of. Each kind has a [`PackageBuilder`], and [`BUILDERS`] lists them.

mod derived;

use std::path::Path;

use envpull_fetch::fetcher::Checkout;
use envpull_fetch::kinds::PackageBuilder;
use envpull_native::{Crate, Dylib};
use envpull_package::manifest::Manifest;
use envpull_python::install::Python;

use crate::{Error, ErrorKind, Result};

/// The first that recognises a package builds it.
const BUILDERS: [&dyn PackageBuilder; 4] = [&Dylib, &Crate, &Python, &derived::Derived];

pub(crate) fn of(checkout: &Checkout, label: &str) -> Result<&'static dyn PackageBuilder> {
    match checkout.folders() {
        Some((_, folder)) => of_folder(&checkout.manifest, folder, label),
        None => Ok(&Python),
    }
}

pub(super) fn of_folder(
    manifest: &Manifest,
    folder: &Path,
    label: &str,
) -> Result<&'static dyn PackageBuilder> {
    let found = BUILDERS.into_iter().find(|builder| builder.recognises(manifest, folder));
    let (why, hint) = match (manifest.library_entry(), manifest.module_entry(), found) {
        (Some(native), Some(python), _) => (
            format!("has both a library's entry, `{native}`, and a Python one, `{python}`"),
            "a package is of one kind; split it in two",
        ),
        (.., Some(builder)) => return Ok(builder),
        (Some(entry), ..) => (
            format!("has the entry `{entry}`, but neither a Cargo.toml nor a [library]"),
            "a Python entry is written module:Class",
        ),
        _ if folder.join("Cargo.toml").exists() => (
            "lists no environment: its Cargo.toml has no [[package.metadata.envpull.env]]".into(),
            "name a workspace's member with SOURCE#subdirectory=PATH",
        ),
        _ => (
            "is not a package: it has no envpull.toml with an [[env]], no Cargo.toml, \
             and no Python that defines an environment"
                .into(),
            "name a package inside a repository with SOURCE#subdirectory=PATH",
        ),
    };
    Err(Error::new(ErrorKind::Manifest, format!("{label} {why}")).with_hint(hint))
}
