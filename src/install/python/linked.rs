//! Finds damage among the files that uv has linked from its cache.
//!
//! A write to such a file in any build changes the cache, and so every build that is made later.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Component, Path};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;

use super::files;
use super::requirement::Requirement;
use crate::store::hash_file;

/// The distributions in `venv` that have a file which is not as their wheel's `RECORD` says.
pub(super) fn damaged(venv: &Path) -> BTreeSet<String> {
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
    let is_sound =
        |path: &Path| hash_file(&site.join(path)).is_ok_and(|it| hashes[path].contains(&it));
    suspects.into_iter().filter(|(_, path)| !is_sound(path)).map(|(name, _)| name).collect()
}

/// The path and the hexadecimal hash in a line of a `RECORD`, unless the path leads elsewhere.
fn hashed_path(line: &str) -> Option<(&Path, String)> {
    let (path, rest) = line.split_once(",sha256=")?;
    let hash = BASE64_URL_SAFE_NO_PAD.decode(rest.split_once(',')?.0).ok()?;
    let is_inside = Path::new(path).components().all(|part| matches!(part, Component::Normal(_)));
    is_inside.then(|| (Path::new(path), hex::encode(hash)))
}
