//! Which project a process belongs to, and what that project's `envpull.toml` asks for.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};

use super::{Catalog, MAX_BASES, Registry};
use crate::package::definition::Definition;
use crate::package::document::Document;
use crate::package::id::EnvId;
use crate::package::lock::{self, Holder, Lock};
use crate::package::manifest::{self, Manifest};
use crate::package::request::{Request, Requests};
use crate::package::source::Source;
use crate::{Error, ErrorKind, Result};

pub(crate) const FILE_NAME: &str = "envpull.toml";

/// The nearest project at or above `path`: a folder with a lock, or one that is waiting for it.
pub(super) fn nearest(path: &Path) -> Option<PathBuf> {
    let is_project =
        |folder: &&Path| folder.join(lock::FILE_NAME).exists() || has_project_file(folder);
    path.canonicalize().ok()?.ancestors().find(is_project).map(Into::into)
}

/// A package's manifest has the same name. A mistake in the file must not hide the project.
fn has_project_file(folder: &Path) -> bool {
    let path = folder.join(FILE_NAME);
    let table = read_document(&path).ok().flatten().and_then(|it| it.parse::<toml::Table>().ok());
    let Some(table) = table else { return path.is_file() };
    let mut envs = table.get("env").and_then(toml::Value::as_array).into_iter().flatten();
    !["package", "library", "assets"].iter().any(|key| table.contains_key(*key))
        && !envs.any(|env| env.get("entry").is_some())
}

fn read_document(path: &Path) -> Result<Option<Document>> {
    Document::read(path, &path.display().to_string(), manifest::MAX_MIB, ErrorKind::Manifest)
}

/// A project's `envpull.toml`, in the terms of a lock.
pub(crate) struct Wanted {
    /// By source, as a lock writes it.
    pub(crate) requested: Requests,
    pub(crate) derived: Vec<Definition>,
}

impl Wanted {
    /// `None` if the file is missing. The lock then says what is wanted.
    pub(crate) fn read(registry: &Registry) -> Result<Option<Self>> {
        let path = registry.project().expect("only a project has this file").join(FILE_NAME);
        let Some(document) = read_document(&path)? else { return Ok(None) };
        let (manifest, name) = (Manifest::from_own_file(&document)?, &document.name);
        if manifest.is_a_packages() {
            let message =
                format!("{name} is a package's manifest, so it cannot be a project's too");
            return Err(Error::new(ErrorKind::Manifest, message).with_hint(
                "keep the project in another folder, and pull the package by its path",
            ));
        }
        let (mut requested, mut keys) = (Requests::new(), HashSet::new());
        for (written, request) in manifest.dependencies {
            let source = locked_source(registry, written.parse()?);
            if !keys.insert(source.key()) {
                let message = format!("{name} lists {} twice", source.name());
                return Err(Error::new(ErrorKind::Manifest, message));
            }
            requested.insert(source.to_string(), request);
        }
        let mut derived = manifest.envs;
        for env in &derived {
            env.id.parse::<EnvId>().map_err(|error| error.context(name))?;
        }
        derived.sort_by_cached_key(Definition::links);
        Ok(Some(Self { requested, derived }))
    }

    /// The first thing that goes into `id` about which this file and the lock differ. Other ids
    /// play on, so that an edit or a pull does not stop the runs that it has no part in.
    pub(super) fn edit_behind(&self, id: &EnvId, catalog: &Catalog) -> Option<String> {
        let mut id = id.clone();
        for _ in 0..=MAX_BASES {
            let is_it = |env: &&Definition| env.id.parse::<EnvId>().is_ok_and(|it| it == id);
            id = match (catalog.holder(&id), self.derived.iter().find(is_it)) {
                (Some(Holder::Derived(locked)), Some(wanted)) if locked == wanted => {
                    locked.links()?.1
                }
                (Some(Holder::Derived(_)), _) | (_, Some(_)) => return Some(id.to_string()),
                (Some(Holder::Package(package)), None) => {
                    let (key, locked) = (package.source.key(), &catalog.lock.requested);
                    if request(&self.requested, &key) != request(locked, &key) {
                        return Some(package.source.name());
                    }
                    package.bases.get(&id)?.clone()
                }
                (None, None) if id.is_core() => return None,
                (None, None) => return self.edited_source(&catalog.lock),
            };
        }
        None
    }

    /// A source that may hold ids which the lock does not know yet.
    fn edited_source(&self, lock: &Lock) -> Option<String> {
        let edited = self.requested.iter().find(|(name, it)| lock.requested.get(*name) != Some(it));
        edited.map(|(name, _)| name.clone())
    }
}

/// The request for the package `key`, however its address is written.
fn request<'a>(requests: &'a Requests, key: &str) -> Option<&'a Request> {
    let is_it = |name: &str| name.parse().is_ok_and(|source: Source| source.key() == key);
    requests.iter().find(|entry| is_it(entry.0)).map(|entry| entry.1)
}

/// `source` as the registry names it. A folder is absolute, or else relative to the project.
pub(crate) fn locked_source(registry: &Registry, source: Source) -> Source {
    let Source::Folder(path) = source else { return source };
    let Some(project) = registry.project() else {
        return Source::Folder(path.canonicalize().unwrap_or_else(|_| folded(&path)));
    };
    let path = folded(&project.join(path));
    let shared = path.components().zip(project.components()).take_while(|(a, b)| a == b).count();
    let up = project.components().skip(shared).map(|_| Component::ParentDir);
    let relative: PathBuf = up.chain(path.components().skip(shared)).collect();
    Source::Folder(match relative.starts_with("..") {
        true => relative,
        false => Path::new(".").join(relative).components().collect(),
    })
}

/// `path` without `.`, and with `..` only at the start of a relative one. No link is followed.
pub(crate) fn folded(path: &Path) -> PathBuf {
    let mut folded = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if folded.file_name().is_some() || folded.has_root() => {
                folded.pop();
            }
            other => folded.push(other),
        }
    }
    folded
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dots_are_folded_as_far_as_the_path_reaches() {
        for (path, expected) in [
            ("/a/./b/../c", "/a/c"),
            ("/a/../../b", "/b"),
            ("a/../../../b", "../../b"),
            ("./a/..", ""),
        ] {
            assert_eq!(folded(Path::new(path)), Path::new(expected), "{path}");
        }
    }
}
