//! Which of a package's files holds its manifest.

use std::path::Path;

use envpull_base::{Error, ErrorKind, Result};

use super::document::Document;
use super::lock;
use super::manifest::{self, Manifest};

pub const OWN_FILE: &str = "envpull.toml";

/// The manifest among the files that `read` gives by name. It is empty where there is none.
pub fn find_manifest(read: impl Fn(&str) -> Result<Option<Document>>) -> Result<Manifest> {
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
pub fn read_manifest(folder: &Path, label: &str) -> Result<Manifest> {
    find_manifest(|file| {
        let name = format!("{label}/{file}");
        Document::read(&folder.join(file), &name, manifest::MAX_MIB, ErrorKind::Manifest)
    })
}
