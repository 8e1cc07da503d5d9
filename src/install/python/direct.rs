//! Dependencies that are given by a folder, a file or a git address instead of a name.
//!
//! envpull fetches these itself and hands uv a copy. So private repositories work as they do for
//! any source, while build scripts see no credentials and write to no folder of the user's.

use std::path::{Path, PathBuf};

use super::files;
use super::requirement::Requirement;
use super::uv::Uv;
use crate::package::source::{Reference, Source};
use crate::store::Store;
use crate::{Error, ErrorKind, Result};

#[derive(Clone, Debug)]
pub(super) struct Direct {
    /// The address with its commit, for the pins. A local one is recorded among the options.
    pub pin: Option<String>,
    pub copy: PathBuf,
}

/// What follows `name @`, or else all of `text`.
fn location(text: &str) -> String {
    let named = Requirement::parse(text);
    named.as_ref().and_then(Requirement::url).unwrap_or(text.trim()).to_owned()
}

pub(super) fn is_git(text: &str) -> bool {
    location(text).starts_with("git+")
}

pub(super) fn is_local(text: &str) -> bool {
    let location = location(text);
    let is_archive = [".whl", ".tar.gz", ".zip"].iter().any(|end| location.ends_with(end));
    location.starts_with(['.', '/'])
        || location.starts_with("file:")
        || (!location.contains("://") && (is_archive || location.contains('/')))
}

/// Copies a folder or an archive that the user named.
pub(super) fn local(text: &str, base: &Path, uv: &Uv) -> Result<Direct> {
    let location = location(text);
    let url = url::Url::parse(&location).ok().and_then(|url| url.to_file_path().ok());
    let path = base.join(url.unwrap_or_else(|| location.into()));
    let path = path.canonicalize().map_err(|_| {
        Error::new(ErrorKind::Usage, format!("`--with {text}`: there is no {}", path.display()))
    })?;
    let copy = uv.open_folder()?.join(files::name_of(&path));
    files::add(&path, &copy, &path)?;
    Ok(Direct { pin: None, copy })
}

pub(super) fn git(text: &str, _: &Uv) -> Result<Direct> {
    Err(Error::new(ErrorKind::Usage, format!("`{text}`: git dependencies cannot be fetched yet")))
}
