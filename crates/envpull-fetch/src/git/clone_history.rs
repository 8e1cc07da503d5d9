//! Writes a `.git` folder for the copy of a folder in a user's clone.
//!
//! The clone's own would give a build its remotes' passwords, its stashes and every file that it
//! has ever held.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use envpull_base::Result;
use envpull_base::error::{IoContext, optional};
use git2::{DiffOptions, ErrorCode, ObjectType, Oid, Repository, TreeWalkMode, TreeWalkResult};

use super::database::failure;
use super::history::{start, write_index};

/// Makes `into` a `.git` folder in which `git describe --dirty` gives for `copy` what it does for
/// `folder`. It has HEAD's commits and tags, and the content of no file that `copy` lacks.
///
/// Gives the place of `folder` in its clone, or none if no clone tracks it.
pub fn export_clone_history(folder: &Path, copy: &Path, into: &Path) -> Result<Option<PathBuf>> {
    let clone = match Repository::discover(folder) {
        Err(cause) if cause.code() == ErrorCode::NotFound => return Ok(None),
        found => found.map_err(failure)?,
    };
    let real = |path: &Path| path.canonicalize().doing("find", path);
    let (folder, root) = (real(folder)?, real(clone.workdir().unwrap_or(clone.path()))?);
    let (Ok(place), Ok(tree)) =
        (folder.strip_prefix(root), clone.head().and_then(|head| head.peel_to_tree()))
    else {
        return Ok(None);
    };
    if place != Path::new("") && tree.get_path(place).is_err() {
        return Ok(None);
    }
    let is_copied = |path: &Path| path.strip_prefix(place).is_ok_and(|it| copy.join(it).exists());
    write(&clone, is_copied, into).map_err(failure)?;
    let shallow = clone.commondir().join("shallow");
    optional(fs::copy(&shallow, into.join("shallow"))).doing("copy", &shallow)?;
    Ok(Some(place.into()))
}

fn write(
    clone: &Repository,
    is_copied: impl Fn(&Path) -> bool,
    into: &Path,
) -> Result<(), git2::Error> {
    let (head, mut walk) = (clone.head()?, clone.revwalk()?);
    walk.push_head()?;
    let commits = walk.collect::<Result<HashSet<Oid>, _>>()?;
    let tree = head.peel_to_tree()?;
    let mut objects = Vec::from_iter(commits.iter().copied().chain([tree.id()]));
    tree.walk(TreeWalkMode::PreOrder, |above, entry| {
        let path = Path::new(above).join(OsStr::from_bytes(entry.name_bytes()));
        let is_kept = match entry.kind() {
            Some(ObjectType::Blob) => is_copied(&path),
            kind => kind == Some(ObjectType::Tree),
        };
        objects.extend(is_kept.then(|| entry.id()));
        TreeWalkResult::Ok
    })?;
    let mut refs = Vec::from_iter(clone.references_glob("refs/tags/*")?.flatten());
    refs.retain(|tag| tag.peel_to_commit().is_ok_and(|commit| commits.contains(&commit.id())));
    objects.extend(refs.iter().filter_map(git2::Reference::target));
    let to = start(clone, objects, None, into)?;

    for reference in refs.iter().chain([&head]) {
        let name = String::from_utf8_lossy(reference.name_bytes());
        reference.target().map(|target| to.reference(&name, target, true, "")).transpose()?;
    }
    if head.is_branch() {
        to.set_head_bytes(head.name_bytes())?;
    }
    let edits =
        clone.diff_index_to_workdir(None, Some(DiffOptions::new().ignore_submodules(true)))?;
    let edited = HashSet::from_iter(edits.deltas().filter_map(|it| it.old_file().path_bytes()));
    write_index(clone.index()?.iter(), &edited, into)
}
