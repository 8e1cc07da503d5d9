//! What a package's files say: which manifest counts, and what kind of package it is.

use std::path::Path;

use super::native::TARGET;
use super::python;
use crate::package::document::Document;
use crate::package::lock;
use crate::package::manifest::{self, Manifest};
use crate::{Error, ErrorKind, Kind, Result};

pub(crate) const OWN_FILE: &str = "envpull.toml";

/// The manifest among the files that `read` gives by name. It is empty where there is none.
pub(super) fn find_manifest(read: impl Fn(&str) -> Result<Option<Document>>) -> Result<Manifest> {
    let (mut homes, mut plain) = (Vec::new(), Manifest::default());
    for file in ["Cargo.toml", "pyproject.toml"] {
        let Some(document) = read(file)? else { continue };
        match Manifest::from_host_file(&document)? {
            (manifest, true) => homes.push((manifest, document.name)),
            (manifest, false) => plain = manifest,
        }
    }
    if let Some(document) = read(OWN_FILE)? {
        let mut manifest = Manifest::from_own_file(&document)?;
        // A repository can be a project as well, and then this file says what it pulls.
        let is_a_project = manifest.name.is_none()
            && (!homes.is_empty() || !matches!(read(lock::FILE_NAME), Ok(None)));
        if !is_a_project {
            manifest.version = manifest.version.or(plain.version.take());
            homes.push((manifest, document.name));
        }
    }
    if let [(_, first), (_, second), ..] = homes.as_slice() {
        let message = format!("both {first} and {second} hold a manifest");
        return Err(Error::new(ErrorKind::Manifest, message).with_hint("keep one of them"));
    }
    Ok(homes.pop().map_or(plain, |home| home.0))
}

/// The manifest in `folder`. Errors call its files by `label` and their name.
pub(crate) fn read_manifest(folder: &Path, label: &str) -> Result<Manifest> {
    find_manifest(|file| {
        let name = format!("{label}/{file}");
        Document::read(&folder.join(file), &name, manifest::MAX_MIB, ErrorKind::Manifest)
    })
}

pub(super) fn kind_of(manifest: &Manifest, folder: &Path, label: &str) -> Result<Kind> {
    let entries = || manifest.envs.iter().filter_map(|env| env.entry.as_deref());
    let refuse = |why: &str, hint: &str| {
        Err(Error::new(ErrorKind::Manifest, format!("{label} {why}")).with_hint(hint))
    };
    match (
        entries().find(|entry| !entry.contains(':')),
        entries().find(|entry| entry.contains(':')),
    ) {
        (Some(native), Some(python)) => refuse(
            &format!("has both a library's entry, `{native}`, and a Python one, `{python}`"),
            "a package is of one kind; split it in two",
        ),
        (Some(_), None) if manifest.libraries.contains_key(TARGET) => Ok(Kind::Dylib),
        (Some(_), None) if folder.join("Cargo.toml").exists() => Ok(Kind::Crate),
        (Some(_), None) if !manifest.libraries.is_empty() => Ok(Kind::Dylib),
        (Some(entry), None) => refuse(
            &format!("has the entry `{entry}`, but neither a Cargo.toml nor a [library]"),
            "a Python entry is written module:Class",
        ),
        (None, Some(_)) => Ok(Kind::Python),
        (None, None) if python::is_package(folder) => Ok(Kind::Python),
        (None, None) if manifest.envs.len() + manifest.dependencies.len() > 0 => Ok(Kind::Derived),
        (None, None) if folder.join("Cargo.toml").exists() => refuse(
            "lists no environment: its Cargo.toml has no [[package.metadata.envpull.env]]",
            "name a workspace's member with SOURCE#subdirectory=PATH",
        ),
        (None, None) => refuse(
            "is not a package: it has no envpull.toml with an [[env]], and no Cargo.toml, \
             pyproject.toml, setup.py or requirements.txt",
            "name a package inside a repository with SOURCE#subdirectory=PATH",
        ),
    }
}
