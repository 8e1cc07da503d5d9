//! Writes a commit's files to a folder, and nowhere else.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Component, Path, PathBuf};

use envpull_base::error::IoContext;
use envpull_base::{Error, ErrorKind, Progress, Result};
use git2::Oid;

use super::database::{Database, failure};
use crate::download::client::check_interrupt;

const MAX_ENTRIES: usize = 500_000;
const MAX_BYTES: u64 = 16 << 30;
const MAX_FILE_BYTES: usize = 2 << 30;
const MAX_TREE_BYTES: usize = 64 << 20;
const MAX_BYTES_IN_MEMORY: usize = 256 << 20;
const MAX_DEPTH: usize = 64;
const MAX_PATH_BYTES: usize = 1024;

/// The content of files, by path.
pub(crate) type FileBytes = BTreeMap<String, Vec<u8>>;

/// How much a repository and its submodules have come to. A tiny pack can unfold without end.
#[derive(Clone, Copy, Default)]
pub(super) struct Extent {
    entries: usize,
    bytes: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum EntryKind {
    Folder,
    File { is_executable: bool },
    Link,
    Submodule,
}

pub(super) struct TreeEntry {
    pub(super) path: PathBuf,
    pub(super) kind: EntryKind,
    pub(super) object: Oid,
}

/// Every entry of `tree`, each folder before what it holds. Nothing is written until all is checked.
pub(super) fn list(database: &Database, tree: Oid, extent: &mut Extent) -> Result<Vec<TreeEntry>> {
    let within = |is_within: bool, limit: String| match is_within {
        true => Ok(()),
        false => Err(Error::new(ErrorKind::Limit, format!("the repository has {limit}"))),
    };
    let (mut entries, mut pending) = (Vec::new(), vec![(PathBuf::new(), tree)]);
    while let Some((folder, tree)) = pending.pop() {
        within(folder.iter().count() <= MAX_DEPTH, format!("folders over {MAX_DEPTH} deep"))?;
        within(database.size(tree)? <= MAX_TREE_BYTES, "a folder with too many files".into())?;
        for item in &database.git.find_tree(tree).map_err(failure)? {
            let name = item.name_bytes();
            let path = folder.join(OsStr::from_bytes(name));
            if matches!(name, b"" | b"." | b"..")
                || name.contains(&b'/')
                || name.eq_ignore_ascii_case(b".git")
                || path.as_os_str().len() > MAX_PATH_BYTES
            {
                let message = format!("the repository holds a file named `{}`", path.display());
                return Err(Error::new(ErrorKind::UnsafePath, message));
            }
            let kind = match item.filemode() {
                0o040_000 => EntryKind::Folder,
                0o120_000 => EntryKind::Link,
                0o160_000 => EntryKind::Submodule,
                mode => EntryKind::File { is_executable: mode & 0o100 != 0 },
            };
            let size = match kind {
                EntryKind::Folder | EntryKind::Submodule => 0,
                EntryKind::File { .. } | EntryKind::Link => database.size(item.id())?,
            };
            *extent = Extent { entries: extent.entries + 1, bytes: extent.bytes + size as u64 };
            if extent.entries > MAX_ENTRIES || extent.bytes > MAX_BYTES || size > MAX_FILE_BYTES {
                let (total, each) = (MAX_BYTES >> 30, MAX_FILE_BYTES >> 30);
                within(
                    false,
                    format!("over {MAX_ENTRIES} files, {total} GiB or {each} GiB in a file"),
                )?;
            }
            if kind == EntryKind::Folder {
                pending.push((path.clone(), item.id()));
            }
            entries.push(TreeEntry { path, kind, object: item.id() });
        }
    }
    Ok(entries)
}

/// The regular files of `tree` whose paths are `wanted`.
pub(super) fn read(database: &Database, tree: Oid, wanted: fn(&str) -> bool) -> Result<FileBytes> {
    let (mut files, mut total) = (FileBytes::new(), 0);
    for TreeEntry { path, kind, object } in list(database, tree, &mut Extent::default())? {
        if let (EntryKind::File { .. }, Some(path)) =
            (kind, path.to_str().filter(|path| wanted(path)))
        {
            total += database.size(object)?;
            if total > MAX_BYTES_IN_MEMORY {
                let message = format!("its files are over {} MiB", MAX_BYTES_IN_MEMORY >> 20);
                return Err(Error::new(ErrorKind::Limit, message));
            }
            let blob = database.git.find_blob(object).map_err(failure)?;
            files.insert(path.into(), blob.content().into());
        }
    }
    Ok(files)
}

/// Writes `entries` below `root/prefix`. Nothing that exists is opened, so even where two names
/// are one to the disk, no write passes through a link.
pub(super) fn write(
    database: &Database,
    entries: &[TreeEntry],
    root: &Path,
    prefix: &Path,
    progress: &Progress,
) -> Result<()> {
    for TreeEntry { path, kind, object } in entries {
        check_interrupt()?;
        let inside = prefix.join(path);
        let path = root.join(&inside);
        let blob = || database.git.find_blob(*object).map_err(failure);
        let written = match kind {
            EntryKind::Folder | EntryKind::Submodule => fs::create_dir(&path),
            EntryKind::File { is_executable } => {
                let (blob, mode) = (blob()?, if *is_executable { 0o777 } else { 0o666 });
                let file = File::options().write(true).create_new(true).mode(mode).open(&path);
                file.and_then(|mut file| file.write_all(blob.content()))
            }
            EntryKind::Link => {
                let blob = blob()?;
                let target = Path::new(OsStr::from_bytes(blob.content()));
                if !stays_inside(&inside, target) {
                    let link = inside.display();
                    progress.warn(format!(
                        "left out {link}, a link that may lead out of the repository"
                    ));
                    continue;
                }
                symlink(target, &path)
            }
        };
        if written.as_ref().is_err_and(|cause| cause.kind() == std::io::ErrorKind::AlreadyExists) {
            let message = format!("the repository holds two files named `{}`", inside.display());
            return Err(Error::new(ErrorKind::UnsafePath, message));
        }
        written.doing("write", &path)?;
    }
    Ok(())
}

/// A link may climb through the real folders above it and then only descend. A `..` further on
/// could follow another link, and climb from wherever that one leads.
fn stays_inside(link: &Path, target: &Path) -> bool {
    let parts = || target.components().filter(|part| *part != Component::CurDir);
    let climbs = parts().take_while(|part| *part == Component::ParentDir).count();
    let bytes = target.as_os_str().as_bytes();
    (1..=MAX_PATH_BYTES).contains(&bytes.len())
        && !bytes.contains(&0)
        && climbs < link.iter().count()
        && parts().skip(climbs).all(|part| matches!(part, Component::Normal(_)))
}
