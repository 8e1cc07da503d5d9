//! Changes one entry of an index.

use envpull_base::text::digest;
use envpull_base::{Error, ErrorKind, Result};
use envpull_index::layout::{self, HEADER, HEADER_TEXT, LISTING};
use envpull_index::settings::{Index, Location};
use envpull_package::index_entry::IndexEntry;
use envpull_package::source::Source;

use super::folder;
use super::reading::{is_index_file, is_local, repository};
use super::refresh::refresh;
use crate::Job;
use crate::git::{FileBytes, Git};

/// An index as it is at the moment of a change.
pub struct Entries {
    /// That of the package which is being changed.
    pub own: Option<IndexEntry>,
    pub others: Vec<IndexEntry>,
}

/// Replaces the entry of `source` with what `change` makes of it, which may be asked more than once.
pub fn edit(
    job: &Job,
    index: &Index,
    source: &Source,
    message: &str,
    change: impl Fn(Entries) -> Result<IndexEntry> + Sync,
) -> Result<()> {
    let changed = |files: &FileBytes| changed_files(files, index, source, &change);
    match &index.location {
        Location::Git(address) => {
            Git::new(job).push_change(repository(address)?, is_index_file, message, changed)?;
        }
        Location::Folder(path) => {
            let _lock = folder::lock(path)?;
            folder::write(path, &changed(&folder::read(path)?)?)?;
        }
        Location::Http(_) => {
            let message = format!("the index `{}` is a web site, which is only read", index.name);
            return Err(Error::new(ErrorKind::Publish, message)
                .with_hint("add the repository or folder behind it as an index, and name that"));
        }
    }
    if let Err(error) = refresh(job, index, true) {
        job.progress
            .warn(format!("the change has landed, but not in the copy of {}", error.message()));
    }
    Ok(())
}

fn changed_files(
    files: &FileBytes,
    index: &Index,
    source: &Source,
    change: impl Fn(Entries) -> Result<IndexEntry>,
) -> Result<FileBytes> {
    let mut changed = FileBytes::new();
    if files.is_empty() {
        changed.insert(HEADER.into(), HEADER_TEXT.into());
    } else {
        layout::check_header(files.get(HEADER).cloned(), &index.location.to_string())?;
    }
    let (key, usual_path) = (source.key(), layout::path_for(source));
    let (mut own, mut others) = (None, Vec::new());
    for (path, bytes) in files.iter().filter(|(path, _)| layout::is_entry(path)) {
        match IndexEntry::parse(bytes.clone(), path, true) {
            Ok(entry) if own.is_none() && entry.source.key() == key => {
                own = Some((path.clone(), entry))
            }
            Ok(entry) => others.push(entry),
            // Its releases would be lost.
            Err(error) if *path == usual_path => return Err(error),
            Err(_) => {}
        }
    }
    let (path, own) = own.unzip();
    let entry = change(Entries { own: own.clone(), others })?;
    if own.as_ref() == Some(&entry) {
        return Ok(FileBytes::new());
    }
    let path = path.unwrap_or_else(|| match usual_path.strip_suffix(".toml") {
        Some(stem) if files.contains_key(&usual_path) => {
            format!("{stem}-{}.toml", &digest(&key)[..8])
        }
        _ => usual_path,
    });
    let bytes = entry.to_toml().into_bytes();
    // What readers would skip is not written.
    IndexEntry::parse(bytes.clone(), &path, is_local(&index.location))
        .map_err(|error| error.with_kind(ErrorKind::Publish))?;
    let mut all = files.clone();
    all.insert(path.clone(), bytes.clone());
    changed.extend([(path, bytes), (LISTING.into(), folder::listing(&all))]);
    Ok(changed)
}
