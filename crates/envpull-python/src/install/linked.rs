//! Finds and mends damage among the files that uv has linked from its cache.
//!
//! A write to such a file in any build changes the cache, and so every build that is made later.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Component, Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use envpull_base::Result;
use envpull_store::{Store, hash_file, write_atomically};

use super::files;
use super::requirement::Requirement;
use super::uv::Uv;

/// Has `link` fill `venv`, and once more from fresh downloads if that brings damaged files.
pub(super) fn soundly(venv: &Path, uv: &Uv, link: impl Fn() -> Result<()>) -> Result<()> {
    let note = |hash: &str| uv.site.cache.join("misrecorded").join(hash);
    let damaged = || {
        let unexplained = unlike_records(venv).into_iter().filter(|(_, hash)| !note(hash).exists());
        unexplained.map(|(name, _)| name).collect::<BTreeSet<_>>()
    };
    link()?;
    if damaged().is_empty() {
        return Ok(());
    }
    let _alone = Store::at(uv.site.home)?.lock("uv's cache", uv.site.progress)?;
    // Another pull may have mended the cache while this one waited.
    link()?;
    let names = Vec::from_iter(damaged());
    if names.is_empty() {
        return Ok(());
    }
    uv.forget(&names)?;
    link()?;
    // What differs even when it is fresh is a flaw of the `RECORD`, which no download will mend.
    unlike_records(venv).iter().try_for_each(|(_, hash)| write_atomically(&note(hash), b""))
}

/// The distribution and the hash of each file in `venv` that is not as its wheel's `RECORD` says.
fn unlike_records(venv: &Path) -> Vec<(String, String)> {
    let site = files::site_packages(venv);
    let modified =
        |path: &Path| path.symlink_metadata().ok().filter(fs::Metadata::is_file)?.modified().ok();
    let (mut hashes, mut suspects) = (HashMap::<_, Vec<_>>::new(), Vec::new());
    for info in files::children(&site) {
        let Some(unpacked) = modified(&info.join("METADATA")) else { continue };
        let name = files::name_of(&info).split('-').next().and_then(Requirement::parse);
        let record = fs::read_to_string(info.join("RECORD")).unwrap_or_default();
        for (path, hash) in record.lines().filter_map(hashed_path) {
            hashes.entry(path.to_owned()).or_default().push(hash);
            // Hashing only what was written later spares the gigabytes of a torch.
            if modified(&site.join(path)).is_some_and(|time| time > unpacked) {
                suspects.extend(name.as_ref().map(|it| (it.name.clone(), path.to_owned())));
            }
        }
    }
    // Two wheels may hold the same path, and either one's file will do.
    let unlike = |(name, path): (String, PathBuf)| {
        let hash = hash_file(&site.join(&path)).ok()?;
        (!hashes[&path].contains(&hash)).then_some((name, hash))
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
