//! Finds and mends damage among the files that uv has linked from its cache.
//!
//! A write to such a file in any build changes the cache, and so every build that is made later.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, SystemTime};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use envpull_base::error::{IoContext, optional};
use envpull_base::{Error, ErrorKind, Result};
use envpull_store::{Store, hash_file, write_atomically};
use walkdir::WalkDir;

use super::files;
use super::requirement::Requirement;
use super::uv::Uv;

/// A file that is older than its wheel's unpacking by more than this came from an earlier one.
const UNPACKING: Duration = Duration::from_secs(10);

/// A file that is not as its wheel's `RECORD` says.
struct Unlike {
    distribution: String,
    path: PathBuf,
    hash: String,
    identity: Identity,
}

/// What all links to a file share. The time tells it from a later file that has its number.
type Identity = (u64, u64, SystemTime);

fn identity_of(path: &Path) -> Option<Identity> {
    let file = path.symlink_metadata().ok().filter(fs::Metadata::is_file)?;
    Some((file.dev(), file.ino(), file.modified().ok()?))
}

/// Has `link` fill `venv`, and once more from fresh downloads if that brings damaged files.
pub(super) fn soundly(venv: &Path, uv: &Uv, link: impl Fn() -> Result<()>) -> Result<()> {
    let note = |hash: &str| uv.site.cache.join("misrecorded").join(hash);
    let damaged = || {
        let unlike = unlike_records(venv).into_iter();
        Vec::from_iter(unlike.filter(|file| !note(&file.hash).exists()))
    };
    link()?;
    if damaged().is_empty() {
        return Ok(());
    }
    let _alone = Store::at(uv.site.home)?.lock("uv's cache", uv.site.progress)?;
    // Another pull may have mended the cache while this one waited.
    link()?;
    let stale = damaged();
    if stale.is_empty() {
        return Ok(());
    }
    let names = BTreeSet::from_iter(stale.iter().map(|file| file.distribution.clone()));
    uv.forget(&Vec::from_iter(names))?;
    unpool(&stale, &uv.caches.shared)?;
    link()?;
    if let Some(file) = stale.iter().find(|it| identity_of(&it.path) == Some(it.identity)) {
        let flaw = format!("uv's cache keeps a damaged file of {}", file.distribution);
        let hint = format!("remove {}, and try again", uv.caches.shared.display());
        return Err(Error::new(ErrorKind::DamagedStore, flaw).with_hint(hint));
    }
    // What differs even when it is fresh is a flaw of the `RECORD`, which no download will mend.
    unlike_records(venv).iter().try_for_each(|file| write_atomically(&note(&file.hash), b""))
}

/// From 0.14, uv also keeps a file under the hash that it had, for every wheel that has the same,
/// and does not clean it away while a build links to it.
fn unpool(stale: &[Unlike], cache: &Path) -> Result<()> {
    let pools = files::children(cache).into_iter();
    let pools = pools.filter(|folder| files::name_of(folder).starts_with("files-v"));
    for entry in pools.flat_map(WalkDir::new).flatten() {
        let (path, identity) = (entry.path(), identity_of(entry.path()));
        if stale.iter().any(|file| Some(file.identity) == identity) {
            optional(fs::remove_file(path)).doing("remove", path)?;
        }
    }
    Ok(())
}

fn unlike_records(venv: &Path) -> Vec<Unlike> {
    let site = files::site_packages(venv);
    let (mut hashes, mut suspects) = (HashMap::<_, Vec<_>>::new(), Vec::new());
    for info in files::children(&site) {
        let Some((.., unpacked)) = identity_of(&info.join("WHEEL")) else { continue };
        let name = files::name_of(&info).split('-').next().and_then(Requirement::parse);
        let record = fs::read_to_string(info.join("RECORD")).unwrap_or_default();
        for (path, hash) in record.lines().filter_map(hashed_path) {
            hashes.entry(path.to_owned()).or_default().push(hash);
            // Hashing only what was written at another time spares the gigabytes of a torch.
            let is_fresh = |time| unpacked.duration_since(time).is_ok_and(|age| age < UNPACKING);
            if let Some(name) = &name
                && let Some(identity) = identity_of(&site.join(path))
                && !is_fresh(identity.2)
            {
                suspects.push((name.name.clone(), path.to_owned(), identity));
            }
        }
    }
    // Two wheels may hold the same path, and either one's file will do.
    let unlike = |(distribution, inner, identity): (String, PathBuf, Identity)| {
        let path = site.join(&inner);
        let hash = hash_file(&path).ok()?;
        (!hashes[&inner].contains(&hash)).then_some(Unlike { distribution, path, hash, identity })
    };
    suspects.into_iter().filter_map(unlike).collect()
}

/// The path and the hexadecimal hash in a line of a `RECORD`, unless the path leads elsewhere.
fn hashed_path(line: &str) -> Option<(&Path, String)> {
    let (path, rest) = line.split_once(",sha256=")?;
    let hash = BASE64_URL_SAFE_NO_PAD.decode(rest.split_once(',')?.0).ok()?;
    let is_inside = Path::new(path).components().all(|part| matches!(part, Component::Normal(_)));
    is_inside.then(|| (Path::new(path), hex::encode(hash)))
}
