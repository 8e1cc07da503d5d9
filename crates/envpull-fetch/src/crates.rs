//! Finds the folders that a crate is built from: its own, its workspace and its path dependencies.
//!
//! Cargo cannot be asked, since it refuses a crate that merely lies inside a stranger's workspace.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use envpull_base::error::IoContext;
use envpull_base::{Error, ErrorKind, Result};
use envpull_package::source::folded;
use toml::{Table, Value};

const MAX_CRATES: usize = 5_000;
const MAX_MANIFEST_BYTES: u64 = 4 << 20;

pub struct Sources {
    /// Where `Cargo.lock` belongs.
    pub workspace: PathBuf,
    /// Every folder with a manifest that the build reads, parents first.
    pub folders: BTreeSet<PathBuf>,
    /// Those of them that are named by an absolute path, and so cannot be built from a copy.
    pub absolute: BTreeSet<PathBuf>,
    /// The addresses of the git dependencies in those manifests.
    pub repositories: BTreeSet<String>,
}

/// The folders outside `folder` that its crate is built from.
pub(crate) fn outside_folders(folder: &Path) -> Result<Vec<PathBuf>> {
    let folder = folder.canonicalize().doing("find", folder)?;
    let mut outside: Vec<_> = Sources::of(&folder, None)?.folders.into_iter().collect();
    outside.dedup_by(|later, earlier| later.starts_with(earlier));
    outside.retain(|other| !other.starts_with(&folder));
    Ok(outside)
}

/// Every folder with a manifest that the build of the crate in `folder` reads, parents first.
pub fn crate_folders(folder: &Path) -> Result<BTreeSet<PathBuf>> {
    Ok(Sources::of(folder, None)?.folders)
}

impl Sources {
    /// With a `tree`, nothing outside it may be named. Both paths are canonical.
    pub fn of(folder: &Path, tree: Option<&Path>) -> Result<Self> {
        let (folders, absolute, repositories) = Default::default();
        let mut sources = Self { workspace: folder.to_owned(), folders, absolute, repositories };
        let mut waiting = vec![(folder.to_owned(), false)];
        while let Some((next, is_absolute)) = waiting.pop() {
            // What is missing or broken is left for cargo to describe.
            let Some(manifest) = read_manifest(&next) else { continue };
            if !sources.folders.insert(next.clone()) {
                continue;
            }
            if sources.folders.len() > MAX_CRATES {
                let message = format!("the package has more than the limit of {MAX_CRATES} crates");
                return Err(Error::new(ErrorKind::Limit, message));
            }
            if is_absolute {
                sources.absolute.insert(next.clone());
            }
            let follow = |path: &str| {
                let found = joined(&next, path);
                if tree.is_some_and(|tree| !found.starts_with(tree) || path.starts_with('/')) {
                    return Err(leaves_repository(path));
                }
                Ok((found, is_absolute || path.starts_with('/')))
            };
            let (mut paths, mut repositories) = (Vec::new(), Vec::new());
            dependency_fields(&manifest, "path", &mut paths);
            dependency_fields(&manifest, "git", &mut repositories);
            sources.repositories.extend(repositories.into_iter().map(Into::into));
            let members = members(&next, &manifest).into_iter();
            for path in paths.into_iter().map(str::to_owned).chain(members) {
                waiting.push(follow(&path)?);
            }
            let named = manifest.get("package").and_then(|it| it.get("workspace")?.as_str());
            let workspace = match named {
                Some(path) => Some(follow(path)?),
                // A dependency needs its workspace only for what it inherits.
                None if next != folder && !inherits(&manifest) => None,
                None => workspace_above(&next, &manifest, tree).map(|root| (root, is_absolute)),
            };
            if let Some(workspace) = workspace {
                if next == folder {
                    sources.workspace.clone_from(&workspace.0);
                }
                waiting.push(workspace);
            }
        }
        Ok(sources)
    }
}

fn leaves_repository(path: &str) -> Error {
    Error::new(ErrorKind::UnsafePath, format!("the crate at `{path}` is outside the repository"))
        .with_hint("in Cargo.toml, use a relative path within the repository, or a git dependency")
}

pub(super) fn read_manifest(folder: &Path) -> Option<Table> {
    let (path, mut text) = (folder.join("Cargo.toml"), String::new());
    let file = path.is_file().then(|| File::open(path).ok())??;
    file.take(MAX_MANIFEST_BYTES).read_to_string(&mut text).ok()?;
    toml::from_str(&text).ok()
}

/// `path` from `folder`, with `..` taken literally, as cargo takes it.
fn joined(folder: &Path, path: &str) -> PathBuf {
    folded(&folder.join(path))
}

/// Adds the `field` of each dependency that has it to `found`.
fn dependency_fields<'a>(table: &'a Table, field: &str, found: &mut Vec<&'a str>) {
    let tables = |value: &'a Value| value.as_table().into_iter().flat_map(Table::values);
    let text = |dependency: &'a Value| dependency.get(field)?.as_str();
    for (key, value) in table {
        match (key.as_str(), value) {
            ("workspace", Value::Table(inner)) => dependency_fields(inner, field, found),
            ("target", _) => tables(value)
                .filter_map(Value::as_table)
                .for_each(|inner| dependency_fields(inner, field, found)),
            ("patch", _) => found.extend(tables(value).flat_map(tables).filter_map(text)),
            _ if key == "replace" || key.ends_with("dependencies") => {
                found.extend(tables(value).filter_map(text));
            }
            _ => {}
        }
    }
}

fn workspace_list<'a>(manifest: &'a Table, key: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    let list = manifest.get("workspace").and_then(|workspace| workspace.get(key)?.as_array());
    list.into_iter().flatten().filter_map(Value::as_str)
}

/// The paths in `workspace.members`, with each `*` filled in.
fn members(folder: &Path, manifest: &Table) -> Vec<String> {
    let mut members = Vec::new();
    for pattern in workspace_list(manifest, "members") {
        let mut found = vec![String::new()];
        for part in pattern.split('/') {
            let extended = |start: &String| {
                let names = match part.split_once('*') {
                    None => vec![part.to_owned()],
                    Some((first, last)) => (folder.join(start).read_dir().into_iter().flatten())
                        .filter_map(|entry| entry.ok()?.file_name().into_string().ok())
                        .filter(|name| name.starts_with(first))
                        .filter(|name| name.ends_with(last.trim_start_matches('*')))
                        .collect(),
                };
                names.iter().map(|name| format!("{start}{name}/")).collect::<Vec<_>>()
            };
            found = found.iter().flat_map(extended).take(MAX_CRATES).collect();
        }
        members.extend(found);
    }
    members
}

/// The workspace that the crate in `folder` belongs to. One that only surrounds it does not count.
fn workspace_above(folder: &Path, manifest: &Table, tree: Option<&Path>) -> Option<PathBuf> {
    if manifest.contains_key("workspace") {
        return None;
    }
    let above = folder.ancestors().skip(1);
    let above = above.take_while(|above| tree.is_none_or(|tree| above.starts_with(tree)));
    let (root, workspace) = above
        .filter_map(|root| Some((root, read_manifest(root)?)))
        .filter(|(_, manifest)| manifest.contains_key("workspace"))
        .find(|(root, manifest)| {
            let holds = |path: &str| folder.starts_with(joined(root, path));
            workspace_list(manifest, "members").any(holds)
                || !workspace_list(manifest, "exclude").any(holds)
        })?;
    let (mut paths, listed) = (Vec::new(), members(root, &workspace));
    dependency_fields(&workspace, "path", &mut paths);
    paths.extend(listed.iter().map(String::as_str));
    let is_member = paths.iter().any(|path| joined(root, path) == folder);
    (is_member || tree.is_some() || inherits(manifest)).then(|| root.to_owned())
}

/// Whether anything in `table` says `workspace = true`.
fn inherits(table: &Table) -> bool {
    table.get("workspace") == Some(&Value::Boolean(true))
        || table.values().filter_map(Value::as_table).any(inherits)
}
