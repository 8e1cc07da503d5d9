//! Which project a process belongs to, and where its `envpull.toml` is ahead of its lock.

use std::path::{Path, PathBuf};

use envpull_package::definition::Definition;
use envpull_package::id::EnvId;
use envpull_package::lock::{self, Holder, Lock};
use envpull_package::manifest_files::OWN_FILE;
use envpull_package::request::{Request, Requests};
use envpull_package::source::Source;
use envpull_package::wanted::Wanted;

use super::catalog::{Catalog, MAX_BASES};

/// The nearest project at or above `path`: a folder with a lock, or one that is waiting for it.
pub(super) fn nearest(path: &Path) -> Option<PathBuf> {
    let is_project =
        |folder: &&Path| folder.join(lock::FILE_NAME).exists() || has_project_file(folder);
    path.canonicalize().ok()?.ancestors().find(is_project).map(Into::into)
}

/// A package's manifest has the same name. A mistake in the file must not hide the project.
fn has_project_file(folder: &Path) -> bool {
    let path = folder.join(OWN_FILE);
    let table =
        Wanted::document(folder).ok().flatten().and_then(|it| it.parse::<toml::Table>().ok());
    let Some(table) = table else { return path.is_file() };
    let mut envs = table.get("env").and_then(toml::Value::as_array).into_iter().flatten();
    !["package", "library", "assets"].iter().any(|key| table.contains_key(*key))
        && !envs.any(|env| env.get("entry").is_some())
}

/// The first thing that goes into `id` about which the file and the lock differ. Other ids
/// play on, so that an edit or a pull does not stop the runs that it has no part in.
pub(super) fn edit_behind(wanted: &Wanted, id: &EnvId, catalog: &Catalog) -> Option<String> {
    let mut id = id.clone();
    for _ in 0..=MAX_BASES {
        let is_it = |env: &&Definition| env.id.parse::<EnvId>().is_ok_and(|it| it == id);
        id = match (catalog.holder(&id), wanted.derived.iter().find(is_it)) {
            (Some(Holder::Derived(locked)), Some(own)) if locked == own => locked.links()?.1,
            (Some(Holder::Derived(_)), _) | (_, Some(_)) => return Some(id.to_string()),
            (Some(Holder::Package(package)), None) => {
                let (key, locked) = (package.source.key(), &catalog.lock.requested);
                if request(&wanted.requested, &key) != request(locked, &key) {
                    return Some(package.source.name());
                }
                package.bases.get(&id)?.clone()
            }
            (None, None) if id.is_core() => return None,
            (None, None) => return edited_source(wanted, &catalog.lock),
        };
    }
    None
}

/// A source that may hold ids which the lock does not know yet.
fn edited_source(wanted: &Wanted, lock: &Lock) -> Option<String> {
    let edited = wanted.requested.iter().find(|(name, it)| lock.requested.get(*name) != Some(it));
    edited.map(|(name, _)| name.clone())
}

/// The request for the package `key`, however its address is written.
fn request<'a>(requests: &'a Requests, key: &str) -> Option<&'a Request> {
    let is_it = |name: &str| name.parse().is_ok_and(|source: Source| source.key() == key);
    requests.iter().find(|entry| is_it(entry.0)).map(|entry| entry.1)
}
