//! Brings the local copy of an index up to date.

use std::collections::HashMap;

use envpull_base::text::digest;
use envpull_base::{Error, ErrorKind, Result};
use envpull_index::copy::{CopiedEntry, LocalCopy};
use envpull_index::layout::{self, HEADER};
use envpull_index::settings::{Index, Location};

use super::folder;
use super::reading::{check_extent, is_index_file, is_local, repository};
use super::web::Web;
use crate::Job;
use crate::download::client::outside_runtime;
use crate::git::{FileBytes, Git};

/// Gives the number of packages. Unless the old copy is `trusted`, it is first checked for damage.
pub fn refresh(job: &Job, index: &Index, trusted: bool) -> Result<usize> {
    let work = || {
        // Without it, a slow refresh could put an older copy over a newer one.
        let _lock = job.store.lock(&format!("index {}", index.name), &job.progress)?;
        let old = LocalCopy::read(&job.store, index)?;
        let old = old.filter(|old| trusted || old.is_sound());
        match fetch_copy(job, index, old.as_ref())? {
            Some(new) => new.write(&job.store, index).map(|()| new.count()),
            None => Ok(old.map_or(0, |old| old.count())),
        }
    };
    work().map_err(|error: Error| error.context(format_args!("the index `{}`", index.name)))
}

/// A new copy, or `None` if `old` is up to date.
pub fn fetch_copy(job: &Job, index: &Index, old: Option<&LocalCopy>) -> Result<Option<LocalCopy>> {
    if job.offline && !is_local(&index.location) {
        return Err(Error::new(ErrorKind::Offline, "reading it needs the network"));
    }
    job.progress.stage("Refreshing", &index.name);
    let is_current = |state: &str| old.is_some_and(|old| old.state() == state);
    let (state, files) = match &index.location {
        Location::Http(url) => {
            return outside_runtime(&job.progress, || from_web(job, index, url, old));
        }
        Location::Folder(path) => {
            let files = folder::read(path)?;
            (digest(folder::listing(&files)), files)
        }
        Location::Git(source) => {
            let (git, repository) = (Git::new(job), repository(source)?);
            match git.tip(repository)? {
                None => return Ok(Some(LocalCopy::new(String::new(), &[]))),
                Some(tip) if is_current(tip.as_str()) => return Ok(None),
                Some(tip) => (tip.to_string(), git.read_all(repository, &tip, is_index_file)?),
            }
        }
    };
    layout::check_header(files.get(HEADER).cloned(), &index.location.to_string())?;
    if is_current(&state) {
        return Ok(None);
    }
    from_files(job, index, files, old).map(|records| Some(LocalCopy::new(state, &records)))
}

fn from_files(
    job: &Job,
    index: &Index,
    mut files: FileBytes,
    old: Option<&LocalCopy>,
) -> Result<Vec<CopiedEntry>> {
    files.remove(HEADER);
    let hashes: Vec<_> = files.iter().map(|(path, bytes)| (path.clone(), digest(bytes))).collect();
    records(job, index, &hashes, old, |path, _| Ok(files.remove(path).unwrap_or_default()))
}

fn from_web(
    job: &Job,
    index: &Index,
    url: &str,
    old: Option<&LocalCopy>,
) -> Result<Option<LocalCopy>> {
    let mut web = Web::new(url)?;
    let Some(mut listing) = web.list(old.map_or("", LocalCopy::state))? else { return Ok(None) };
    let records = records(job, index, &listing.entries, old, |path, hash| {
        let bytes = web.read(path)?;
        // A cache on the way may lag behind the listing, so the next refresh must look again.
        if digest(&bytes) != hash {
            listing.state.clear();
        }
        Ok(bytes)
    })?;
    Ok(Some(LocalCopy::new(listing.state, &records)))
}

/// Reads and parses only the entries whose hashes have changed.
fn records(
    job: &Job,
    index: &Index,
    hashes: &[(String, String)],
    old: Option<&LocalCopy>,
    mut read: impl FnMut(&str, &str) -> Result<Vec<u8>>,
) -> Result<Vec<CopiedEntry>> {
    let mut old: HashMap<_, _> = old.into_iter().flat_map(LocalCopy::records).collect();
    let (mut records, mut total) = (Vec::new(), 0);
    for (done, (path, hash)) in hashes.iter().enumerate() {
        let earlier = match old.remove(path.as_str()) {
            Some((same, record)) if same == hash => {
                records.push(record);
                continue;
            }
            earlier => earlier.map(|(_, record)| record),
        };
        job.progress.check_interrupt()?;
        job.progress.advance(done as u64, Some(hashes.len() as u64), "entries");
        let bytes = read(path, hash)?;
        total += bytes.len();
        check_extent(hashes.len(), total)?;
        match CopiedEntry::parse(path, bytes, is_local(&index.location)) {
            Ok(record) => records.push(record),
            // One author's slip should not stop everyone, nor hand their ids to a later index.
            Err(error) => {
                let verb =
                    if earlier.is_some() { "keeping the last good form of" } else { "skipping" };
                job.progress.warn(format!(
                    "{verb} an entry of `{}`: {}",
                    index.name,
                    error.message()
                ));
                records.extend(earlier);
            }
        }
    }
    Ok(records)
}
