//! Takes the library that a package has prebuilt for this platform.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use envpull_base::machine::TARGET;
use envpull_base::{Error, ErrorKind, Result};
use envpull_fetch::{Job, download, git};
use envpull_package::manifest::Library;

use super::library::{self, LIBRARY_FILE};

/// Puts this target's library, from the package in `folder` or from its URL, into `out`.
pub(crate) fn take_dylib(
    libraries: &BTreeMap<String, Library>,
    folder: &Path,
    out: &Path,
    job: &Job,
) -> Result<PathBuf> {
    match libraries.get(TARGET) {
        Some(Library::Path(path)) => {
            let file = folder.join(path);
            if !file.exists() {
                let message = format!("the manifest names the library {path}, which is not there");
                return Err(Error::new(ErrorKind::NoLibrary, message)
                    .with_hint("build it first; a repository must have it committed"));
            }
            if file.is_file() {
                git::refuse_lfs_pointer(&file)?;
            }
            library::take(&file, folder, out, path)
        }
        Some(Library::Url { url, sha256 }) => {
            let file = out.join(LIBRARY_FILE);
            download::file(url, Some(sha256), &file, job.offline, &job.progress)?;
            // The rest of the address may hold a token.
            let name = url.split(['?', '#']).next().and_then(|url| url.rsplit('/').next());
            library::verify(&file, name.unwrap_or_default()).map(|()| file)
        }
        None => {
            let targets: Vec<&str> = libraries.keys().map(String::as_str).collect();
            let offered = if targets.is_empty() { "none".into() } else { targets.join(", ") };
            let message = format!(
                "the package has no library for {TARGET}, and no crate to build one from; \
                 the targets on offer are: {offered}"
            );
            Err(Error::new(ErrorKind::NoLibrary, message)
                .with_hint(format!("ask its author to add `[library.{TARGET}]`")))
        }
    }
}
